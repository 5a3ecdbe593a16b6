#include "calls/call_reader.h"

#include "core/proto_fields.h"
#include "core/switch_names.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

void ShareKeptTensors(Request& request, CallReader::Session& session) {
  if (request.Keeps(0) && !request.feeds.empty())
    session.kept[request.first_output] = request.feeds.front();
  for (size_t i = 0; i < request.feeds.size(); ++i) {
    if (const auto kept = session.kept.find(request.FeedHandle(i)); kept != session.kept.end())
      request.feeds[i] = kept->second;
  }
}

}  // namespace

FlatGraph CallReader::Call::Flat(const OpTable& ops, CompiledCalls compiled) const {
  const Request& request = begin.request;
  const Graph& graph = session->model.graph();
  if (stretch) return Flatten(graph, ops, *stretch, *signature);
  return op ? Flatten(graph, ops, *op, request.feeds.size(), request.output_count, compiled)
            : Flatten(graph, ops, *signature, compiled);
}

std::string CallReader::Call::config() const {
  const tf::AttrValue* own = op ? FindAttr(*op, "config_proto") : nullptr;
  return own != nullptr && !own->s().empty() ? own->s() : session->config;
}

CallReader::CallReader(Recording& source, TensorValues values,
                       std::function<void(const Event&)> visit_other)
    : source_(source), visit_other_(std::move(visit_other)) {
  source.Rewind(values);
}

std::optional<CallReader::Call> CallReader::Next() {
  while (std::optional<Event> event = source_.Next()) {
    if (auto* begin = std::get_if<CallBegin>(&*event)) {
      Begin(std::move(*begin));
    } else if (auto* end = std::get_if<CallEnd>(&*event)) {
      auto entry = open_.extract(end->id);
      if (!entry) continue;
      entry.mapped().end = std::move(*end);
      Learn(entry.mapped());
      return std::move(entry.mapped());
    } else {
      Note(*event);
    }
  }
  if (open_.empty()) return std::nullopt;
  return std::move(open_.extract(open_.begin()).mapped());
}

void CallReader::Note(const Event& event) {
  if (const auto* ops = std::get_if<OpDefinitions>(&event)) ops_.Add(ops->op_list);
  if (const auto* process = std::get_if<ProcessBegin>(&event))
    processes_[process->process] = *process;
  if (const auto* deleted = std::get_if<SessionDeleted>(&event)) sessions_.erase(deleted->session);
  if (const auto* released = std::get_if<HandlesReleased>(&event);
      released != nullptr && sessions_.contains(released->session)) {
    for (const HandleId handle : released->handles) {
      sessions_[released->session]->model.Release(handle);
      sessions_[released->session]->kept.erase(handle);
    }
  }
  if (visit_other_) visit_other_(event);
}

void CallReader::Begin(CallBegin begin) {
  Call& call = open_[begin.id] = {};
  call.signature = &signatures_.Of(begin);
  call.begin = std::move(begin);
  const Request& request = call.begin.request;
  if (MakesSession(request.kind)) {
    const auto& made = sessions_[call.begin.id] = std::make_shared<Session>(ops_);
    made->process = processes_[call.begin.process];
    made->config = request.config;
  }
  const auto session = sessions_.find(MakesSession(request.kind) ? call.begin.id : request.session);
  if (session == sessions_.end()) return;
  call.session = session->second;
  const auto tf32 = request.switches.find(kTf32);
  call.uses_tf32 = tf32 != request.switches.end() ? tf32->second : call.session->uses_tf32;
  if (request.kind == CallKind::kConfigure) call.session->uses_tf32 = call.uses_tf32;
  SessionModel& model = call.session->model;
  if (RunsEagerly(request.kind)) {
    SessionModel::EagerCall eager = model.Describe(request);
    if (request.kind == CallKind::kExecute) call.op = std::make_shared<tf::NodeDef>(OpOf(request));
    if (!call.op) call.stretch = std::make_shared<tf::GraphDef>(OpsOf(request));
    ShareKeptTensors(call.begin.request, *call.session);
    call.effects = std::move(eager.effects);
    call.maker = std::move(eager.maker);
  } else if (RunsGraph(request.kind)) {
    const auto [entry, is_new] = effects_.try_emplace({request.session, call.signature});
    if (is_new || !entry->second.is_settled) entry->second = model.EffectsOf(*call.signature);
    call.effects = entry->second;
  }
}

void CallReader::Learn(const Call& call) {
  if (!call.session || !call.end || call.failed()) return;
  const Request& request = call.begin.request;
  call.session->has_gpu |= std::ranges::count(call.end->response.devices, "GPU", &Device::type) > 0;
  SessionModel& model = call.session->model;
  if (RunsEagerly(request.kind)) {
    model.AddOutputs(call.maker, call.end->response.outputs);
  } else if (request.kind == CallKind::kRemoveFunction) {
    for (const std::string& name : request.targets) model.RemoveFunction(name);
  } else if (tf::GraphDef part; !request.graph.empty() && part.ParseFromString(request.graph)) {
    constexpr int kDebugInfoField = 5;
    call.session->debug_infos.emplace_back(BytesField(request.graph, kDebugInfoField));
    model.AddGraph(std::move(part), Graph::LargeConstants::kKeep);
  }
}

}  // namespace tfreplay
