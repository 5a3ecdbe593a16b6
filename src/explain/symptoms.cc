#include "explain/symptoms.h"

namespace tfreplay {
namespace {

// An op that could not even be made is named in the error alone.
std::optional<int> NodeNamedIn(const std::string& message, const FlatGraph& graph) {
  constexpr std::string_view kStart = "{{node ";
  const size_t start = message.find(kStart);
  const size_t end = message.find("}}", start);
  if (end == std::string::npos) return std::nullopt;
  const std::string name = message.substr(start + kStart.size(), end - start - kStart.size());
  std::optional<int> found;
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    const FlatGraph::Node& node = graph.nodes[i];
    if (node.kind != FlatGraph::Kind::kOp) continue;
    if (node.path == name) return i;
    if (node.definition->name() == name || name.ends_with("/" + node.definition->name())) found = i;
  }
  return found;
}

}  // namespace

Side ChooseLead(const KernelLog& own, const KernelLog& base) {
  if (HasFailed(own.outcome) || HasFailed(base.outcome))
    return HasFailed(own.outcome) ? Side::kOwn : Side::kBase;
  return std::ranges::any_of(base.kernels, RunsCluster) ? Side::kOwn : Side::kBase;
}

std::vector<int> FatalSteps(Evidence& evidence) {
  const NodeRuns& runs = evidence.runs(evidence.lead());
  const Outcome& outcome = runs.log().outcome;
  const FlatGraph& graph = evidence.flow().call().flat();
  std::vector<int> steps;
  for (const KernelRun& run : runs.log().runs) {
    const bool is_fatal = outcome.unanswered ? run.stage == KernelRun::Stage::kBegan
                                             : run.stage == KernelRun::Stage::kFailed &&
                                                   run.code == outcome.response.status.code;
    for (const int node : is_fatal ? runs.NodesOf(run) : std::span<const int>()) {
      if (graph.nodes[node].kind == FlatGraph::Kind::kOp)
        steps.push_back(evidence.flow().StepOf(node, &run));
    }
  }
  if (const auto node = NodeNamedIn(outcome.response.status.message, graph); node && steps.empty())
    steps.push_back(evidence.flow().StepOf(*node, nullptr));
  return steps;
}

Symptoms FindSymptoms(Evidence& evidence, const Symptom& symptom,
                      const std::set<std::string>& settled) {
  const Outcome& own = evidence.runs(Side::kOwn).log().outcome;
  const Outcome& base = evidence.runs(Side::kBase).log().outcome;
  Symptoms symptoms;
  if (EndDifferently(own, base)) {
    for (const int step : FatalSteps(evidence)) {
      symptoms.values.push_back({step});
      symptoms.endings.insert(step);
    }
    return symptoms;
  }
  for (const NamedValue* failing : symptom.FailingValues(own, base)) {
    if (settled.contains(failing->name)) continue;
    const auto [id, guards] = evidence.flow().Find(*failing);
    symptoms.guards.insert(symptoms.guards.end(), guards.begin(), guards.end());
    const Step& step = evidence.flow().At(id.step);
    if (step.kind != Step::Kind::kOp) continue;
    evidence.Observe(id, {own.Find(*failing)->value, failing->value});
    symptoms.values.push_back(id);
    symptoms.names.push_back(failing->name);
  }
  return symptoms;
}

std::vector<ValueId> SymptomsInPlainRun(Evidence& evidence, const Symptom& symptom,
                                        const Failure& failure) {
  constexpr size_t kMostResults = 32;
  const KernelLog& log = evidence.runs(Side::kBase).log();
  std::vector<ValueId> values;
  for (const int step : HasFailed(log.outcome) ? FatalSteps(evidence) : std::vector<int>())
    values.push_back({step});
  std::vector<const NamedValue*> results = symptom.FailingValues(failure.own, failure.base);
  if (EndDifferently(failure.own, failure.base)) {
    for (const NamedValue& value : log.outcome.values) results.push_back(&value);
  }
  for (const NamedValue* result :
       std::span(results).first(std::min(results.size(), kMostResults))) {
    const auto [id, guards] = evidence.flow().Find(*result);
    values.push_back(id);
    values.insert(values.end(), guards.begin(), guards.end());
  }
  return values;
}

}  // namespace tfreplay
