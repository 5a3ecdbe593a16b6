#include "explain/chance.h"

#include "calls/call_reader.h"
#include "core/op_names.h"
#include "core/switch_names.h"
#include "explain/keras_seeds.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

struct FoundNode {
  const tf::NodeDef* node = nullptr;
  std::string function;
};

using IsWanted = std::function<bool(const tf::NodeDef&)>;

// Searches these nodes, and then the functions that they reach.
FoundNode FindFrom(std::deque<FoundNode> waiting, const Graph& graph, const IsWanted& is_wanted) {
  std::set<const tf::FunctionDef*> seen;
  for (; !waiting.empty() && !is_wanted(*waiting.front().node); waiting.pop_front()) {
    for (const tf::FunctionDef* function : Callees(graph, *waiting.front().node)) {
      if (!seen.insert(function).second) continue;
      for (const tf::NodeDef& node : function->node_def())
        waiting.push_back({&node, function->signature().name()});
    }
  }
  return waiting.empty() ? FoundNode{} : waiting.front();
}

FoundNode FindInCall(const CallReader::Call& call, const IsWanted& is_wanted) {
  const Graph& graph = call.session->model.graph();
  std::deque<FoundNode> own;
  if (call.op) own.push_back({call.op.get()});
  for (int i = 0; call.stretch && i < call.stretch->node_size(); ++i)
    own.push_back({&call.stretch->node(i)});
  for (const auto& node : graph.nodes()) own.push_back({node.get()});
  return FindFrom(std::move(own), graph, is_wanted);
}

// An eager dataset's seeds are feeds, which its effects do not look at.
bool IsSeededByFeeds(const CallReader::Call& call, const Influence& influence) {
  const auto is_zero = [](const Tensor& feed) {
    return feed.dtype() == DType::kInt64 && feed.Values<int64_t>() == std::vector<int64_t>{0};
  };
  return call.op && call.op->op() == influence.op && !call.op->attr().contains("seed2") &&
         influence.op != "NonDeterministicInts" &&
         std::ranges::count_if(call.begin.request.feeds, is_zero) < 2;
}

// Follows each source through the state that it reaches, until a result shows it.
class ChanceFinder {
 public:
  ChanceFinder(Recording& source, const CallRange& calls)
      : calls_(calls),
        reader_(source, TensorValues::kSkip, [this](const Event& event) { NoteOther(event); }) {}

  std::vector<Chance> Find() {
    while (const auto call = reader_.Next()) {
      if (Number(call->begin.id) > calls_.last) break;
      const Request& request = call->begin.request;
      if (request.switches.contains(kDeterminism))
        is_deterministic_ = request.switches.at(kDeterminism);
      if (!call->session || !RunsGraph(request.kind)) continue;
      latest_ = call->begin.id;
      Follow(*call);
    }
    for (const Sources& sources : in_variables_) Show(sources);
    return std::move(shown_);
  }

 private:
  using Sources = std::set<size_t>;

  // TensorFlow then keeps every dataset in order, and runs a stateful map one call at a time.
  [[nodiscard]] bool RequiresDeterminism(const ProcessBegin& process) const {
    const auto set = process.environment.find("TF_DETERMINISTIC_OPS");
    return is_deterministic_.value_or(set != process.environment.end() &&
                                      (set->second == "1" || set->second == "true"));
  }

  size_t Add(Chance chance) {
    const auto [entry, is_new] =
        numbers_.try_emplace({chance.kind, chance.node, chance.function}, all_.size());
    if (is_new) all_.push_back(std::move(chance));
    return entry->second;
  }

  void Show(const Sources& sources) {
    for (const size_t source : sources) {
      if (!calls_.Contains(latest_) || !is_shown_.insert(source).second) continue;
      shown_.emplace_back(all_[source]).first_effect = latest_;
    }
  }

  void NoteOther(const Event& event) {
    const auto note = [&](const OutsideValue& value, const std::string& function) {
      if (value.kind == OutsideKind::kPython)
        in_python_.insert(Add({{value.node, value.op}, Chance::Kind::kPython, function}));
    };
    if (const auto* taken = std::get_if<ValueTaken>(&event)) note(taken->value, "");
    if (const auto* invocation = std::get_if<DatasetInvocation>(&event)) {
      for (const OutsideValue& value : invocation->values) note(value, invocation->name);
    }
  }

  std::optional<Chance> ChanceOf(const CallReader::Call& call, const Influence& influence) {
    using enum Influence::Kind;
    const bool is_stage = influence.op.find("Dataset") != std::string::npos;
    if (influence.kind == kUnseeded ? IsSeededByFeeds(call, influence)
        : influence.kind == kSloppy ? !is_stage || RequiresDeterminism(call.session->process)
                                    : influence.kind != kClock && influence.kind != kUnordered)
      return std::nullopt;
    const FoundNode found = FindInCall(call, [&](const tf::NodeDef& node) {
      return node.name() == influence.name && node.op() == influence.op;
    });
    Chance chance{
        {influence.name, influence.op}, Chance::Kind::kUnseeded, found.function, call.begin.id};
    if (influence.kind == kClock) chance.kind = Chance::Kind::kClock;
    if (influence.kind == kUnordered) chance.kind = Chance::Kind::kRace;
    if (influence.kind != kSloppy) return chance;

    chance.kind = Chance::Kind::kUnorderedDataset;
    const tf::AttrValue* order =
        found.node != nullptr ? FindAttr(*found.node, "deterministic") : nullptr;
    if (found.node == nullptr || influence.op == "OptionsDataset" ||
        (order != nullptr && order->s() == "false"))
      return chance;
    const Graph& graph = call.session->model.graph();
    RoleFinder roles(graph, reader_.ops());
    const FoundNode racer = FindFrom({found}, graph, [&](const tf::NodeDef& node) {
      if (!Callees(graph, node).empty()) return false;
      const Roles own = roles.Of(node);
      return own.random != nullptr || own.changes_handles;
    });
    if (racer.node == nullptr) return chance;
    return Chance{{racer.node->name(), racer.node->op()},
                  Chance::Kind::kParallelMap,
                  racer.function,
                  call.begin.id};
  }

  Sources SourcesOf(const CallReader::Call& call, const Influence& influence) {
    if (influence.is_state()) return in_state_[{call.begin.request.session, influence.name}];
    // Only an eager op's feeds can change the answer.
    const auto [entry, is_new] =
        known_.try_emplace({call.signature, influence.kind, influence.name});
    if (is_new || (call.op && call.op->op() == influence.op)) {
      const std::optional<Chance> chance = ChanceOf(call, influence);
      entry->second = chance ? Sources{Add(*chance)} : Sources{};
    }
    return entry->second;
  }

  // Keras draws every seed from Python's one generator, so only the first seed is tested.
  Sources KerasSeedsOf(const CallReader::Call& call) {
    for (const Tensor& feed : call.begin.request.feeds) {
      const std::optional<uint32_t> seed = call.stretch ? KerasSeedIn(feed) : std::nullopt;
      if (!seed) continue;
      if (!is_python_seeded_) is_python_seeded_ = ComesFromSeededPython(*seed);
      const tf::NodeDef* user = FindInCall(call, [](const tf::NodeDef& node) {
                                  return node.op().starts_with("Stateless") &&
                                         node.op().find("GetKey") == std::string::npos;
                                }).node;
      if (*is_python_seeded_) break;
      const NamedOp op = user != nullptr ? NamedOp{user->name(), user->op()}
                                         : NamedOp{"a random layer", "SeedGenerator"};
      return {Add({op, Chance::Kind::kKerasSeed, "", call.begin.id})};
    }
    return {};
  }

  void Follow(const CallReader::Call& call) {
    const Request& request = call.begin.request;
    const Effects& effects = call.effects;
    std::vector<Sources> each;
    Sources all = std::exchange(in_python_, {});
    Show(all);
    for (const Influence& influence : effects.influences) {
      const Sources& own = each.emplace_back(SourcesOf(call, influence));
      all.insert(own.begin(), own.end());
    }
    const auto behind = [&](const std::vector<int>& influences, Sources sources = {}) {
      for (const int influence : influences)
        sources.insert(each[influence].begin(), each[influence].end());
      return sources;
    };
    for (size_t i = 0; call.end && i < call.end->response.outputs.size(); ++i) {
      const Sources sources =
          i < effects.outputs.size() ? behind(effects.outputs[i].influences) : all;
      const Influence* made =
          call.op ? call.session->model.StateOf(Offset(request.first_output, i)) : nullptr;
      if (made == nullptr) {
        Show(sources);
      } else {
        in_state_[{request.session, made->name}].insert(sources.begin(), sources.end());
      }
    }
    const Sources seeds = KerasSeedsOf(call);
    for (const Effects::Write& write : effects.writes) {
      const Influence& state = effects.influences[write.state];
      if (state.kind == Influence::Kind::kFiles) Show(all);
      Sources& held = in_state_[{request.session, state.name}];
      held = behind(effects.shared_influences,
                    behind(write.influences, write.replaces ? Sources{} : held));
      // An initial weight is computed, and a random layer's state is the seed itself.
      const bool is_given = write.given_feed >= 0 && write.given_feed < std::ssize(request.feeds);
      if (!is_given || KerasSeedIn(request.feeds[write.given_feed]))
        held.insert(seeds.begin(), seeds.end());
      if (state.is_variable() && variables_.insert(&held).second) in_variables_.emplace_back(held);
    }
  }

  CallRange calls_;
  CallReader reader_;
  CallId latest_ = CallId::kNone;
  std::optional<bool> is_deterministic_;  // Once the program has changed it.
  std::optional<bool> is_python_seeded_;
  std::vector<Chance> all_;
  std::map<std::tuple<Chance::Kind, std::string, std::string>, size_t> numbers_;
  std::map<std::tuple<const Signature*, Influence::Kind, std::string>, Sources> known_;
  std::map<std::pair<CallId, std::string>, Sources> in_state_;
  std::set<const Sources*> variables_;
  std::vector<std::reference_wrapper<const Sources>> in_variables_;
  Sources in_python_;
  std::set<size_t> is_shown_;
  std::vector<Chance> shown_;
};

}  // namespace

std::vector<Chance> FindChances(Recording& source, const CallRange& calls) {
  return ChanceFinder(source, calls).Find();
}

}  // namespace tfreplay
