#include "replay/collective_stream.h"

#include <fmt/core.h>

#include "graph/new_nodes.h"
#include "proto/config.pb.h"
#include "replay/collective_groups.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

// Builds the graph and the Run for one run of a collective.
class ExchangeBuilder {
 public:
  explicit ExchangeBuilder(const OpTable& ops) : ops_(ops) {}

  // The members must come in the order of their ranks.
  void Add(CollectiveMember member) {
    const std::string scope = fmt::format("rank_{}/", run.fetch_names.size());
    tf::NodeDef node = std::move(member.node);
    node.set_name(scope + node.op());
    node.set_device(fmt::format("/device:CPU:{}", run.fetch_names.size()));
    node.clear_input();
    FitAttrs(node);
    const tf::OpDef* op = ops_.Find(node.op());
    for (int i = 0; i < std::min<int>(op->input_arg_size(), std::ssize(member.value.inputs)); ++i) {
      const std::string& name = op->input_arg(i).name();
      if (name == "ordering_token") break;
      AddInput(scope + name, name, std::move(member.value.inputs[i]), node);
    }
    run.fetch_names.push_back(node.name() + ":0");
    response.outputs.push_back(std::move(member.value.outputs.front()));
    *graph.add_node() = std::move(node);
  }

  tf::GraphDef graph;
  Request run{.kind = CallKind::kRun};
  Response response;

 private:
  // Each graph has one collective, so the keys and the order do not matter. A CPU has only a ring.
  static void FitAttrs(tf::NodeDef& node) {
    auto& attrs = *node.mutable_attr();
    for (auto attr = attrs.begin(); attr != attrs.end();)
      attr = attr->first.starts_with('_') ? attrs.erase(attr) : std::next(attr);
    for (const char* name :
         {"communication_hint", "timeout_seconds", "wait_for", "Nordering_token"})
      attrs.erase(name);
    for (const char* name : {"group_key", "instance_key"}) {
      if (attrs.count(name) > 0) attrs[name].set_i(1);
    }
  }

  void AddInput(const std::string& node, const std::string& argument, Tensor value,
                tf::NodeDef& user) {
    const bool is_data = argument == "input";
    tf::NodeDef& source =
        AddNode(graph, node, is_data ? "Placeholder" : "Const", {{"dtype", value.dtype()}});
    source.set_device(user.device());
    user.add_input(node);
    if (!is_data) {
      return FillProto(
          argument.ends_with("_key") ? Tensor::FromValues<int32_t>(DType::kInt32, {}, {1}) : value,
          *(*source.mutable_attr())["value"].mutable_tensor());
    }
    // TensorFlow keeps the first shape that an instance has, so each shape gets its own graph.
    tf::TensorShapeProto& shape = *(*source.mutable_attr())["shape"].mutable_shape();
    for (const int64_t size : value.shape()) shape.add_dim()->set_size(size);
    run.feed_names.push_back(node + ":0");
    run.feeds.push_back(std::move(value));
  }

  const OpTable& ops_;
};

// Protobuf writes a map in no fixed order.
std::string KeyOfGraph(const tf::GraphDef& graph) {
  std::string key;
  for (const tf::NodeDef& node : graph.node()) {
    std::map<std::string, std::string> attrs;
    for (const auto& [name, value] : node.attr()) attrs[name] = value.SerializeAsString();
    key += node.name();
    for (const auto& [name, value] : attrs) key += name + value;
  }
  return key;
}

class CollectiveStream final : public Recording {
 public:
  explicit CollectiveStream(std::vector<Recording*> sources,
                            std::vector<std::unique_ptr<Recording>> owned = {})
      : sources_(std::move(sources)), owned_(std::move(owned)) {}

  [[nodiscard]] SourceKind kind() const override { return SourceKind::kRecording; }

  [[nodiscard]] std::unique_ptr<Recording> Reopen() const override {
    std::vector<std::unique_ptr<Recording>> copies;
    std::vector<Recording*> pointers;
    for (const Recording* source : sources_) {
      pointers.push_back(copies.emplace_back(source->Reopen()).get());
      if (pointers.back() == nullptr) return nullptr;
    }
    return std::make_unique<CollectiveStream>(std::move(pointers), std::move(copies));
  }

  // Members are matched by their values, so those are always read.
  void Rewind(TensorValues /*values*/) override { state_.reset(); }

  std::optional<Event> Next() override {
    if (!state_) state_.emplace(State{CollectiveGroups(sources_)});
    if (state_->events.empty() && !state_->has_ended) ReadExchange();
    if (state_->events.empty()) return std::nullopt;
    Event event = std::move(state_->events.front());
    state_->events.pop_front();
    return event;
  }

 private:
  static constexpr ProcessId kProcess{1};

  struct State {
    CollectiveGroups groups;
    std::deque<Event> events;
    std::map<std::string, CallId> sessions;  // By graph.
    uint64_t calls = 0;
    bool has_ended = false;
  };

  CallId Add(Request request, Response response = {}) {
    const CallId id{++state_->calls};
    state_->events.emplace_back(CallBegin{id, kProcess, 0, 0, std::move(request)});
    state_->events.emplace_back(CallEnd{id, 0, std::move(response)});
    return id;
  }

  CallId SessionFor(const tf::GraphDef& graph, size_t devices) {
    constexpr size_t kMostSessions = 256;
    const std::string key = KeyOfGraph(graph);
    if (state_->sessions.contains(key)) return state_->sessions.at(key);
    if (state_->sessions.size() == kMostSessions) {
      state_->events.emplace_back(SessionDeleted{kProcess, state_->sessions.begin()->second});
      state_->sessions.erase(state_->sessions.begin());
    }
    tf::ConfigProto config;
    (*config.mutable_device_count())["CPU"] = static_cast<int32_t>(devices);
    (*config.mutable_device_count())["GPU"] = 0;
    const CallId session =
        Add({.kind = CallKind::kNewSession, .config = config.SerializeAsString()});
    Add({.kind = CallKind::kCreate, .session = session, .graph = graph.SerializeAsString()});
    return state_->sessions[key] = session;
  }

  void ReadExchange() {
    CollectiveRun members = state_->groups.Next();
    state_->has_ended = members.empty();
    if (members.empty()) return void(state_->events.emplace_back(ProgramEnd{}));
    if (state_->calls == 0) {
      const ProcessBegin& recorded = state_->groups.process();
      state_->events.emplace_back(ProcessBegin{.process = kProcess,
                                               .working_directory = "/",
                                               .tensorflow_version = recorded.tensorflow_version,
                                               .environment = recorded.environment});
    }
    ExchangeBuilder exchange(state_->groups.ops());
    for (CollectiveMember& member : members) exchange.Add(std::move(member));
    exchange.run.session = SessionFor(exchange.graph, members.size());
    Add(std::move(exchange.run), std::move(exchange.response));
  }

  std::vector<Recording*> sources_;
  std::vector<std::unique_ptr<Recording>> owned_;
  std::optional<State> state_;
};

}  // namespace

std::unique_ptr<Recording> CollectivesOf(std::vector<Recording*> sources) {
  return std::make_unique<CollectiveStream>(std::move(sources));
}

}  // namespace tfreplay
