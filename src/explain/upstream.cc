#include "explain/upstream.h"

#include <deque>
#include <set>

#include "calls/call_reader.h"

namespace tfreplay {
namespace {

struct StateUse {
  UpstreamCall call;
  CallId session = CallId::kNone;
  std::vector<std::string> used;
  std::vector<std::string> filled;
};

bool HoldsValues(const Influence& state) {
  return state.is_state() && !state.is_variable() && state.kind != Influence::Kind::kRandomCounter;
}

StateUse StateUseOf(const CallReader::Call& call) {
  const Request& request = call.begin.request;
  const bool is_one_op = call.op &&
                         call.session->model.graph().FindFunction(call.op->op()) == nullptr &&
                         !call.op->op().ends_with("PartitionedCall");
  StateUse use{{call.begin.id, !is_one_op && !call.stretch}, request.session};
  for (const Influence& state : call.effects.influences) {
    if (HoldsValues(state)) use.used.push_back(state.name);
  }
  for (const Effects::Write& write : call.effects.writes) {
    const Influence& state = call.effects.influences[write.state];
    // Taking an element writes to an iterator too, but puts nothing in.
    if (HoldsValues(state) &&
        (state.kind != Influence::Kind::kIterator || call.effects.builds_pipeline))
      use.filled.push_back(state.name);
  }
  for (int i = 0; i < request.output_count; ++i) {
    const Influence* made = call.session->model.StateOf(Offset(request.first_output, i));
    if (made != nullptr && HoldsValues(*made)) use.filled.push_back(made->name);
  }
  return use;
}

}  // namespace

std::vector<UpstreamCall> UpstreamOf(Recording& source, CallId call) {
  std::deque<StateUse> earlier;
  StateUse last;
  CallReader reader(source, TensorValues::kSkip);
  while (last.call.id != call) {
    const std::optional<CallReader::Call> next = reader.Next();
    if (!next) return {};
    if (!next->session || !RunsGraph(next->begin.request.kind)) continue;
    if (!last.filled.empty()) earlier.push_front(std::move(last));
    last = StateUseOf(*next);
  }
  std::set<std::string> wanted(last.used.begin(), last.used.end());
  std::vector<UpstreamCall> upstream;
  for (const StateUse& use : earlier) {
    if (use.session != last.session ||
        std::ranges::none_of(use.filled,
                             [&](const std::string& name) { return wanted.contains(name); }))
      continue;
    upstream.push_back(use.call);
    wanted.insert(use.used.begin(), use.used.end());
  }
  return upstream;
}

std::vector<CallId> UpstreamGraphsOf(Recording& source, CallId call) {
  constexpr size_t kMostCalls = 12;  // Each costs a replay up to it.
  std::vector<CallId> calls;
  for (const auto& [id, runs_graph] : UpstreamOf(source, call)) {
    if (runs_graph && calls.size() < kMostCalls) calls.push_back(id);
  }
  return calls;
}

}  // namespace tfreplay
