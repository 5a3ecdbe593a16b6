#include "model/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/assertion.h"
#include "graph/graph.h"
#include "graph/tensor_name.h"
#include "model/inputs.h"
#include "model/loading.h"
#include "model/model_file.h"
#include "model/queue_runners.h"
#include "proto/config.pb.h"

namespace tfreplay {
namespace {

std::optional<ModelSignature> ChooseSignature(const tf::MetaGraphDef& meta_graph,
                                              const ModelOptions& options) {
  const auto signatures = SignaturesOf(meta_graph);
  const std::string wanted = options.signature.empty() ? "serving_default" : options.signature;
  if (const auto found = signatures.find(wanted); found != signatures.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(signatures.size());
  for (const auto& [name, signature] : signatures) names.push_back(name);
  if (!options.signature.empty()) {
    throw Error("the model has no signature " + wanted +
                (names.empty() ? "; name its outputs with --fetch" : Suggestion(wanted, names)));
  }
  if (signatures.size() == 1) return signatures.begin()->second;
  if (signatures.empty() || !options.fetches.empty()) return std::nullopt;
  throw Error("the model has several signatures; pass --signature with one of: " +
              Join(names, ", "));
}

class Planner {
 public:
  Planner(const ModelFile& model, const ModelOptions& options) : options_(options) {
    graph_.Add(tf::GraphDef(model.meta_graph.graph_def()));
    const auto chosen = ChooseSignature(model.meta_graph, options);
    signature_ = chosen ? *chosen : GuessSignature(model.meta_graph);
    plan_.main.kind = CallKind::kRun;
    // Old exporters leave a signature's shapes out, and some get its dtypes wrong.
    for (TensorSlot& input : signature_.inputs) {
      const TensorName name = TensorName::Parse(input.tensor);
      const tf::NodeDef* node = graph_.FindNode(name.node);
      const TensorSlot actual = node != nullptr ? SlotOf(*node, std::max(name.slot, 0)) : input;
      if (actual.dtype != DType::kInvalid) input.dtype = actual.dtype;
      if (actual.shape && (!input.shape || input.shape->empty())) input.shape = actual.shape;
    }
  }

  void PlanFetches() {
    std::vector<TensorSlot> outputs =
        options_.fetches.empty() ? signature_.outputs : std::vector<TensorSlot>{};
    for (const std::string& name : options_.fetches)
      outputs.push_back(Find(name, signature_.outputs));
    if (outputs.empty()) throw Error("cannot tell the model's outputs; name them with --fetch");
    for (const TensorSlot& output : outputs) {
      const tf::NodeDef* node = graph_.FindNode(TensorName::Parse(output.tensor).node);
      if (node != nullptr && HasNoOutputs(node->op())) {
        plan_.main.targets.push_back(node->name());
      } else {
        plan_.main.fetch_names.push_back(output.tensor);
        plan_.outputs.push_back(output);
      }
    }
  }

  void PlanFeeds() {
    GivenInputs given = ReadInputs(options_.inputs, [&](const std::string& name) {
      // That is numpy.savez's name for an array that was given none.
      return name == "arr_0" && signature_.inputs.size() == 1 ? signature_.inputs.front()
                                                              : Find(name, signature_.inputs);
    });
    plan_.warnings = std::move(given.warnings);
    for (TensorSlot& slot : MissingInputs(given)) {
      const Tensor value =
          slot.default_value ? *slot.default_value : RandomInput(slot, options_.seed);
      given.by_tensor.emplace(slot.tensor, value);
      slot.shape = value.shape();
      if (!slot.default_value) plan_.random_inputs.push_back(slot);
    }
    for (const auto& [name, value] : given.by_tensor) {
      plan_.main.feed_names.push_back(name);
      plan_.main.feeds.push_back(value);
      std::erase(plan_.main.fetch_names, name);
    }
  }

  [[nodiscard]] Request InitRequest() const {
    Request request{.kind = CallKind::kRun};
    for (const std::string& name : options_.init_nodes) {
      request.targets.emplace_back(TensorName::Parse(Find(name, {}).tensor).node);
    }
    return request;
  }

  [[nodiscard]] Tables NeededTables() const {
    const Subgraph needed = Prune(graph_, MainSignature());
    const auto is_table = [](const Subgraph::Node& node) {
      return node.definition->op().find("Table") != std::string::npos;
    };
    return std::ranges::any_of(needed.nodes, is_table) ? Tables::kNeeded : Tables::kUnused;
  }

  void PlanQueueRunners(const ModelFile& model) {
    plan_.queue_runners = NeededQueueRunners(model.meta_graph, graph_, MainSignature());
  }

  ModelPlan Take() { return std::move(plan_); }

 private:
  [[nodiscard]] Signature MainSignature() const {
    return {plan_.main.feed_names, plan_.main.fetch_names, plan_.main.targets, {}};
  }

  // By signature key first, then by tensor.
  [[nodiscard]] TensorSlot Find(const std::string& name,
                                const std::vector<TensorSlot>& slots) const {
    const TensorName parsed = TensorName::Parse(name);
    auto found = std::ranges::find(slots, name, &TensorSlot::key);
    if (found != slots.end()) return *found;
    found = std::ranges::find(slots, parsed.ToString(), &TensorSlot::tensor);
    if (found != slots.end()) return *found;
    if (const tf::NodeDef* node = graph_.FindNode(parsed.node))
      return SlotOf(*node, std::max(parsed.slot, 0));

    std::vector<std::string> known;
    known.reserve(slots.size() + graph_.nodes().size());
    for (const TensorSlot& slot : slots) known.push_back(slot.key);
    for (const auto& node : graph_.nodes()) {
      if (std::ranges::find(slots, node->name(), &TensorSlot::key) == slots.end())
        known.push_back(node->name());
    }
    throw Error("the model has nothing named " + name + Suggestion(parsed.node, known));
  }

  // The signature's inputs, and any other placeholders, that the fetches need and nobody gave.
  [[nodiscard]] std::vector<TensorSlot> MissingInputs(const GivenInputs& given) const {
    Signature cut{{}, plan_.main.fetch_names, plan_.main.targets, {}};
    for (const auto& [name, value] : given.by_tensor) cut.feeds.push_back(name);
    std::vector<TensorSlot> missing;
    const auto uses_no_given_input = [&](const TensorSlot& slot) {
      Signature upstream{cut.feeds, {slot.tensor}, {}, {}};
      const Subgraph part = Prune(graph_, upstream);
      return std::ranges::none_of(part.feed_is_used, std::identity());
    };
    std::vector<TensorSlot> open;
    std::ranges::copy_if(signature_.inputs, std::back_inserter(open), uses_no_given_input);
    for (const TensorSlot& slot : open) cut.feeds.push_back(slot.tensor);

    const Subgraph needed = Prune(graph_, cut);
    TFREPLAY_ASSERT(needed.feed_is_used.size() == given.by_tensor.size() + open.size());
    for (size_t i = 0; i < open.size(); ++i) {
      if (needed.feed_is_used[given.by_tensor.size() + i]) missing.push_back(open[i]);
    }
    for (const Subgraph::Node& node : needed.nodes) {
      const std::string& op = node.definition->op();
      if (op == "Placeholder" || op == "PlaceholderV2")
        missing.push_back(SlotOf(*node.definition, 0));
    }
    return missing;
  }

  const ModelOptions& options_;
  Graph graph_;
  ModelSignature signature_;
  ModelPlan plan_;
};

}  // namespace

ModelPlan PlanModel(const ModelFile& model, const ModelOptions& options) {
  Planner planner(model, options);
  planner.PlanFetches();
  planner.PlanFeeds();
  planner.PlanQueueRunners(model);
  const Request init = planner.InitRequest();
  Loading loading = PlanLoading(model, options.checkpoint, planner.NeededTables());
  ModelPlan plan = planner.Take();
  plan.loading = std::move(loading.calls);
  plan.folders = std::move(loading.folders);
  if (!init.targets.empty()) plan.loading.push_back(init);
  plan.graph = model.meta_graph.graph_def().SerializeAsString();
  plan.config = ModelConfig();
  return plan;
}

std::string ModelConfig() {
  tf::ConfigProto config;
  config.set_allow_soft_placement(true);
  return config.SerializeAsString();
}

std::string ModelRemedy(const Status& status) {
  if (status.code == Code::kFailedPrecondition)
    return "if variables lack values, restore them with --checkpoint PREFIX, or run their "
           "initialiser with --init NODE";
  return status.code == Code::kNotFound
             ? "if a file outside the model's folder is needed, add --allow-read DIR"
             : "";
}

}  // namespace tfreplay
