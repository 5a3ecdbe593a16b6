#include "replay/cut.h"

#include <algorithm>
#include <map>
#include <set>

#include "calls/call_range.h"
#include "calls/whole_calls.h"
#include "graph/effects.h"
#include "graph/op_roles.h"

namespace tfreplay {
namespace {

// Tells the calls that leave no trace from those that may.
class TraceFinder {
 public:
  void AddOps(const std::string& op_list) { ops_.Add(op_list); }

  bool MayLeaveTrace(const CallBegin& call) {
    const Request& request = call.request;
    const Signature& signature = signatures_.Of(call);
    Session& session = sessions_.try_emplace(request.session, ops_).first->second;
    if (tf::GraphDef part; !request.graph.empty() && part.ParseFromString(request.graph)) {
      session.knows_all_ops &= std::ranges::all_of(
          part.node(), [&](const auto& node) { return ops_.Find(node.op()) != nullptr; });
      session.graph.Add(std::move(part));
      session.verdicts.clear();
    }
    if ((request.kind != CallKind::kRun && request.kind != CallKind::kRunCallable) ||
        !session.knows_all_ops)
      return true;
    const auto [entry, is_new] = session.verdicts.try_emplace(&signature);
    if (is_new) {
      const Effects effects = FindEffects(session.roles, signature);
      entry->second = !effects.writes.empty() || effects.yields_handles;
    }
    return entry->second;
  }

 private:
  struct Session {
    explicit Session(const OpTable& ops) : roles(graph, ops) {}

    Graph graph;
    RoleFinder roles;
    bool knows_all_ops = true;
    std::map<const Signature*, bool> verdicts;
  };

  OpTable ops_;
  Signatures signatures_;
  std::map<CallId, Session> sessions_;
};

}  // namespace

Copied CopyCalls(Recording& source, const CallRange& range, EventSink& sink) {
  source.Rewind(TensorValues::kRead);
  TraceFinder traces;
  std::set<CallId> open;
  Copied copied;
  uint64_t last_call = 0;
  bool has_end = false;
  while (const auto event = source.Next()) {
    bool keep = true;
    if (const auto* begin = std::get_if<CallBegin>(&*event)) {
      last_call = Number(begin->id);
      const bool is_needed = last_call < range.first && traces.MayLeaveTrace(*begin);
      // A later call that overlaps a kept one may be what unblocks it.
      keep = is_needed || range.Contains(begin->id) ||
             (last_call >= range.first && !open.empty() && Number(*open.begin()) <= range.last);
      if (keep) {
        open.insert(begin->id);
        ++(range.Contains(begin->id) ? copied.calls : copied.other_calls);
      }
    } else if (const auto* end = std::get_if<CallEnd>(&*event)) {
      keep = open.erase(end->id) > 0;
    } else if (const auto* ops = std::get_if<OpDefinitions>(&*event);
               ops != nullptr && range.first > 1) {
      traces.AddOps(ops->op_list);
    }
    if (const auto loss = DescribeLoss(*event)) copied.losses.insert(*loss);
    has_end = std::holds_alternative<ProgramEnd>(*event);
    if (keep) sink.Write(*event);
  }
  CheckRange(range, last_call);
  if (!has_end) sink.Write(ProgramEnd{});
  sink.Flush();
  return copied;
}

}  // namespace tfreplay
