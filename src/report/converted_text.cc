#include <fmt/core.h>

#include "base/text.h"
#include "report/converted_report.h"
#include "report/coverage_report.h"

namespace tfreplay {
namespace {

constexpr size_t kConvertedNamesShown = 4;

std::string DecibelText(std::optional<double> decibels) {
  if (!decibels) return "-";
  return *decibels == INFINITY ? "exact" : fmt::format("{:.1f} dB", *decibels);
}

std::string NodeText(const NamedOp& op) {
  return fmt::format("{} ({})", Abridged(op.node, 120), op.op);
}

std::string NodesText(const std::vector<NamedOp>& ops, Detail detail) {
  std::vector<std::string> texts;
  std::ranges::transform(ops, std::back_inserter(texts), NodeText);
  return JoinSome(texts, detail == Detail::kFull ? texts.size() : 2 * kConvertedNamesShown);
}

std::string RuntimeText(const ConvertedSummary& summary) {
  std::string text =
      ProductName(summary.product) + (summary.version.empty() ? "" : " " + summary.version);
  for (const auto& [key, value] : summary.settings) text += fmt::format(" {}={}", key, value);
  return text;
}

void WritePorts(const ConvertedSummary& summary, Detail detail, TextWriter& out) {
  constexpr std::array kBases = {"--map", "signature", "name", "shape", "value"};
  std::vector<TextWriter::Row> rows = {{"", "TensorFlow", "converted", "matched by", ""}};
  for (const PortPair& port : summary.ports) {
    std::vector<std::string> changes;
    if (port.is_channels_first) changes.emplace_back("channels first");
    if (port.is_quantized) changes.emplace_back("quantised");
    if (detail == Detail::kFull || rows.size() <= 3 * kConvertedNamesShown)
      rows.push_back({port.is_input ? "input" : "output", port.ours, port.theirs,
                      kBases[static_cast<size_t>(port.basis)], Join(changes, ", ")});
  }
  if (rows.size() == 1) return;
  out.Line();
  out.Table(rows, "lllll");
  if (summary.fixed_batch > 0)
    out.Line(fmt::format("The file takes {} at a time, so batches were run in parts.",
                         Count(summary.fixed_batch, "row")));
}

void WriteFidelities(const ConvertedSummary& summary, TextWriter& out) {
  constexpr size_t kMostChannelsShown = 16;
  if (summary.fidelities.empty()) return;
  std::vector<TextWriter::Row> rows = {
      {"signal-to-noise", "overall", "worst channel", "limit", "decisions changed"}};
  for (const Fidelity& one : summary.fidelities) {
    rows.push_back({"  " + one.tensor, one.ratio ? DecibelText(one.ratio->overall) : "-",
                    one.ratio ? DecibelText(one.ratio->lowest()) : "-",
                    one.ratio ? DecibelText(one.least_snr) : "-",
                    one.decisions == 0 ? "-"
                                       : fmt::format("{} of {}", one.changed, one.decisions) +
                                             (one.ratio && one.changed > 0
                                                  ? fmt::format(", {} of them near ties",
                                                                one.changed - one.clearly_changed)
                                                  : "")});
  }
  out.Line();
  out.Table(rows, "lrrrl");
  for (const Fidelity& one : summary.fidelities) {
    if (!one.ratio || one.state == Fidelity::State::kGood || one.ratio->by_channel.size() < 2 ||
        one.ratio->by_channel.size() > kMostChannelsShown)
      continue;
    std::vector<std::string> texts;
    for (const double decibels : one.ratio->by_channel)
      texts.push_back(fmt::format("{:.0f}", decibels));
    out.Line(fmt::format("{} by channel: {} dB", one.tensor, Join(texts, ", ")), 2);
  }
}

void WritePassedOver(const ConvertedSummary& summary, Detail detail, TextWriter& out) {
  if (summary.passed_over.empty()) return;
  out.Line();
  out.Line("calls that the file does not stand for");
  const size_t shown = CountShown(summary.passed_over.size(), 2 * kConvertedNamesShown, detail);
  for (const PassedOver& one : std::span(summary.passed_over).first(shown))
    out.Line(fmt::format("{}, from call {}, {}: {}", Count(one.calls, "call"),
                         Number(one.first_call), one.description, one.reason),
             2);
  if (shown < summary.passed_over.size())
    out.Omitted(fmt::format("{} more", summary.passed_over.size() - shown), 2);
}

// With no call checked, there is nothing that a user should be invited to accept.
ReplayResult ToShow(ReplayResult replay) {
  if (replay.total_calls == 0 && !replay.findings.empty()) replay.coverage = {};
  return replay;
}

std::string BlameText(const ConvertedPart& part, const ConvertedExplanation& found) {
  using enum ConvertedPart::Blame;
  const char* product = ProductName(found.summary.product);
  switch (part.blame) {
    case kConverter:
      return fmt::format(
          "the converter, and not {}'s optimiser; these nodes do not compute TensorFlow's op",
          product);
    case kLeftOut:
      return "the converter; the file leaves this op out, or has one that does nothing";
    case kWeights:
      return "the file holds other weights: " + part.detail +
             "; convert the model that was recorded";
    case kUnsetVariable:
      return "the file reads variables that it never sets, so it lacks the weights; convert with "
             "from_saved_model or from_keras_model";
    case kUnsupported:
      return fmt::format("the converter wrote a node that {} cannot run: {}", product,
                         Abridged(part.detail, 400));
    case kOptimizer:
      return fmt::format("{}, and not the converter; it goes away with --set {}", product,
                         CauseText(found.explanation.cause));
    case kPrecision:
      break;
  }
  return "its reduced precision; " + part.detail;
}

void WriteConvertedCulprit(const Culprit& culprit, const ConvertedExplanation& found, Detail detail,
                           TextWriter& out) {
  const ConvertedPart& part = culprit.converted.value();
  std::vector<std::string> others = culprit.covers;
  std::erase(others, culprit.node);
  out.TonedLine({fmt::format("call {} ", Number(found.explanation.call)), Tone::kBad,
                 found.explanation.replay.verdict > Verdict::kDiverged && !culprit.difference
                     ? "cannot be run"
                     : "diverges",
                 " at " + (culprit.is_feed ? "the input " + culprit.node : NodeText(culprit))});
  if (!culprit.source_line.empty()) out.Line("written at " + culprit.source_line, 2);
  if (!culprit.scope.empty()) out.Line("in " + culprit.scope, 2);
  if (!others.empty())
    out.Line("converted together with " +
                 JoinSome(others, detail == Detail::kFull ? others.size() : kConvertedNamesShown),
             2);
  if (!part.nodes.empty()) {
    const char* where =
        part.blame == ConvertedPart::Blame::kLeftOut ? "the gap is beside " : "converted to ";
    const bool is_optimized = part.blame == ConvertedPart::Blame::kOptimizer &&
                              found.summary.product == Product::kOnnxRuntime;
    out.Line((is_optimized ? "optimised to " : where) + NodesText(part.nodes, detail), 2);
  }
  if (culprit.difference)
    out.Line("its inputs agree; " + DifferenceLine(*culprit.difference, kConvertedWording), 2);
  out.Labelled("cause", BlameText(part, found), 2);
}

void WriteLayers(const ConvertedExplanation& found, Detail detail, TextWriter& out) {
  constexpr size_t kLayersShown = 12;
  if (found.layers.empty()) return;
  std::multimap<double, size_t> ranked;
  for (size_t i = 0; const LayerNoise& layer : found.layers) {
    const bool is_kept = std::ranges::count(found.keep_in_float, i) > 0;
    ranked.emplace(is_kept ? -INFINITY : layer.own.value_or(layer.total), i++);
  }
  std::set<size_t> shown;
  for (const auto& [own, i] : ranked) {
    if (detail == Detail::kFull || shown.size() < kLayersShown) shown.insert(i);
  }
  std::vector<TextWriter::Row> rows = {
      {"own", "with inherited", "at the output", "saturated", "range", "layer"}};
  for (const size_t i : shown) {
    const LayerNoise& layer = found.layers[i];
    const std::optional<LayerNoise::Saturation>& range = layer.saturation;
    std::string text = range ? fmt::format("{:.3g} to {:.3g}", range->least, range->greatest) : "-";
    if (range && range->share > 0)
      text += fmt::format(", needs {:.3g} to {:.3g}", range->needed_least, range->needed_greatest);
    rows.push_back({DecibelText(layer.own), DecibelText(layer.total), DecibelText(layer.effect),
                    range ? fmt::format("{:.1f}%", 100 * range->share) : "-", text,
                    NodeText(layer.layer)});
  }
  out.Line();
  out.Line(fmt::format("signal-to-noise ratio of each layer's worst channels, in call {}",
                       Number(found.measured_call)));
  out.Table(rows, "rrrrll", 2);
  if (shown.size() < found.layers.size())
    out.Omitted(Count(found.layers.size() - shown.size(), "quieter layer"), 2);
  if (found.keep_in_float.empty()) return;
  out.Line();
  out.Line("keep in float");
  for (const size_t i : found.keep_in_float) {
    const Culprit& layer = found.layers[i].layer;
    out.Line(NodeText(layer) + ", converted to " + NodesText(layer.converted.value().nodes, detail),
             2);
  }
}

void WriteOtherCulprits(const ConvertedExplanation& found, Detail detail, TextWriter& out) {
  const Explanation& explanation = found.explanation;
  if (explanation.culprits.empty()) return;
  for (const Culprit& culprit : std::span(explanation.culprits).subspan(1)) {
    out.Line();
    WriteConvertedCulprit(culprit, found, detail, out);
  }
  out.Line();
  out.Line(Count(explanation.culprits.size(), "culprit") +
           (explanation.has_all_culprits ? "; the call agrees once each gives TensorFlow's value"
                                         : "; there may be more"));
}

}  // namespace

StyledText ConvertedText(const ConvertedResult& result, Detail detail) {
  const ConvertedSummary& summary = result.summary;
  ReplayResult replay = ToShow(result.replay);
  const std::string version = std::exchange(replay.tensorflow_version, "");
  // The table of signal-to-noise ratios takes the place of the least close value.
  if (!summary.fidelities.empty()) replay.least_close.reset();
  TextWriter out;
  const ReplayWriter writer(replay, kConvertedWording, detail, out);
  writer.Headline(fmt::format(" on {}, against {}TensorFlow{}", RuntimeText(summary),
                              summary.is_against_recording ? "the results recorded on " : "",
                              version.empty() ? "" : " " + version));
  writer.Totals();
  writer.Findings();
  WriteFidelities(summary, out);
  writer.Impact();
  WritePorts(summary, detail, out);
  WritePassedOver(summary, detail, out);
  writer.Notes();
  return out.styled();
}

StyledText ExplainText(const ConvertedExplainReport& report, Detail detail) {
  const ConvertedExplanation& found = report.found;
  const Explanation& explanation = found.explanation;
  const ReplayResult replay = ToShow(explanation.replay);
  TextWriter out;
  const ReplayWriter writer(replay, kConvertedWording, detail, out);
  if (explanation.culprit) {
    WriteConvertedCulprit(*explanation.culprit, found, detail, out);
    WriteOtherCulprits(found, detail, out);
  } else if (explanation.result == Explanation::Result::kNothingToExplain) {
    out.TonedLine({"", Tone::kGood, "nothing to explain",
                   fmt::format(": {} on {} ({})", VerdictName(replay.verdict),
                               RuntimeText(found.summary), Count(replay.total_calls, "call"))});
  } else {
    out.TonedLine(
        {explanation.call == CallId::kNone ? "" : fmt::format("call {} ", Number(explanation.call)),
         Tone::kUndecided, "not located", ": " + explanation.obstacle});
    if (!explanation.region.empty())
      out.Line("it first shows among " + NodesText(explanation.region, detail), 2);
    if (!explanation.cause.empty())
      out.Labelled("cause", BlameText({ConvertedPart::Blame::kOptimizer}, found), 2);
  }
  WriteCoverage(replay.coverage, explanation.culprit ? std::vector<Finding>() : replay.findings,
                out);
  if (!explanation.culprit) writer.Findings();
  WriteFidelities(found.summary, out);
  WriteLayers(found, detail, out);
  if (!explanation.culprit) WritePassedOver(found.summary, detail, out);
  writer.Notes();
  if (explanation.taps_changed_nothing == false)
    out.Labelled(
        "note",
        "with every node watched, the converted model's result was not the same bit for bit");
  for (const std::string& note : explanation.notes) out.Labelled("note", note);
  if (!report.small_file.empty())
    out.Line("wrote " + report.small_file + ": 1 call, with the whole graph and what sets it up");
  return out.styled();
}

}  // namespace tfreplay
