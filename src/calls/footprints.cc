#include "calls/footprints.h"

#include <algorithm>

#include "proto/graph.pb.h"

namespace tfreplay {

void FootprintFinder::Note(const Event& event) {
  if (const auto* ops = std::get_if<OpDefinitions>(&event)) ops_.Add(ops->op_list);
  if (const auto* process = std::get_if<ProcessBegin>(&event))
    captures_[process->process] = process->captures;
  if (const auto* deleted = std::get_if<SessionDeleted>(&event)) sessions_.erase(deleted->session);
}

SessionModel* FootprintFinder::ModelOf(CallId session) {
  const auto found = sessions_.find(session);
  return found != sessions_.end() ? &found->second.model : nullptr;
}

Footprint FootprintFinder::Of(const CallBegin& call) {
  const Request& request = call.request;
  const Signature& signature = signatures_.Of(call);
  if (MakesSession(request.kind)) {
    Session& made = sessions_.try_emplace(call.id, ops_).first->second;
    made.captures = captures_[call.process];
    made.is_readable = made.captures.values && request.target.empty();
  }
  const auto found = sessions_.find(request.session);
  if (found == sessions_.end()) return {};
  Session& session = found->second;
  if (RunsEagerly(request.kind)) return OfEagerCall(session, request);
  Learn(session, request);
  // Clearing caches only restarts random counters, but some programs do it at every step.
  if (request.kind == CallKind::kClearCaches && session.captures.draws)
    return {Footprint::Kind::kStreams};
  if ((request.kind != CallKind::kRun && request.kind != CallKind::kRunCallable) ||
      !session.knows_all_ops)
    return {};
  const auto [entry, is_new] = session.footprints.try_emplace(&signature);
  if (is_new) entry->second = Classify(session, session.model.EffectsOf(signature), request.kind);
  return entry->second;
}

void FootprintFinder::Learn(Session& session, const Request& request) {
  if (request.kind == CallKind::kRemoveFunction) {
    for (const std::string& name : request.targets) session.model.RemoveFunction(name);
  }
  tf::GraphDef part;
  if (request.graph.empty() || !part.ParseFromString(request.graph)) return;
  session.knows_all_ops &= std::ranges::all_of(
      part.node(), [&](const auto& node) { return ops_.Find(node.op()) != nullptr; });
  session.model.AddGraph(std::move(part));
  session.footprints.clear();
}

Footprint FootprintFinder::OfEagerCall(Session& session, const Request& request) {
  SessionModel::EagerCall call = session.model.Describe(request);
  Footprint footprint = Classify(session, call.effects, request.kind);
  footprint.lacks_input = std::ranges::any_of(request.feed_handles, [&](HandleId handle) {
    return handle != HandleId::kNone && session.model.StateOf(handle) == nullptr;
  });
  // Resources and datasets are used long after. Other variants go from one call to the next.
  const tf::FunctionDef* function = session.model.graph().FindFunction(call.maker.op);
  if (const tf::OpDef* op =
          function != nullptr ? &function->signature() : ops_.Find(call.maker.op)) {
    const auto makes = [&](tf::DataType type) {
      return std::ranges::count(op->output_arg(), type, &tf::OpDef::ArgDef::type) > 0;
    };
    if (makes(tf::DT_RESOURCE) || (makes(tf::DT_VARIANT) && call.effects.builds_pipeline))
      footprint.kind = Footprint::Kind::kLasting;
  }
  if (request.kept_outputs > 0) footprint.kind = Footprint::Kind::kLasting;
  footprint.maker = std::move(call.maker);
  return footprint;
}

Footprint FootprintFinder::Classify(const Session& session, const Effects& effects, CallKind kind) {
  using State = Influence::Kind;
  using enum Footprint::Kind;
  Footprint footprint{effects.yields_handles ? kLasting : kNone};
  for (const Effects::Write& write : effects.writes) {
    const Influence& state = effects.influences[write.state];
    Footprint::Kind own = kLasting;
    footprint.writes_tables |= state.kind == State::kMutableTable;
    if (state.is_variable() || (state.kind == State::kMutableTable && kind == CallKind::kExecute)) {
      footprint.variables.push_back(state.name);
      own = kVariables;
    } else if (state.kind == State::kIterator || state.kind == State::kQueue ||
               (state.kind == State::kRandomCounter && session.captures.draws)) {
      own = kStreams;
    } else if (state.kind == State::kFiles && session.captures.files) {
      footprint.writes_files = true;
      own = kNone;  // Whatever a later call reads is bundled.
    }
    footprint.kind = std::max(footprint.kind, session.is_readable ? own : kLasting);
  }
  return footprint;
}

}  // namespace tfreplay
