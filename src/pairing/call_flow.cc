#include "pairing/call_flow.h"

#include "core/dtype.h"
#include "core/op_names.h"
#include "core/state_ops.h"
#include "pairing/alignment.h"
#include "pairing/op_classes.h"
#include "pairing/same_draws.h"
#include "proto/graph.pb.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

using FlatKind = FlatGraph::Kind;
constexpr int kNoVariable = -1;
constexpr int kSeveralVariables = -2;

// What a node's outputs were made from.
enum Ingredient : uint8_t {
  kData = 1,
  kDraw = 2,
  kWeight = 4,  // A weight that is no scalar.
  kState = 8,   // Any other variable.
  kArithmetic = 16,
  kSum = 32,  // A metric's variable, which no function has returned.
  kSelection = 64,
};
struct Made {
  uint8_t from = 0;
  Held held;
};

// What a node's outputs go on to.
struct Reach {
  bool data = false;
  bool mixing = false;  // An op that combines different elements, such as a MatMul or a Sum.
  bool arithmetic = false;
  bool result = false;  // An output, or an update.
  bool output = false;
  bool first_value = false;
  int written = kNoVariable;

  bool operator==(const Reach&) const = default;
  void Add(const Reach& other) {
    data |= other.data;
    mixing |= other.mixing;
    arithmetic |= other.arithmetic;
    result |= other.result;
    output |= other.output;
    first_value |= other.first_value;
    if (other.written != kNoVariable)
      written =
          written == kNoVariable || written == other.written ? other.written : kSeveralVariables;
  }
};

bool HasSeedShape(const Tensor& feed) {
  return feed.shape() == Shape{2} && TraitsOf(feed.dtype()).size >= 4 && !IsFloating(feed.dtype());
}

class FlowFinder {
 public:
  FlowFinder(const CallReader::Call& call, const OpTable& ops, const FlowSources& sources)
      : call_(call),
        sources_(sources),
        flat_(call.Flat(ops, CompiledCalls::kSpelledOut)),
        made_(flat_.nodes.size()),
        reach_(flat_.nodes.size()),
        variables_of_(flat_.nodes.size()) {}

  CallFlow Find() {
    order_ = InputsFirst(flat_);
    if (call_.stretch) std::ranges::sort(order_);  // Its ops ran in that order.
    for (const int node : order_) FindVariablesOf(node);
    FindLabelFeeds();
    // The edges that close loops take further passes.
    while (SpreadForward() && !call_.stretch) continue;
    FindResults();
    while (SpreadBackward() && !call_.stretch) continue;
    Conclude();
    return std::move(flow_);
  }

 private:
  struct Variable {
    VariableView view;
    Reach reach;  // Of its reads.
    bool is_read = false;
    std::set<int> updates;  // The nodes.
    bool is_slot = false;   // It is a later input of an op that applies gradients.

    [[nodiscard]] bool is_updated() const { return !updates.empty(); }
  };

  [[nodiscard]] std::string_view OpOf(int node) const {
    const FlatGraph::Node& own = flat_.nodes[node];
    return own.kind == FlatKind::kOp ? std::string_view(own.definition->op()) : "Identity";
  }
  [[nodiscard]] int InputOf(int node, size_t input) const {
    return flat_.Follow(flat_.nodes[node].inputs[input]).node;
  }
  [[nodiscard]] const Tensor* FeedAt(int node) const {
    const std::vector<Tensor>& feeds = call_.begin.request.feeds;
    const FlatGraph::Node& own = flat_.nodes[node];
    return own.kind == FlatKind::kFeed && own.number < std::ssize(feeds) ? &feeds[own.number]
                                                                         : nullptr;
  }

  [[nodiscard]] std::string VariableBehind(int node) const {
    for (size_t steps = 0; node != FlatGraph::kNone && steps < flat_.nodes.size(); ++steps) {
      const FlatGraph::Node& own = flat_.nodes[node];
      if (own.kind == FlatKind::kFeed) {
        const Influence* state =
            call_.session->model.StateOf(call_.begin.request.FeedHandle(own.number));
        return state != nullptr && state->is_variable() ? state->name : "";
      }
      if (own.kind == FlatKind::kOp)
        return !call_.op && DTypeOfVariable(*own.definition) != DType::kInvalid
                   ? SharedName(*own.definition)
                   : "";
      node = own.inputs.empty() ? FlatGraph::kNone : InputOf(node, 0);
    }
    return "";
  }

  void FindVariablesOf(int node) {
    if (flat_.nodes[node].kind != FlatKind::kOp || UsesOnlyShapes(OpOf(node)) ||
        IsPipelineStage(OpOf(node)))
      return;
    for (size_t input = 0; input < flat_.nodes[node].inputs.size(); ++input) {
      const std::string name = VariableBehind(InputOf(node, input));
      if (name.empty()) continue;
      const auto [entry, is_new] = numbers_.try_emplace(name, static_cast<int>(variables_.size()));
      if (is_new) {
        variables_.push_back({sources_.variable(name)});
        flow_.uses.push_back({name});
      }
      variables_of_[node].push_back(entry->second);
    }
  }

  [[nodiscard]] bool Writes(int node) const {
    return !variables_of_[node].empty() &&
           StartsWithOneOf(OpOf(node), {"Assign", "Apply", "SparseApply", "Scatter",
                                        "ResourceApply", "ResourceSparseApply", "ResourceScatter",
                                        "ResourceStrided", "Rng", "Stateful"});
  }

  // A stretch is also fed its shapes and axes. A few integers are data only where labels go.
  void FindLabelFeeds() {
    for (const int node : order_) {
      const std::string_view op = OpOf(node);
      const size_t input =
          IsOneOf(op, {"ResourceGather", "SparseSoftmaxCrossEntropyWithLogits"}) ? 1 : 0;
      if ((input == 1 || IsOneOf(op, {"Cast", "OneHot", "Reshape", "ExpandDims"})) &&
          input < flat_.nodes[node].inputs.size())
        label_feeds_.insert(InputOf(node, input));
    }
  }

  [[nodiscard]] Made MadeByFeed(int node, const Tensor& feed) const {
    if (IsHandle(feed.dtype())) return {};
    const Origin origin = sources_.feeds[flat_.nodes[node].number];
    const int64_t count = feed.element_count();
    const bool is_data = !call_.stretch || origin != Origin::kGiven || count > kLongestShape ||
                         feed.shape().size() > 1 || (count > 1 && IsFloating(feed.dtype())) ||
                         (count > 2 && label_feeds_.contains(node));
    Made made{static_cast<uint8_t>(is_data ? kData : 0), {origin}};
    if (!call_.stretch || !feed.has_value()) return made;
    made.held.value = made.held.recipe = HashOfElements(feed);
    // A shape has two numbers too, but its second is not 0.
    if (HasSeedShape(feed) && PartAt(feed, 1) == 0) made.held.seeds = made.held.value;
    return made;
  }

  // Whether an eager op takes columns of the data, or gives it another type than a model would.
  // Keras's own moves, which differ between its versions, do neither, and nor does a shuffle.
  [[nodiscard]] bool Selects(int node) const {
    const FlatGraph::Node& own = flat_.nodes[node];
    if (!call_.stretch || own.kind != FlatKind::kOp) return false;
    uint8_t from = 0;
    std::vector<const Tensor*> feeds;
    for (size_t input = 0; input < own.inputs.size(); ++input) {
      if (InputOf(node, input) == FlatGraph::kNone) return false;
      from |= made_[InputOf(node, input)].from;
      feeds.push_back(FeedAt(InputOf(node, input)));
    }
    return (from & (kData | kWeight | kDraw)) == kData && SelectsOrConverts(*own.definition, feeds);
  }

  Made MadeBy(int node) {
    if (const Tensor* feed = FeedAt(node)) return MadeByFeed(node, *feed);
    const std::string_view op = OpOf(node);
    Made made{0, {.recipe = std::hash<std::string_view>()(op)}};
    for (size_t input = 0; input < flat_.nodes[node].inputs.size() && !UsesOnlyShapes(op);
         ++input) {
      if (InputOf(node, input) == FlatGraph::kNone) continue;
      const Made& source = made_[InputOf(node, input)];
      made.from |= source.from;
      made.held.origin = std::max(made.held.origin, source.held.origin);
      made.held.recipe = MixHashes(made.held.recipe, source.held.recipe);
      made.held.seeds = std::max(made.held.seeds, source.held.seeds);
      if (op == "Identity" || ReplacesValue(op)) made.held.value = source.held.value;
    }
    const auto add = [&](uint8_t from, Origin origin) {
      made.from |= from;
      made.held.origin = std::max(made.held.origin, origin);
    };
    if (!OnlyMoves(op)) add(kArithmetic, Origin::kGiven);
    if (Selects(node)) add(kSelection, Origin::kGiven);
    if (DrawsNumbers(op)) add(kDraw, Origin::kDrawn);
    if (BringsData(op)) add(kData, Origin::kPipeline);
    if (IsOneOf(op, {"Restore"})) add(0, sources_.restored);
    for (const int number : ReplacesValue(op) ? std::vector<int>() : variables_of_[node]) {
      Variable& variable = variables_[number];
      const bool is_weight =
          !variable.view.is_scalar && !variable.view.is_state &&
          (variable.view.is_float || op == "ResourceGather" || variable.view.is_weight);
      add(is_weight ? kWeight : kState, variable.view.held.origin);
      if (variable.view.is_unshown_sum) add(kSum, Origin::kGiven);
      if (!std::exchange(variable.is_read, true))
        flow_.uses[number].assigned_before = flow_.uses[number].after;
    }
    return made;
  }

  // Returns whether anything changed.
  bool SpreadForward() {
    bool has_changed = false;
    for (const int node : order_) {
      const Made made = MadeBy(node);
      has_changed |= made.from != made_[node].from || made.held.origin != made_[node].held.origin;
      made_[node] = made;
      if (Writes(node)) NoteWrite(node);
    }
    return has_changed;
  }

  [[nodiscard]] bool Updates(int node) const {
    const uint8_t from = made_[node].from;
    return Writes(node) && (from & kArithmetic) != 0 && (from & (kData | kWeight | kState)) != 0;
  }

  [[nodiscard]] bool PrintsOrWrites(int node) const {
    const std::string_view op = OpOf(node);
    return OutsideKindOf(op) == OutsideKind::kWritten && !OnlyMoves(op) && !FeedsDataset(op);
  }

  // What an eager op writes is a result of the call that made it.
  [[nodiscard]] bool WritesResult(int node) const {
    return PrintsOrWrites(node) && (!call_.op || call_.maker.is_function) &&
           (made_[node].from & (kData | kWeight)) != 0;
  }

  void NoteWrite(int node) {
    Held held = made_[node].held;
    if (!call_.stretch) held = {held.origin};
    if (Updates(node) && (made_[node].from & (kData | kDraw | kWeight)) != 0)
      held = {Origin::kTrained};
    const bool applies = OpOf(node).find("Apply") != std::string_view::npos;
    for (const int number : variables_of_[node]) {
      const bool is_first = number == variables_of_[node].front();
      if (!is_first && !applies) break;
      Variable& variable = variables_[number];
      if (Updates(node)) variable.updates.insert(node);
      flow_.uses[number].takes_data |= (made_[node].from & kData) != 0;
      variable.is_slot |= !is_first;
      flow_.uses[number].after = held;
      if (!call_.stretch) continue;
      variable.view.held = held;
      // An eager metric may be updated and read in one stretch.
      variable.view.is_unshown_sum |= held.origin == Origin::kTrained && Updates(node) &&
                                      !variable.view.is_weight && variable.view.is_scalar;
    }
  }

  // Keras 3's callbacks ask TensorFlow whether a loss is the best so far, and Keras 2's ask NumPy.
  [[nodiscard]] bool ComparesTwoGivenNumbers(int node) const {
    const auto is_given_number = [&](FlatGraph::Edge input) {
      const int source = flat_.Follow(input).node;
      const Tensor* feed = source != FlatGraph::kNone ? FeedAt(source) : nullptr;
      return feed != nullptr && feed->shape().empty();
    };
    return IsOneOf(OpOf(node), {"Less", "Greater"}) &&
           std::ranges::all_of(flat_.nodes[node].inputs, is_given_number);
  }

  // Whether the node only adds something to the variable that `source` reads, as a metric does.
  [[nodiscard]] bool Accumulates(int node, int source) const {
    return IsOneOf(OpOf(node), {"Add"}) && !reach_[node].arithmetic &&
           OpOf(source) == "ReadVariableOp" &&
           variables_of_[source] == std::vector{reach_[node].written};
  }

  void FindResults() {
    const std::vector<Tensor>& outputs = call_.end->response.outputs;
    for (int i = 0; i < std::ssize(flat_.outputs); ++i) {
      const int node = flat_.Follow(flat_.outputs[i]).node;
      const Made made = node != FlatGraph::kNone ? made_[node] : Made{};
      flow_.output_origins.push_back(made.held.origin);
      const bool shows_sum = (made.from & kSum) != 0;
      if ((made.from & (kArithmetic | kSelection)) == 0 && !shows_sum) continue;
      const bool is_number =
          i < std::ssize(outputs) &&
          (IsFloating(outputs[i].dtype()) || outputs[i].element_count() > kLongestShape);
      const bool is_plain = is_number && (made.from & (kState | kDraw)) == 0;
      const bool is_handle = i < std::ssize(outputs) && IsHandle(outputs[i].dtype());
      if (call_.op && is_handle && !call_.maker.is_function) continue;
      if (call_.stretch && (made.from & (kData | kWeight)) == 0 && !is_plain && !shows_sum)
        continue;
      if (call_.stretch && ComparesTwoGivenNumbers(node)) continue;
      flow_.results.push_back(i);
      reach_[node].result = reach_[node].output = true;
    }
  }

  bool SpreadBackward() {
    bool has_changed = false;
    for (auto next = order_.rbegin(); next != order_.rend(); ++next) {
      const int node = *next;
      const std::string_view op = OpOf(node);
      if (UsesOnlyShapes(op)) continue;
      Reach reach = reach_[node];
      const bool writes = Writes(node);
      reach.data |= !writes && (made_[node].from & (kData | kDraw)) != 0;
      reach.arithmetic |= !OnlyMoves(op) || Selects(node);
      reach.mixing |= !writes && !OnlyMoves(op) && !IsElementwise(op);
      reach.result |=
          Updates(node) || WritesResult(node) || OutsideKindOf(op) == OutsideKind::kPython;
      reach.first_value |= writes && !Updates(node);
      if (writes) reach.Add({.written = variables_of_[node].front()});
      if (!writes) {
        for (const int number : variables_of_[node]) variables_[number].reach.Add(reach);
      }
      for (size_t input = 0; input < flat_.nodes[node].inputs.size(); ++input) {
        if (InputOf(node, input) == FlatGraph::kNone) continue;
        Reach& source = reach_[InputOf(node, input)];
        const Reach before = source;
        source.Add(reach);
        if (Accumulates(node, InputOf(node, input))) source.data = before.data;
        has_changed |= source != before;
      }
    }
    return has_changed;
  }

  // State never meets the data, or meets it only element by element on its way to another variable.
  void Classify(int number) {
    const Variable& variable = variables_[number];
    const Reach& reach = variable.reach;
    CallFlow::Use& use = flow_.uses[number];
    const bool serves_another = reach.written != kNoVariable && reach.written != number;
    const bool looks_like_state =
        variable.is_slot ||
        (variable.is_updated() && (!reach.data || (!reach.mixing && serves_another))) ||
        (!variable.view.is_float && !variable.view.is_weight &&
         (variable.is_updated() || variable.view.is_scalar));
    use.is_computed_with = (reach.arithmetic && reach.result) || variable.is_updated();
    // Whether a stretch also reads a metric is a matter of where it ends.
    use.is_returned = reach.output && !call_.stretch;
    use.serves_another = serves_another || variable.is_slot;
    use.is_state = !variable.view.is_weight && (variable.view.is_state || looks_like_state);
    use.is_weight =
        variable.view.is_weight || (!use.is_state && reach.data && reach.mixing && reach.result);
  }

  [[nodiscard]] NodeFacts FactsAbout(int node) const {
    NodeFacts facts{(made_[node].from & (kData | kWeight)) != 0 && reach_[node].result};
    for (const int number : variables_of_[node])
      facts.updates.push_back(&variables_[number].updates);
    return facts;
  }

  void Conclude() {
    bool computes = !flow_.results.empty();
    bool only_writes = false;
    std::vector<int> draws;
    for (const int node : order_) {
      const std::string_view op = OpOf(node);
      const bool counts = reach_[node].result || Updates(node);
      computes |= Updates(node) && (made_[node].from & (kData | kWeight)) != 0;
      computes |= WritesResult(node);
      only_writes |= PrintsOrWrites(node);
      if (FeedAt(node) != nullptr && (made_[node].from & kData) != 0 && counts &&
          reach_[node].arithmetic)
        flow_.data_feeds.push_back(flat_.nodes[node].number);
      if (counts && !OnlyMoves(op))
        flow_.arithmetic = MixHashes(flow_.arithmetic, std::hash<std::string_view>()(op));
      if (IsOneOf(op, {"FusedBatchNorm"})) {
        const tf::AttrValue* share =
            FindAttr(*flat_.nodes[node].definition, "exponential_avg_factor");
        if (share != nullptr && share->f() < 1) flow_.fused_average_shares.insert(share->f());
      }
      if (!DrawsNumbers(op)) continue;
      if (reach_[node].first_value && !counts)
        flow_.initial_draws.insert(flat_.nodes[node].definition->name());
      if (counts && !HasStandIn(op)) flow_.unmatched_draw = op;
      if (counts && HasStandIn(op)) draws.push_back(node);
    }
    flow_.draws = ListDraws(call_.session->model.graph(), flat_, draws,
                            [&](int node) { return FactsAbout(node); });
    std::ranges::sort(flow_.data_feeds);
    bool uses_weights = false;
    bool trains = false;
    bool keeps_count = false;
    for (int number = 0; number < std::ssize(variables_); ++number) {
      Classify(number);
      const CallFlow::Use& use = flow_.uses[number];
      uses_weights |= use.is_computed_with && !use.is_state;
      trains |= use.is_weight && variables_[number].is_updated();
      keeps_count |=
          use.is_state && variables_[number].is_updated() && variables_[number].view.is_float;
    }
    flow_.role = !computes       ? (only_writes ? Role::kWriting : Role::kBookkeeping)
                 : trains        ? Role::kTraining
                 : !uses_weights ? Role::kCompute
                 : keeps_count   ? Role::kEvaluation
                                 : Role::kInference;
  }

  const CallReader::Call& call_;
  const FlowSources& sources_;
  const FlatGraph flat_;
  std::vector<int> order_;
  std::vector<Made> made_;
  std::vector<Reach> reach_;
  std::vector<std::vector<int>> variables_of_;  // Those that each node takes.
  std::map<std::string, int> numbers_;
  std::vector<Variable> variables_;  // In the order of the flow's uses.
  std::set<int> label_feeds_;
  CallFlow flow_;
};

}  // namespace

size_t HashOfElements(const Tensor& tensor) {
  return std::hash<std::string_view>()(tensor.bytes()) | 1;
}

CallFlow FollowCall(const CallReader::Call& call, const OpTable& ops, const FlowSources& sources) {
  return FlowFinder(call, ops, sources).Find();
}

}  // namespace tfreplay
