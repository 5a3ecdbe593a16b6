#include "explain/fragment.h"

#include <fmt/core.h>

#include "core/assertion.h"
#include "explain/compiled_fragment.h"
#include "graph/new_nodes.h"
#include "graph/tensor_name.h"

namespace tfreplay {
namespace {

class Builder {
 public:
  Builder(Evidence& evidence, Side side)
      : evidence_(evidence), side_(side), flow_(evidence.flow()), call_(flow_.call()) {}

  Fragment Build(const Region& region) {
    // The ops are named first, so that they keep their names if a feed would take the same one.
    for (const int step : region.steps) names_[step] = Unique(evidence_.NameOf({step}));
    for (const ValueId input : region.inputs) AddFeed(input);
    for (const int step : region.steps) AddOp(step);
    AddResult(region.result);
    for (const ValueId result : region.other_results) AddResult(result);
    *graph().mutable_versions() = call_.graph().versions();
    graph().mutable_versions()->clear_min_consumer();
    return std::move(fragment_);
  }

 private:
  struct Source {
    std::string tensor;
    DType dtype = DType::kInvalid;
  };

  tf::GraphDef& graph() { return fragment_.graph; }

  std::string Unique(std::string name) {
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '/' && c != '.'; }, '_');
    if (name.empty() || std::isalnum(static_cast<unsigned char>(name[0])) == 0)
      name.insert(0, "op");
    std::string unique = name;
    while (!taken_.insert(unique).second) unique = fmt::format("{}_{}", name, ++repeats_[name]);
    return unique;
  }

  void AddFeed(ValueId id) {
    const Tensor value =
        evidence_.IsShown(id, side_) ? evidence_.ValueOf(id, side_) : evidence_.AnyValueOf(id);
    const std::string name = Unique(std::string(TensorName::Parse(evidence_.NameOf(id)).node));
    tf::NodeDef& node = AddNode(graph(), name, "Placeholder", {{"dtype", value.dtype()}});
    tf::TensorShapeProto& shape = *(*node.mutable_attr())["shape"].mutable_shape();
    for (const int64_t size : value.shape()) shape.add_dim()->set_size(size);
    fragment_.run.feed_names.push_back(name + ":0");
    fragment_.run.feeds.push_back(value);
    sources_[id] = {name, value.dtype()};
    if (evidence_.fragments() != Evidence::Fragments::kShaped) return;
    tf::NodeDef& shaped =
        AddNode(graph(), Unique(name + "/shaped"), "EnsureShape", {{"T", value.dtype()}}, {name});
    *(*shaped.mutable_attr())["shape"].mutable_shape() = shape;
    sources_[id].tensor = shaped.name();
  }

  void AddOp(int index) {
    const Step& step = flow_.At(index);
    const CallGraph::Facts& facts = call_.facts(step.node);
    const std::string& name = names_[index];
    tf::NodeDef node = *call_.node(step.node).definition;
    node.set_name(name);
    node.clear_input();
    for (const char* hint : {"_class", "_output_shapes"}) node.mutable_attr()->erase(hint);
    std::vector<std::string> controls;
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      const std::optional<ValueId>& input = step.inputs[i];
      const Source source = input ? sources_[*input] : Source{};
      node.add_input(facts.variables[i].empty() ? source.tensor
                                                : AddVariable(index, i, source, controls));
    }
    for (const std::string& control : controls) node.add_input("^" + control);
    for (int slot = 0; slot < std::ssize(facts.outputs); ++slot)
      sources_.try_emplace(
          {index, slot},
          Source{slot == 0 ? name : fmt::format("{}:{}", name, slot), facts.outputs[slot].dtype});
    AddFunctionsOf(node);
    *graph().add_node() = std::move(node);
  }

  // Each use gets a variable of its own, which is filled before it and read after it.
  std::string AddVariable(int step, int input, const Source& before,
                          std::vector<std::string>& controls) {
    const CallGraph::Facts& facts = flow_.FactsOf(step);
    const Variable* known = call_.FindVariable(facts.variables[input]);
    const VariableNode variable{Unique(known != nullptr ? known->label() : "variable"),
                                known != nullptr ? known->state.dtype : before.dtype,
                                !facts.inputs[input].is_reference};
    auto& attrs =
        *AddNode(graph(), variable.name, variable.is_resource ? "VarHandleOp" : "VariableV2",
                 {{"dtype", variable.dtype}})
             .mutable_attr();
    attrs["shape"].mutable_shape()->set_unknown_rank(true);
    attrs["shared_name"].set_s(variable.name);
    if (!before.tensor.empty())
      controls.push_back(
          AddAssignment(graph(), Unique(variable.name + "/fill"), variable, before.tensor).name());
    tf::NodeDef& read = AddRead(graph(), Unique(variable.name + "/after"), variable);
    read.add_input("^" + names_[step]);
    sources_.try_emplace({step, -1 - input}, Source{read.name(), variable.dtype});
    return variable.name;
  }

  void AddFunctionsOf(const tf::NodeDef& caller) {
    for (std::vector<const tf::NodeDef*> waiting = {&caller}; !waiting.empty();) {
      const tf::NodeDef& node = *waiting.back();
      waiting.pop_back();
      for (const tf::FunctionDef* function : Callees(call_.graph(), node)) {
        if (!functions_.insert(function).second) continue;
        *graph().mutable_library()->add_function() = *function;
        for (const tf::NodeDef& inner : function->node_def()) waiting.push_back(&inner);
      }
    }
  }

  // Grappler does not rewrite a fetched node, so the fragment fetches an Identity of the result.
  void AddResult(ValueId result) {
    const Source source = sources_[result];
    if (source.tensor.empty() || IsHandle(source.dtype))
      return fragment_.run.targets.push_back(names_[result.step]);
    const std::string name = Unique("result");
    AddNode(graph(), name, "Identity", {{"T", source.dtype}}, {source.tensor});
    fragment_.run.fetch_names.push_back(name + ":0");
  }

  Evidence& evidence_;
  Side side_;
  Dataflow& flow_;
  const CallGraph& call_;
  Fragment fragment_{.run = {.kind = CallKind::kRun}};
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
  std::map<int, std::string> names_;
  std::map<ValueId, Source> sources_;
  std::set<const tf::FunctionDef*> functions_;
};

}  // namespace

Fragment BuildPlainFragment(Evidence& evidence, const Region& region, Side side) {
  TFREPLAY_ASSERT(region.can_run_alone);
  return Builder(evidence, side).Build(region);
}

Fragment BuildFragment(Evidence& evidence, const Region& region, Side side) {
  Fragment fragment = BuildPlainFragment(evidence, region, side);
  if (evidence.compiles_fragments()) Compile(fragment, evidence.flow().call());
  return fragment;
}

}  // namespace tfreplay
