#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "compare/compare_setups.h"
#include "core/op_names.h"
#include "report/coverage_report.h"
#include "report/explain_report.h"
#include "report/origin_text.h"
#include "runtime/float64_launcher.h"

namespace tfreplay {
namespace {

using Result = Explanation::Result;

constexpr size_t kNamesShown = 4;

std::string InLoop(const NamedOp& op) {
  std::string text = op.iteration ? fmt::format(", in iteration {}", *op.iteration) : "";
  for (auto outer = op.outer_iterations.rbegin(); outer != op.outer_iterations.rend(); ++outer)
    text += fmt::format(" of outer iteration {}", *outer);
  return text;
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

void WritePlace(const Explanation& found, const Culprit& culprit, TextWriter& out) {
  if (!culprit.source_line.empty()) out.Line("written at " + culprit.source_line, 2);
  std::vector<std::string> terms;
  if (found.step > 0) terms.push_back(fmt::format("in training step {}", found.step));
  if (!culprit.scope.empty()) terms.push_back("in " + culprit.scope);
  if (!culprit.variables.empty())
    terms.push_back((culprit.variables.size() == 1 ? "with the variable " : "with the variables ") +
                    JoinSome(culprit.variables, kNamesShown));
  if (culprit.is_compiled) terms.emplace_back("in a function that XLA compiles");
  if (!terms.empty()) out.Line(Join(terms, ", "), 2);
  if (found.noticed_in != CallId::kNone)
    out.Line(fmt::format("the call stores the value, and call {} is the first to show it",
                         Number(found.noticed_in)),
             2);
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
  if (trace.data && !culprit.is_feed) {
    WriteDataOrigin(found, culprit, trace, *trace.data, out);
  } else {
    const bool is_given = culprit.inputs.size() == 1 &&
                          culprit.inputs[0].name.starts_with(culprit.node) &&
                          culprit.kernels.own.empty();
    const bool has_index = trace.data && !trace.data->index_in_call.empty();
    out.Line(fmt::format(
        "call {}: the {} {} {}{}", Number(found.call), trace.made,
        is_given || IsCollective(culprit.op) ? "comes in with" : "is made by",
        CulpritText(found, culprit),
        has_index ? fmt::format(", at [{}]", fmt::join(trace.data->index_in_call, ", ")) : ""));
    WritePlace(found, culprit, out);
    WriteInputs(culprit, detail, out);
  }
  if (trace.infinity_origin)
    out.Line("its infinite input comes from " + OpText(*trace.infinity_origin), 2);
  if (trace.data && !culprit.is_feed && trace.path.size() == 1) return;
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
                 culprit.endings               ? Verb(found.replay.verdict)
                 : found.is_repeatability_test ? "is not repeatable"
                                               : "diverges",
                 " at " + CulpritText(found, culprit)});
  WritePlace(found, culprit, out);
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
                                : "not confirmed: it cannot be run alone",
           2);
  if (culprit.is_compiled && culprit.is_random())
    out.Labelled("note",
                 "XLA draws other random numbers from the same seed, which is no loss of accuracy; "
                 "to look past it, record with dropout off",
                 2);
  if (AsksForAccuracy(found)) return WriteAccuracy(found, culprit, out);
  if (const auto& error = culprit.float64_error)
    out.Line(fmt::format("against a float64 run, this setup {}, and the base {}",
                         ErrorText(error->own), ErrorText(error->base)),
             2);
}

void WriteCause(const Explanation& found, TextWriter& out) {
  if (!found.agrees_with_itself) return;
  const std::string_view side =
      found.is_repeatability_test ? "this setup" : InconstantSide(*found.agrees_with_itself);
  const bool is_against_itself = !found.agrees_with_itself->own && !found.agrees_with_itself->base;
  if (!side.empty())
    out.Line(fmt::format("{} is not deterministic{}", side,
                         is_against_itself ? ", so the base is another of its own runs" : ""),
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
  } else if (found.is_too_rare) {
    out.Labelled("cause", "it shows too seldom to test settings; raise --repeat", 2);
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

void WriteAllCulprits(const Explanation& found, TextWriter& out) {
  if (found.culprits.empty() || found.culprits.front().is_chance) return;
  out.Line(Count(found.culprits.size(), "culprit") +
               (found.has_all_culprits ? "; the call agrees once each gives the base's value"
                                       : "; there may be more"),
           2);
  std::map<size_t, std::vector<const Culprit*>> groups;
  for (const Culprit& one : found.culprits) groups[one.group].push_back(&one);
  for (const auto& [number, group] : groups) {
    const Culprit& first = *group.front();
    out.Line(CulpritText(found, first) + (first.recurs ? ", and again later" : "") +
                 (first.source_line.empty() ? "" : ", at " + first.source_line),
             4);
    std::vector<std::string> others;
    for (const Culprit* one : std::span(group).subspan(1)) others.push_back(one->node);
    if (!others.empty()) out.Line("likewise " + JoinSome(others, 2 * kNamesShown), 6);
  }
}

void WriteRepeats(const Explanation& found, Detail detail, TextWriter& out) {
  WriteChances(found.chances, detail == Detail::kFull ? SIZE_MAX : 2 * kNamesShown, out);
  if (found.agrees_with_itself) return;
  out.Line(fmt::format("with the recorded inputs, TensorFlow repeated itself in 2 replays, and in "
                       "{} more runs of {}",
                       found.repeats, Count(found.repeated_calls, "call")),
           2);
  out.Labelled("note",
               "what Python draws, as with NumPy, comes in as recorded inputs; "
               "to check those, record the program twice and run `tfreplay diff`",
               2);
}

void WriteNoCulprit(const Explanation& found, Detail detail, TextWriter& out) {
  if (found.result == Result::kNothingToExplain) {
    const ReplayResult& replay = found.replay;
    out.TonedLine({"", Tone::kGood, "nothing to explain",
                   found.is_about_nans
                       ? ": no output or variable has a NaN or a stray infinity"
                       : fmt::format(": {} on both setups ({}){}", VerdictName(replay.verdict),
                                     Count(replay.total_calls, "call"), GpuClause(replay))});
    return WriteCoverage(replay.coverage, {}, out);
  }
  out.TonedLine({found.call == CallId::kNone ? "" : fmt::format("call {} ", Number(found.call)),
                 Tone::kUndecided, "not located", ": " + found.obstacle});
  std::vector<std::string> region;
  std::ranges::transform(found.region, std::back_inserter(region), OpText);
  if (!region.empty()) out.Line("it first shows among " + JoinSome(region, 2 * kNamesShown), 2);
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
  } else if (found.culprit && found.culprit->is_chance) {
    const auto first = std::ranges::find(found.chances, found.culprit->node, &Chance::node);
    out.TonedLine({"the program is ", Tone::kBad, "not repeatable",
                   fmt::format(": {} {}", OpText(*first), ChanceText(first->kind))});
  } else if (found.culprit) {
    WriteDifferenceAt(found, *found.culprit, detail, out);
    WriteCause(found, out);
    WriteAllCulprits(found, out);
  } else {
    WriteNoCulprit(found, detail, out);
  }
  if (const std::optional<Loss>& loss = found.loss) {
    out.Line(fmt::format("{} {} the loss{}", loss->tensor, loss->is_named_so ? "is" : "looks like",
                         loss->recorded
                             ? fmt::format("; the program got {:.7g} at that step", *loss->recorded)
                             : ""),
             2);
  }
  if (found.culprit) WriteCoverage(found.replay.coverage, {}, out);
  if (found.tried_several_versions && found.call != CallId::kNone)
    out.Line("the first version that differs is " + found.replay.tensorflow_version, 2);
  if (!found.agreeing_versions.empty())
    out.Line("these agree with the base: " + Join(found.agreeing_versions, ", "), 2);
  if (found.repeats > 0) WriteRepeats(found, detail, out);
  if (found.is_repeatability_test && !found.tried_several_versions && found.repeats == 0)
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
