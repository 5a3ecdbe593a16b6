#include "explain/culprit.h"

#include "format/recording_writer.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

// A larger group is unlikely to be one fused kernel. Its nodes have only lost their names.
constexpr size_t kLargestGroup = 16;

std::vector<std::string> NamesIn(const Region& region, Evidence& evidence) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const int step : WorkingSteps(region, evidence.flow())) {
    if (seen.insert(evidence.NameOf({step})).second) names.push_back(evidence.NameOf({step}));
  }
  return names;
}

// Returns the variables that the region's ops use, or whose values they take directly.
std::vector<std::string> VariablesOf(const Region& region, Dataflow& flow) {
  std::vector<int> steps = region.steps;
  for (const ValueId input : region.inputs) {
    const Step& step = flow.At(input.step);
    if (step.kind == Step::Kind::kOp &&
        flow.call().node(step.node).definition->op() == "ReadVariableOp")
      steps.push_back(input.step);
  }
  std::set<std::string> labels;
  for (const int step : steps) {
    for (const std::string& name : flow.FactsOf(step).variables) {
      if (const Variable* variable = flow.call().FindVariable(name);
          variable != nullptr && !variable->state.label.empty())
        labels.insert(variable->label());
    }
  }
  return {labels.begin(), labels.end()};
}

// A loop that runs as a function has no iteration numbers, so the node's runs are counted instead.
std::optional<int64_t> IterationOf(Evidence& evidence, int index) {
  const Step& step = evidence.flow().At(index);
  if (step.kind != Step::Kind::kOp) return std::nullopt;
  if (step.moment.frame != 0) return step.moment.iteration;
  if (evidence.flow().call().node(step.node).path.find("body/") == std::string::npos)
    return std::nullopt;
  for (const Side side : {Side::kBase, Side::kOwn}) {
    const auto& runs = evidence.runs(side).Of(step.node);
    const auto own = std::ranges::lower_bound(runs, step.newest, {}, &KernelRun::time);
    if (own != runs.end() && *own == step.run) return own - runs.begin();
  }
  return std::nullopt;
}

// For nested loops that run as functions: each one's iteration, from the outermost. That is how
// often its condition has been true since it was last false. Empty if a condition was not seen.
std::vector<int64_t> NestedIterationsOf(Evidence& evidence, const Step& step) {
  const FlatGraph& flat = evidence.flow().call().flat();
  const NodeRuns& runs = evidence.runs(evidence.lead());
  const std::string& path = flat.nodes[step.node].path;
  std::vector<int64_t> iterations;
  for (size_t body = path.find("/body/"); body != std::string::npos;
       body = path.find("/body/", body + 1)) {
    const auto guard =
        std::ranges::find(flat.nodes, path.substr(0, body) + "/LoopCond", &FlatGraph::Node::path);
    if (guard == flat.nodes.end() || guard->inputs.empty()) continue;
    const FlatGraph::Edge condition = flat.Follow(guard->inputs.front());
    if (condition.node == FlatGraph::kNone) return {};
    int64_t passes = 0;
    for (const KernelRun* run : runs.Of(condition.node)) {
      const TappedValue* value = run->OutputAt(condition.slot);
      if (run->time < step.newest && value != nullptr && value->size == 1)
        passes = runs.log().Load(*value).bytes().front() != 0 ? passes + 1 : 0;
    }
    if (passes == 0) return {};
    iterations.push_back(passes - 1);
  }
  return iterations;
}

// Returns the XLA cluster that made the value, or else the last one before the op that read it.
const tf::NodeDef* ClusterBehind(Evidence& evidence, ValueId result, Side side) {
  const KernelRun* reader = evidence.RunOf(result.step, side);
  const uint64_t hash = SummaryOf(evidence.ValueOf(result, side)).hash;
  const tf::NodeDef* cluster = nullptr;
  for (const KernelRun& run : evidence.runs(side).log().runs) {
    if (&run == reader) break;
    if (!RunsCluster(*run.kernel)) continue;
    cluster = run.kernel;
    if (std::ranges::any_of(run.outputs, [&](const TappedValue& one) { return one.hash == hash; }))
      break;
  }
  return cluster;
}

void NoteCluster(Evidence& evidence, const Region& found, const Region& narrowed,
                 Culprit& culprit) {
  const int node = evidence.flow().At(narrowed.result.step).node;
  if (const FlatGraph::Node& flat = evidence.flow().call().node(node); flat.is_compiled) {
    const tf::AttrValue* function = FindAttr(*flat.definition, "f");
    culprit.node = function != nullptr ? function->func().name() : flat.definition->op();
    culprit.op = "XlaLaunch";
    culprit.is_opaque = true;
    for (const tf::FunctionDef* callee :
         Callees(evidence.flow().call().graph(), *flat.definition)) {
      for (const tf::NodeDef& inner : callee->node_def()) culprit.covers.push_back(inner.name());
    }
    return;
  }
  for (const Side side : {Side::kOwn, Side::kBase}) {
    const NodeRuns& runs = evidence.runs(side);
    const tf::NodeDef* cluster =
        runs.Of(node).empty() ? ClusterBehind(evidence, found.result, side) : nullptr;
    if (cluster == nullptr) continue;
    culprit.node = cluster->name().substr(0, cluster->name().rfind("/xla_run"));
    culprit.op = cluster->op();
    culprit.is_opaque = true;
    culprit.covers = NamesIn(found, evidence);
    culprit.narrowed_to = NamesIn(narrowed, evidence);
    return;
  }
}

}  // namespace

NamedOp NameStep(Evidence& evidence, ValueId id) {
  std::string name = evidence.NameOf({id.step});
  if (name.ends_with(":0")) name.resize(name.size() - 2);
  const Step& step = evidence.flow().At(id.step);
  NamedOp op{name, evidence.OpOf(id.step), IterationOf(evidence, id.step),
             evidence.runs(evidence.lead()).log().frames.OuterIterations(step.moment.frame)};
  if (!op.iteration || step.moment.frame != 0) return op;
  if (std::vector<int64_t> nested = NestedIterationsOf(evidence, step); nested.size() > 1) {
    op.iteration = nested.back();
    nested.pop_back();
    op.outer_iterations = std::move(nested);
  }
  return op;
}

Culprit DescribeCulprit(Evidence& evidence, const Region& found, const Region& narrowed) {
  constexpr int64_t kElementsShown = 6;
  Culprit culprit{NameStep(evidence, narrowed.result)};
  const Step& step = evidence.flow().At(narrowed.result.step);
  culprit.is_feed = step.kind == Step::Kind::kFeed;
  const auto is_identical = [&](ValueId input) { return evidence.DistanceAt(input).is_identical; };
  for (const ValueId input : narrowed.inputs) {
    const Tensor value = evidence.AnyValueOf(input);
    culprit.inputs.push_back({evidence.NameOf(input), TypeText(value),
                              Preview(value, kElementsShown), SummaryOf(value),
                              std::ranges::count(found.inputs, input) > 0
                                  ? is_identical(input)
                                  : std::ranges::all_of(found.inputs, is_identical)});
  }
  if (step.kind != Step::Kind::kOp) {
    culprit.covers = {culprit.node};
    return culprit;
  }
  const CallGraph& call = evidence.flow().call();
  if (const tf::FunctionDef* function = call.node(step.node).function)
    culprit.function = function->signature().name();
  culprit.source_line = call.SourceLine(step.node);
  if (!culprit.iteration) {
    const NamedOp last = NameStep(evidence, found.result);
    std::tie(culprit.iteration, culprit.outer_iterations) =
        std::tie(last.iteration, last.outer_iterations);
  }
  culprit.variables = VariablesOf(narrowed, evidence.flow());
  const std::set<ValueId> bounds(found.inputs.begin(), found.inputs.end());
  culprit.covers = NamesIn(
      RegionOf(evidence.flow(), narrowed.result, [&](ValueId id) { return bounds.contains(id); }),
      evidence);
  if (culprit.covers.size() > kLargestGroup) culprit.covers = NamesIn(narrowed, evidence);
  const auto kernel = [&](Side side) {
    const KernelRun* run = evidence.RunOf(narrowed.result.step, side);
    return run != nullptr ? run->kernel->op() : "";
  };
  culprit.kernels = {kernel(Side::kOwn), kernel(Side::kBase)};
  NoteCluster(evidence, found, narrowed, culprit);
  return culprit;
}

std::optional<SmallCase> TrySmallCase(const Suspect& suspect, const StillShows& shows,
                                      const std::string& base_version,
                                      const ExplainOptions& options, Evidence& evidence,
                                      Laboratory& laboratory) {
  if (!suspect.alone || !shows(*suspect.alone)) return std::nullopt;
  const Fragment fragment = BuildFragment(evidence, suspect.region);
  const Experiment experiment =
      laboratory.Write({&fragment, 1}, "small case", {&suspect.alone->base, base_version});
  Both<Outcome> outcomes = *suspect.alone;
  if (options.wants_small_case) {
    auto [own, base] = RunOnBoth(experiment, options);
    outcomes = {std::move(own.front()), std::move(base.front())};
  }
  if (!shows(outcomes)) return std::nullopt;

  return SmallCase{.file = experiment.file,
                   .call = experiment.calls.front(),
                   .nodes = static_cast<uint64_t>(fragment.graph.node_size()),
                   .graph = fragment.graph.SerializeAsString(),
                   .run = fragment.run,
                   .config = laboratory.config(),
                   .environment = laboratory.environment(),
                   .outcomes = std::move(outcomes)};
}

SmallCase WholeCallCase(const Experiment& experiment, const CallGraph& call, const Outcome& base) {
  const fs::path file = experiment.file.parent_path() / "whole call";
  RecordingWriter writer(OutputFile::Create(file, Overwrite::kAllow));
  const auto source = Recording::Open(experiment.file);
  while (auto event = source->Next()) {
    auto* end = std::get_if<CallEnd>(&*event);
    if (end != nullptr && end->id == experiment.calls.front() && !base.unanswered)
      end->response = base.response;
    // The calls that load a model fetch nothing, and the base has run them.
    if (end != nullptr && end->id < experiment.calls.front() &&
        end->response.known == Known::kNothing && !base.unanswered)
      end->response = {};
    writer.Write(*event);
  }
  writer.Flush();
  const auto nodes = std::ranges::count_if(
      call.flat().nodes, [](const FlatGraph::Node& node) { return node.definition != nullptr; });
  return {file, experiment.calls.front(), true, static_cast<uint64_t>(nodes)};
}

}  // namespace tfreplay
