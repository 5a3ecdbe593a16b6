#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "compare/compare_setups.h"
#include "report/coverage_report.h"
#include "report/explain_report.h"
#include "runtime/float64_launcher.h"

namespace tfreplay {
namespace {

using Result = Explanation::Result;

constexpr size_t kNamesShown = 4;

std::string InLoop(const NamedOp& op) {
  return op.iteration ? fmt::format(", in iteration {}", *op.iteration) : "";
}

std::string OpText(const NamedOp& op) {
  return fmt::format("{} ({}){}", op.node, op.op, InLoop(op));
}

// Whether only one side runs in float64, and so serves as the truth for the other.
bool AsksForAccuracy(const Explanation& found) {
  return RunsInFloat64(found.setups.own) != RunsInFloat64(found.setups.base);
}

std::string CulpritText(const Explanation& found, const Culprit& culprit) {
  if (culprit.is_feed) return "the feed " + culprit.node;
  std::vector<std::string> others = culprit.covers;
  std::erase(others, culprit.node);
  if (others.empty() || culprit.is_opaque) return OpText(culprit);
  // Otherwise they may only be grouped because their values could not be told apart.
  const bool is_fused = !AsksForAccuracy(found) && culprit.is_confirmed &&
                        (culprit.difference || culprit.kernels.own != culprit.op);
  return fmt::format("{} ({}, {} with {}){}", culprit.node, culprit.op,
                     is_fused ? "fused" : "together", JoinSome(others, kNamesShown),
                     InLoop(culprit));
}

void WritePlace(const Culprit& culprit, TextWriter& out) {
  if (!culprit.source_line.empty()) out.Line("written at " + culprit.source_line, 2);
  if (!culprit.is_opaque) return;
  out.Line("XLA runs it as a whole, so it is opaque; it contains " +
               JoinSome(culprit.covers, kNamesShown),
           2);
  if (!culprit.narrowed_to.empty() && culprit.narrowed_to != culprit.covers)
    out.Line("these nodes alone reproduce it: " + JoinSome(culprit.narrowed_to, 2 * kNamesShown),
             2);
}

void WriteInputs(const Culprit& culprit, Detail detail, TextWriter& out) {
  const size_t most = detail == Detail::kFull ? SIZE_MAX : 2 * kNamesShown;
  for (size_t i = 0; i < std::min(most, culprit.inputs.size()); ++i) {
    const CulpritInput& input = culprit.inputs[i];
    const TensorSummary& summary = input.summary;
    std::string line = fmt::format("{}{}: {} {}", culprit.is_feed ? "" : "input ", input.name,
                                   input.type, input.preview);
    if (summary.min < summary.max)
      line += fmt::format(", from {:g} to {:g}", summary.min, summary.max);
    if (summary.nans > 0) line += ", " + Count(summary.nans, "NaN");
    if (summary.infinities() > 0) line += fmt::format(", {} infinite", summary.infinities());
    if (summary.zeros > 0) line += ", " + Count(summary.zeros, "zero");
    out.Line(line, 2);
  }
  if (culprit.inputs.size() > most)
    out.Line("and " + Count(culprit.inputs.size() - most, "more input"), 2);
}

void WriteNan(const Explanation& found, const Culprit& culprit, const NanTrace& trace,
              Detail detail, TextWriter& out) {
  out.Line(fmt::format("call {}: the {} {} {}", Number(found.call), trace.made,
                       culprit.inputs.size() == 1 &&
                               culprit.inputs[0].name.starts_with(culprit.node) &&
                               culprit.kernels.own.empty()
                           ? "comes in with"
                           : "is made by",
                       CulpritText(found, culprit)));
  WritePlace(culprit, out);
  WriteInputs(culprit, detail, out);
  if (trace.infinity_origin)
    out.Line("its infinite input comes from " + OpText(*trace.infinity_origin), 2);
  out.Line("path to " + trace.first_seen, 2);
  const size_t ends = detail == Detail::kFull ? trace.path.size() : kNamesShown;
  for (size_t i = 0; i < trace.path.size(); ++i) {
    if (i < ends || i + ends >= trace.path.size()) {
      out.Line(OpText(trace.path[i]), 4);
    } else if (i == ends) {
      out.Line("... " + Count(trace.path.size() - 2 * ends, "more op"), 4);
    }
  }
}

std::string ErrorText(double error) {
  if (std::isinf(error)) return "differs in a NaN or an infinity";
  return error == 0 ? "is exact" : fmt::format("is off by {:.3g}", error);
}

std::string_view Verb(Verdict verdict) {
  if (verdict == Verdict::kCrashed) return "crashes";
  if (verdict == Verdict::kTimedOut) return "hangs";
  return verdict == Verdict::kDiverged ? "diverges" : "ends differently";
}

void WriteAccuracy(const Explanation& found, const Culprit& culprit, TextWriter& out) {
  if (!culprit.difference || !culprit.difference->worst) return;
  const Difference::Element& worst = *culprit.difference->worst;
  std::string text = ErrorText(worst.absolute_error);
  const bool is_truth_the_base = RunsInFloat64(found.setups.base);
  if (is_truth_the_base && std::isfinite(worst.relative_error))
    text += fmt::format(", or {:.3g}%", 100 * worst.relative_error);
  out.Line(fmt::format("against float64, {} {}", is_truth_the_base ? "it" : "the base", text), 2);
}

void WriteDifferenceAt(const Explanation& found, const Culprit& culprit, Detail detail,
                       TextWriter& out) {
  out.TonedLine({fmt::format("call {} ", Number(found.call)), Tone::kBad,
                 culprit.endings ? Verb(found.replay.verdict) : "diverges",
                 " at " + CulpritText(found, culprit)});
  WritePlace(culprit, out);
  const std::string inputs = std::ranges::all_of(culprit.inputs, &CulpritInput::is_identical)
                                 ? "its inputs are identical"
                                 : "its inputs agree";
  if (culprit.difference)
    out.Line(inputs + "; " + DifferenceLine(*culprit.difference, kBaseWording), 2);
  if (culprit.endings) {
    out.Line(inputs + "; here it " + culprit.endings->own, 2);
    out.Line("on the base it " + culprit.endings->base, 2);
  }
  if (detail == Detail::kFull) WriteInputs(culprit, detail, out);
  if (culprit.amplifier)
    out.Line("that is within tolerance, until " + OpText(*culprit.amplifier) + " amplifies it", 2);
  if (!culprit.endings && found.replay.verdict > Verdict::kDiverged)
    out.Line(fmt::format("the call {} because of it", Verb(found.replay.verdict)), 2);
  if (const auto& [own, base] = culprit.kernels; own != base && !own.empty() && !base.empty())
    out.Line(fmt::format("it runs as {}, and as {} on the base", own, base), 2);
  out.Line(culprit.is_confirmed ? "confirmed: it differs when run alone on the same inputs"
                                : "not confirmed: it could not be made to differ when run alone",
           2);
  if (AsksForAccuracy(found)) return WriteAccuracy(found, culprit, out);
  if (const auto& error = culprit.float64_error)
    out.Line(fmt::format("against a float64 run, this setup {}, and the base {}",
                         ErrorText(error->own), ErrorText(error->base)),
             2);
}

void WriteCause(const Explanation& found, TextWriter& out) {
  if (!found.agrees_with_itself) return;
  if (const std::string_view side = InconstantSide(*found.agrees_with_itself); !side.empty())
    return out.Labelled(
        "cause", fmt::format("{} is not deterministic, so two of its own runs were compared", side),
        2);
  std::vector<std::string> flags;
  for (const auto& [key, value, is_on_base] : found.cause)
    flags.push_back(fmt::format("{} {}", is_on_base ? "--base-set" : "--set",
                                ShellQuoted(fmt::format("{}={}", key, value))));
  const std::string& version = found.replay.tensorflow_version;
  if (!flags.empty()) {
    out.Labelled(
        "cause",
        "it goes away with " + Join(flags, " ") +
            (found.cause_removes_all
                 ? ""
                 : "; other ops in the call still differ, so run explain again with that setting"),
        2);
  } else if (AsksForAccuracy(found) && found.culprit) {
    out.Labelled("cause",
                 "the op's float type is too narrow for it, and no setting helps; compute it in a "
                 "wider type, or use a more stable formula",
                 2);
  } else if (version != found.base_version) {
    out.Labelled(
        "cause",
        fmt::format("no setting removes it; it comes from a change between TensorFlow {} and {}",
                    found.base_version, version),
        2);
  } else {
    out.Labelled("cause", "no setting removes it", 2);
  }
}

void WriteNoCulprit(const Explanation& found, Detail detail, TextWriter& out) {
  if (found.result == Result::kNothingToExplain) {
    const ReplayResult& replay = found.replay;
    out.TonedLine({"", Tone::kGood, "nothing to explain",
                   found.is_about_nans
                       ? ": no output or variable has a NaN or a stray infinity"
                       : fmt::format(": {} on both setups ({})", VerdictName(replay.verdict),
                                     Count(replay.total_calls, "call"))});
    return WriteCoverage(replay.coverage, {}, out);
  }
  out.TonedLine({found.call == CallId::kNone ? "" : fmt::format("call {} ", Number(found.call)),
                 Tone::kUndecided, "not located", ": " + found.obstacle});
  WriteCause(found, out);
  if (found.nan || (found.is_about_nans && found.call != CallId::kNone)) return;
  const ReplayWriter writer(found.replay, found.is_about_nans ? kRecordingWording : kBaseWording,
                            detail, out);
  writer.NotComputed();
  writer.Findings();
  writer.Notes();
}

}  // namespace

StyledText ExplainText(const ExplainReport& report, Detail detail) {
  const Explanation& found = report.explanation;
  TextWriter out;
  if (found.culprit && found.nan) {
    WriteNan(found, *found.culprit, *found.nan, detail, out);
  } else if (found.culprit) {
    WriteDifferenceAt(found, *found.culprit, detail, out);
    WriteCause(found, out);
  } else {
    WriteNoCulprit(found, detail, out);
  }
  if (found.culprit) WriteCoverage(found.replay.coverage, {}, out);
  if (found.tried_several_versions && found.call != CallId::kNone)
    out.Line("the first version that differs is " + found.replay.tensorflow_version, 2);
  if (!found.agreeing_versions.empty())
    out.Line("these agree with the base: " + Join(found.agreeing_versions, ", "), 2);
  if (found.is_repeatability_test && !found.tried_several_versions)
    out.Line("the two setups are equal, so this is a test of repeatability", 2);
  if (found.taps_changed_nothing == false)
    out.Labelled("note", "with every op watched, the call's result was not the same bit for bit",
                 2);
  for (const std::string& note : found.notes) out.Labelled("note", note, 2);
  if (found.small_case && !report.small_file.empty()) {
    out.Line(
        fmt::format(
            "wrote {}: {}, 1 call{}", report.small_file, Count(found.small_case->nodes, "node"),
            found.small_case->is_whole_call ? ", with the whole graph and what sets it up" : ""),
        2);
  }
  if (!report.script_file.empty()) out.Line("wrote " + report.script_file, 2);
  return out.styled();
}

}  // namespace tfreplay
