#include "converted/converted_summary.h"

#include <fmt/core.h>

#include "base/text.h"
#include "calls/whole_calls.h"
#include "core/op_names.h"

namespace tfreplay {
namespace {

void AddPorts(const Conversion& conversion, size_t form, std::vector<PortPair>& ports) {
  const ModelGraph& graph = conversion.graph();
  const CallForm& own = conversion.calls().forms[form];
  const Casting& casting = conversion.castings()[form];
  for (const bool is_input : {true, false}) {
    for (const Link& link : is_input ? casting.inputs : casting.outputs) {
      const ModelPort& theirs = (is_input ? graph.inputs : graph.outputs)[link.theirs];
      const PortPair pair{is_input,
                          (is_input ? own.inputs : own.outputs)[link.ours].label(),
                          theirs.key,
                          link.basis,
                          link.is_channels_first,
                          graph.values[theirs.value].quantization.is_set()};
      // Each turn of eager code has names of its own, so the first stands for all.
      const auto is_same = [&](const PortPair& other) {
        return other == pair || (own.kind == CallKind::kEagerOps && other.theirs == pair.theirs);
      };
      if (std::ranges::none_of(ports, is_same)) ports.push_back(pair);
    }
  }
}

// In the order of TensorFlow's ports.
Links JoinedByValue(Links links) {
  std::erase_if(links, [](const Link& link) { return link.basis != LinkBasis::kValue; });
  std::ranges::sort(links, {}, &Link::ours);
  return links;
}

bool AreNumberedInOrder(const Links& links, const std::vector<ModelPort>& ports, OpNames stems) {
  const auto key = [&](const Link& link) { return ports[link.theirs].key; };
  return std::ranges::all_of(links,
                             [&](const Link& link) { return StartsWithOneOf(key(link), stems); }) &&
         std::ranges::is_sorted(
             links, {}, [&](const Link& link) { return std::pair(key(link).size(), key(link)); });
}

// A function flattens a list in its order and a dict by its keys, and converters keep one of those
// for the outputs.
bool HasUsualOutputs(const Conversion& conversion, const Links& links) {
  const std::vector<ModelPort>& ports = conversion.graph().outputs;
  return (conversion.file().product() == Product::kOnnxRuntime &&
          std::ranges::is_sorted(links, {}, &Link::theirs)) ||
         std::ranges::is_sorted(links, {},
                                [&](const Link& link) { return ports[link.theirs].key; }) ||
         AreNumberedInOrder(links, ports, {"output_", "Identity"});
}

std::string MapFlags(const Links& links, const std::vector<CallPort>& ours,
                     const std::vector<ModelPort>& theirs) {
  std::string flags;
  for (const Link& link : links)
    flags += " --map " + ShellQuoted(ours[link.ours].label() + "=" + theirs[link.theirs].key);
  return flags;
}

// Values would pair two inputs or outputs that the conversion has swapped, and so hide that.
// Converters sort inputs by names that a recording lacks, so only numbers for names vouch for
// those.
void ReportPossibleSwaps(const Conversion& conversion, size_t form, Findings& findings) {
  const CallForm& own = conversion.calls().forms[form];
  if (!RunsEagerly(own.kind)) return;
  const ModelGraph& graph = conversion.graph();
  const Casting& casting = conversion.castings()[form];
  const Links inputs = JoinedByValue(casting.inputs), outputs = JoinedByValue(casting.outputs);
  const bool has_open_inputs = inputs.size() > 1 && !casting.takes_any_order;
  if (own.kind == CallKind::kEagerOps) {
    if (!has_open_inputs && outputs.size() <= 1) return;
    return findings.BlameFile(findings.Add(
        FindingCode::kUnpairedCall,
        "eager code has neither names nor an order for the model's inputs and outputs, and several "
        "have one shape, so it cannot show whether the file has them swapped",
        "call the model in a tf.function"));
  }
  if (has_open_inputs && !AreNumberedInOrder(inputs, graph.inputs,
                                             {"args_", "input_layer", "inputs", "keras_tensor"})) {
    findings.BlameFile(findings.Add(
        FindingCode::kUnpairedCall,
        "the recording does not name the model's inputs, and several have one shape, so it cannot "
        "show whether the file has them swapped",
        "if these are the inputs in the order of your program's, add" +
            MapFlags(inputs, own.inputs, graph.inputs)));
  }
  if (HasUsualOutputs(conversion, outputs)) return;
  findings.BlameFile(
      findings.Add(FindingCode::kUnpairedOutput,
                   "the file agrees best with its outputs in another order than "
                   "TensorFlow's, so they may be swapped",
                   "if that order is meant, add" + MapFlags(outputs, own.outputs, graph.outputs)));
}

// If the program hung or failed, the calls that it did make may be no more than a warm-up.
void ReportCutShort(const ModelCalls& calls, Findings& findings) {
  if (!calls.unfinished.empty()) {
    findings.BlameFile(findings.Add(FindingCode::kUnfinishedCall,
                                    fmt::format("call {} never finished in TensorFlow",
                                                Number(calls.unfinished.front())),
                                    "leave it out with --calls"),
                       calls.unfinished.size());
  }
  if (calls.fatal_call) {
    findings.BlameFile(findings.Add(
        FindingCode::kProgramFailed,
        fmt::format("call {} failed in TensorFlow, and the program then ended with an error",
                    Number(*calls.fatal_call)),
        "make the program run, and record it again"));
  }
}

std::string WhyNothingMatches(const Conversion& conversion) {
  const ModelCalls& calls = conversion.calls();
  for (size_t i = calls.forms.size(); i-- > 0;) {
    const CallForm& form = calls.forms[i];
    if (!form.computes) continue;
    const Response base = conversion.base() != nullptr && conversion.castings()[i].takes_inputs
                              ? conversion.base()->Of(form.calls.front())
                              : Response{};
    if (!base.status.ok())
      return "TensorFlow cannot run " + form.description + ": " + base.status.message;
    return "the nearest is " + form.description + ", but " + conversion.standings()[i].reason;
  }
  return "the source has no Session run, tf.function call or predict step that computes results "
         "from inputs, and trains nothing";
}

}  // namespace

ConvertedSummary SummaryOf(Conversion& conversion) {
  ConvertedSummary summary{.file = conversion.options().file,
                           .product = conversion.file().product(),
                           .version = conversion.runtime().version(),
                           .settings = conversion.options().settings,
                           .precision = conversion.graph().precision,
                           .is_against_recording = conversion.base() == nullptr,
                           .passed_over = conversion.calls().passed_over};
  for (size_t i = 0; const CallForm& form : conversion.calls().forms) {
    const Standing& standing = conversion.standings()[i];
    if (standing.kind == Standing::Kind::kStandsFor) AddPorts(conversion, i, summary.ports);
    if (standing.kind == Standing::Kind::kOtherModel && form.computes)
      summary.passed_over.push_back(
          {form.description, standing.reason, form.calls.front(), form.calls.size()});
    ++i;
  }
  std::ranges::stable_sort(summary.passed_over, {}, &PassedOver::first_call);
  return summary;
}

void ReportWhatIsLeftOut(Conversion& conversion, Findings& findings, ReplayResult& result) {
  const ModelCalls& calls = conversion.calls();
  for (const Event& loss : calls.losses)
    findings.BlameFile(findings.Add(CodeOfLoss(loss), DescribeLoss(loss).value_or("")));
  ReportCutShort(calls, findings);
  bool is_any_in_doubt = false;
  for (size_t i = 0; const CallForm& form : calls.forms) {
    const Standing& standing = conversion.standings()[i];
    if (standing.kind == Standing::Kind::kStandsFor) ReportPossibleSwaps(conversion, i, findings);
    ++i;
    if (standing.kind != Standing::Kind::kInDoubt) continue;
    is_any_in_doubt = true;
    findings.BlameFile(
        findings.Add(FindingCode::kUnpairedCall,
                     fmt::format("the file may stand for call {} ({}), but {}",
                                 Number(form.calls.front()), form.description, standing.reason),
                     "choose the calls that it stands for with --calls; `tfreplay inspect --list` "
                     "numbers them",
                     standing.reason),
        form.calls.size());
  }
  if (result.total_calls == 0 && !is_any_in_doubt) {
    findings.BlameFile(
        findings.Add(FindingCode::kUnmatchedModel,
                     "the file stands for none of the calls: " + WhyNothingMatches(conversion),
                     "record the model that was converted, or give its SavedModel; --map "
                     "OURS=THEIRS joins inputs and outputs"));
  }
  result.notes = conversion.runtime().notes();
  if (conversion.graph().keeps_state)
    result.notes.emplace_back(
        "the file keeps a state between runs, so each call got it fresh; your program must call "
        "reset_all_variables() likewise");
  const BaseResults* base = conversion.base();
  result.tensorflow_version =
      base != nullptr ? base->replay().tensorflow_version : calls.recorded_version;
  if (base == nullptr) return;
  result.refused_folders = base->replay().refused_folders;
  if (base->replay().verdict == Verdict::kDrifted || base->replay().verdict == Verdict::kDiverged)
    result.notes.emplace_back(
        "TensorFlow itself does not repeat the recorded results here; `tfreplay replay` without "
        "--base-tf and --base-set compares with those");
}

}  // namespace tfreplay
