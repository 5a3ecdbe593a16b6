#include "replay/variables.h"

#include <fmt/core.h>

#include "graph/new_nodes.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

constexpr Seconds kLimit{300};

Request EagerOp(const Variable& variable, const std::string& op) {
  return OpOnHandle(op, {{"dtype", variable.state.dtype}}, variable.handle);
}

Tensor OnlyOutput(const Response& response) {
  return response.status.ok() && response.outputs.size() == 1 ? response.outputs[0] : Tensor();
}

}  // namespace

std::string Variable::label() const {
  return !state.label.empty() ? state.label
                              : fmt::format("variable {}", static_cast<uint64_t>(handle));
}

std::optional<Variable> VariableInSnapshot(const RunningCall& call, size_t output) {
  if (call.snapshot == 0 || !call.recorded || call.plan.RoleOf(output) != OutputRole::kVariable ||
      output >= call.recorded->response.outputs.size())
    return std::nullopt;
  const std::optional<size_t> influence = call.plan.InfluenceBehind(output);
  if (!influence || !call.plan.effects().influences[*influence].is_variable()) return std::nullopt;
  return Variable{.state = call.plan.effects().influences[*influence],
                  .influence = *influence,
                  .handle = call.snapshot_handle,
                  .value = call.recorded->response.outputs[output]};
}

void Variables::Note(const RunningCall& call, const Request& request) {
  if (!call.session || !RunsGraph(call.kind)) return;
  std::map<std::string, HandleId> handles;
  for (const HandleId handle : request.feed_handles) {
    if (const Influence* state = call.session->model().StateOf(handle))
      handles[state->name] = handle;
  }
  const Effects& effects = call.plan.effects();
  std::map<std::string, Variable> by_name;
  for (size_t i = 0; i < effects.influences.size(); ++i) {
    const Influence& state = effects.influences[i];
    if (state.is_variable() && !IsHandle(state.dtype))
      by_name.try_emplace(state.name, Variable{state, i, handles[state.name]});
  }
  for (const Effects::Write& write : effects.writes) {
    const auto found = by_name.find(effects.influences[write.state].name);
    if (found == by_name.end() || !effects.influences[write.state].is_variable()) continue;
    found->second.is_written = true;
    found->second.is_replaced = !write.builds_on_itself();
  }
  const auto& latest = sessions_[call.session_id].latest;
  std::vector<Variable>& used = used_[call.ticket];
  for (auto& [name, variable] : by_name) {
    if (const auto known = latest.find(name); known != latest.end())
      variable.value = known->second.value;
    used.push_back(std::move(variable));
  }
  std::ranges::sort(used, {}, &Variable::influence);
}

std::vector<Variable> Variables::Used(const RunningCall& call) const {
  const auto found = used_.find(call.ticket);
  return found != used_.end() ? found->second : std::vector<Variable>{};
}

std::vector<Variable> Variables::TakeUsed(const RunningCall& call) {
  auto entry = used_.extract(call.ticket);
  return entry ? std::move(entry.mapped()) : std::vector<Variable>{};
}

std::vector<Variable> Variables::ReadWritten(const RunningCall& call) {
  std::vector<Variable> written;
  if (const auto used = used_.find(call.ticket); used != used_.end())
    std::ranges::copy_if(used->second, std::back_inserter(written), &Variable::is_written);
  return Read(call, std::move(written));
}

std::vector<Variable> Variables::Read(const RunningCall& call, std::vector<Variable> variables) {
  if (variables.empty()) return variables;
  if (RunsEagerly(call.kind)) {
    std::vector<Request> reads;
    for (const Variable& variable : variables)
      reads.emplace_back(EagerOp(variable, "ReadVariableOp")).output_count = 1;
    for (size_t i = 0; const Response& response : Run(call, std::move(reads)))
      variables[i++].value = OnlyOutput(response);
  } else {
    ReadFromSession(call, variables);
  }
  Remember(call, variables);
  return variables;
}

std::optional<Finding> Variables::ObstacleTo(const RunningCall& call) {
  if (const auto death = call.process->runtime->death())
    return MakeFinding(
        death->hung ? FindingCode::kTimedOut : FindingCode::kCrashed,
        "TensorFlow stopped while the call's variables were read: " + death->description);
  const Status& extension = sessions_[call.session_id].extension;
  if (extension.ok()) return std::nullopt;
  return MakeFinding(
      FindingCode::kVariablesUnreadable,
      "its variables cannot be read, because the Session does not accept new nodes: " +
          extension.ToString(),
      "use `tfreplay replay`");
}

void Variables::ReadFromSession(const RunningCall& call, std::vector<Variable>& variables) {
  Request all{.kind = CallKind::kRun};
  for (const std::string& name : AddNodes(call, variables))
    all.fetch_names.push_back(name + "/read:0");
  if (const Response read = Run(call, {all}).front(); read.outputs.size() == variables.size()) {
    for (size_t i = 0; i < variables.size(); ++i) variables[i].value = read.outputs[i];
    return;
  }
  // One uninitialised variable fails the whole run, so each is now read on its own.
  std::vector<Request> each;
  each.reserve(all.fetch_names.size());
  for (const std::string& name : all.fetch_names)
    each.push_back({.kind = CallKind::kRun, .fetch_names = {name}});
  for (size_t i = 0; const Response& response : Run(call, std::move(each)))
    variables[i++].value = OnlyOutput(response);
}

Status Variables::Write(const RunningCall& call, const std::vector<Variable>& variables) {
  if (variables.empty()) return {};
  std::vector<Request> writes;
  if (RunsEagerly(call.kind)) {
    for (const Variable& variable : variables) {
      Request& write = writes.emplace_back(EagerOp(variable, "AssignVariableOp"));
      write.feeds.push_back(variable.value);
      write.feed_handles.push_back(HandleId::kNone);
    }
  } else {
    Request& write = writes.emplace_back(Request{.kind = CallKind::kRun});
    for (size_t i = 0; const std::string& name : AddNodes(call, variables)) {
      write.feed_names.push_back(name + "/value:0");
      write.feeds.push_back(variables[i++].value);
      write.targets.push_back(name + "/write");
    }
  }
  for (const Response& response : Run(call, std::move(writes))) {
    if (!response.status.ok()) return response.status;
  }
  Remember(call, variables);
  return {};
}

void Variables::Remember(const RunningCall& call, const std::vector<Variable>& variables) {
  Session& session = sessions_[call.session_id];
  session.session = call.session;
  for (const Variable& variable : variables) session.latest[variable.state.name] = variable;
  // A program may make variables and sessions without end.
  if (session.latest.size() <= 2 * session.size_when_swept) return;
  std::erase_if(session.latest, [&](const auto& entry) {
    const HandleId handle = entry.second.handle;
    return handle != HandleId::kNone && call.session->model().StateOf(handle) == nullptr;
  });
  session.size_when_swept = session.latest.size();
  std::erase_if(sessions_, [](const auto& entry) { return entry.second.session.expired(); });
}

std::vector<std::string> Variables::AddNodes(const RunningCall& call,
                                             const std::vector<Variable>& variables) {
  Session& session = sessions_[call.session_id];
  tf::GraphDef added;
  std::vector<std::string> names;
  for (const Variable& variable : variables) {
    const Influence& state = variable.state;
    const auto [entry, is_new] = session.added_nodes.try_emplace(
        state.name, fmt::format("tfreplay_variable_{}", session.added_nodes.size()));
    const std::string& name = names.emplace_back(entry->second);
    if (!is_new) continue;
    const VariableNode node{state.label, state.dtype, state.op == "VarHandleOp"};
    AddRead(added, name + "/read", node);
    AddNode(added, name + "/value", "Placeholder", {{"dtype", state.dtype}});
    AddAssignment(added, name + "/write", node, name + "/value");
  }
  if (added.node_size() == 0) return names;
  *added.mutable_versions() = call.session->model().graph().versions();
  const Status status =
      Run(call, {{.kind = CallKind::kExtend, .graph = added.SerializeAsString()}}).front().status;
  if (!status.ok()) session.extension = status;
  return names;
}

std::vector<Response> Variables::Run(const RunningCall& call, std::vector<Request> requests) {
  Runtime& runtime = *call.process->runtime;
  const uint64_t first = next_ticket_;
  for (Request& request : requests) {
    request.session = call.session_id;
    runtime.Send(RuntimeCall{CallId{next_ticket_++}, true, std::move(request)}, kLimit);
  }
  std::vector<Response> responses;
  for (uint64_t ticket = first; ticket < next_ticket_; ++ticket) {
    auto reply = runtime.Await(CallId{ticket}, kLimit);
    if (!reply && !runtime.death()) runtime.KillAsHung();
    responses.push_back(reply ? std::move(reply->response)
                              : Response{{Code::kUnavailable, "TensorFlow has stopped"}});
  }
  return responses;
}

}  // namespace tfreplay
