#include "hook/session_variables.h"

#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "abi/tensor_array.h"
#include "core/op_names.h"
#include "core/proto_fields.h"
#include "hook/connection.h"
#include "hook/host.h"
#include "hook/per_process.h"
#include "hook/snapshots.h"

namespace tfreplay::hook {
namespace {

struct Variable {
  std::string fetch;            // Empty if no node reads it.
  uint64_t first_assigned = 0;  // NextSequence() during the first call that assigns it, or 0.
};

struct Followed {
  std::map<std::string, Variable, std::less<>> variables;
  bool updates = false;  // A session that only loads its variables is not read again.
  bool needs_last_check = false;
  CheckSchedule schedule;
  SnapshotRequests requests;
};

struct Sessions {
  std::mutex mutex;
  std::map<const void*, Followed> followed;
  // Keeps a session from being deleted while the snapshot at exit reads it.
  std::recursive_mutex ending;
};

thread_local bool reading = false;

// Calls `action` under the lock, if the session is followed.
template <typename Action>
void With(const void* session, const Action& action) {
  Sessions& sessions = PerProcess<Sessions>();
  const std::lock_guard lock(sessions.mutex);
  if (const auto found = sessions.followed.find(session); found != sessions.followed.end())
    action(found->second);
}

enum class Which { kAssigned, kAll };

std::vector<std::string> Fetches(const void* session, Which which) {
  std::vector<std::string> fetches;
  With(session, [&](const Followed& followed) {
    for (const auto& [name, variable] : followed.variables) {
      if (!variable.fetch.empty() && (which == Which::kAll || variable.first_assigned != 0))
        fetches.push_back(variable.fetch);
    }
  });
  return fetches;
}

Code Fetch(const void* session, const std::vector<std::string>& fetches, SnapshotSender& sender) {
  constexpr uint32_t kTimeoutField = 2;
  constexpr uint64_t kTimeoutMs = 10'000;
  if (fetches.empty()) return Code::kOk;
  const Host& host = *FindHost();
  std::string options;
  AppendIntegerField(options, kTimeoutField, kTimeoutMs);
  const abi::TfBuffer buffer{options.data(), options.size()};
  abi::TfSession box{const_cast<void*>(session)};
  abi::TensorArray outputs(host.api, host.layout, fetches.size());
  auto names = abi::CStrings(fetches);
  const auto status = NewStatus(host.api);
  reading = true;
  host.api.run(&box, &buffer, nullptr, nullptr, 0, names.data(), outputs.data(), outputs.size(),
               nullptr, 0, nullptr, status.get());
  reading = false;
  if (const int code = host.api.get_code(status.get()); code != 0) return static_cast<Code>(code);
  for (size_t i = 0; Tensor & value : outputs.Release())
    sender.Add({.name = fetches[i++], .values = {std::move(value)}});
  return Code::kOk;
}

// If one variable has no value, because its assignment failed or never ran, the whole Run fails.
// This then bisects the list to read the others. The number of splits is limited, since TensorFlow
// builds an executor for each new list. Returns the reason if it had to give up.
std::optional<std::string> FetchAssigned(const void* session, SnapshotSender& sender) {
  constexpr int kMostSplits = 24;
  const std::vector<std::string> fetches = Fetches(session, Which::kAssigned);
  std::vector<std::span<const std::string>> parts{fetches};
  int splits = 0;
  while (!parts.empty()) {
    const auto part = parts.back();
    parts.pop_back();
    const Code code = Fetch(session, {part.begin(), part.end()}, sender);
    if (code == Code::kOk) continue;
    if (code != Code::kFailedPrecondition && code != Code::kNotFound) {
      return "a session's variables could not be read at its end (" + std::string(CodeName(code)) +
             "); to skip comparing them, record with --variables-every 0";
    }
    if (part.size() == 1 || ++splits > kMostSplits) continue;
    parts.push_back(part.subspan(part.size() / 2));
    parts.push_back(part.first(part.size() / 2));
  }
  if (splits <= kMostSplits) return std::nullopt;
  return "a session ended with so many variables without a value that the others could not all be "
         "read; initialise them, and record again";
}

// Takes a snapshot to compare. Returns the reason if it is incomplete.
std::optional<std::string> Check(const void* session) {
  SnapshotSender sender(session, Snapshot::Use::kCompare);
  auto shortfall = FetchAssigned(session, sender);
  if (sender.Finish()) {
    With(session, [&](Followed& followed) {
      followed.schedule.Checked(sender.bytes());
      followed.needs_last_check = shortfall.has_value();
    });
  }
  return shortfall;
}

void CheckForLastTime(const void* session) {
  const std::lock_guard ending(PerProcess<Sessions>().ending);
  bool is_due = false;
  With(session,
       [&](const Followed& followed) { is_due = followed.updates && followed.needs_last_check; });
  if (!is_due || !ChecksVariables() || AnyCallIsOpen()) return;
  if (const auto shortfall = Check(session)) ReportMissed(shortfall->c_str());
}

std::vector<const void*> FollowedSessions() {
  Sessions& sessions = PerProcess<Sessions>();
  const std::lock_guard lock(sessions.mutex);
  std::vector<const void*> open;
  open.reserve(sessions.followed.size());
  for (const auto& [session, followed] : sessions.followed) open.push_back(session);
  return open;
}

}  // namespace

void FollowSession(const void* session) {
  Sessions& sessions = PerProcess<Sessions>();
  const std::lock_guard lock(sessions.mutex);
  sessions.followed[session] = {};
}

void NoteGraph(const void* session, std::string_view graph) {
  With(session, [&](Followed& followed) {
    for (const std::string_view bytes : RepeatedField(graph, abi::field::kGraphNode)) {
      const auto node = abi::NodeView::Of(bytes);
      const std::string name(node.name);
      if (IsOneOf(node.op, {"Variable"})) followed.variables[name].fetch = name + ":0";
      if (node.op == "VarHandleOp") followed.variables[name];
      if (node.op != "ReadVariableOp" || node.inputs.size() != 1) continue;
      const auto read = followed.variables.find(node.inputs.front());
      if (read != followed.variables.end() && read->second.fetch.empty())
        read->second.fetch = name + ":0";
    }
  });
}

void NoteKernel(const void* session, const abi::NodeView& node) {
  const bool assigns = IsOneOf(node.op, {"Assign", "AssignVariableOp"});
  const bool updates =
      !assigns &&
      StartsWithOneOf(
          node.op, {"Assign", "Apply", "SparseApply", "Scatter", "StridedSliceAssign", "CountUpTo",
                    "ResourceApply", "ResourceSparseApply", "ResourceScatter",
                    "ResourceStridedSliceAssign", "ResourceCountUpTo", "_XlaRun", "XlaLaunch"});
  if ((!assigns && !updates) || node.inputs.empty()) return;
  With(session, [&](Followed& followed) {
    followed.updates |= updates;
    const auto found = followed.variables.find(node.inputs.front());
    // In a loop or a branch, an assignment does not name its variable.
    followed.updates |= found == followed.variables.end();
    if (!assigns || found == followed.variables.end()) return;
    uint64_t& first = found->second.first_assigned;
    if (first == 0) first = NextSequence();
    followed.updates |= first != NextSequence();
  });
}

void BeforeSessionCall(const void* session) {
  bool is_wanted = false;
  With(session, [&](Followed& followed) { is_wanted = followed.requests.Take(); });
  if (!is_wanted) return;
  // A function may have assigned a variable without our knowing, so all are tried first. That Run
  // fails if any has no value.
  SnapshotSender sender(session, Snapshot::Use::kRestore);
  if (Fetch(session, Fetches(session, Which::kAll), sender) != Code::kOk)
    FetchAssigned(session, sender);
  sender.Finish();
}

void AfterSessionRun(const void* session) {
  bool is_due = false;
  With(session, [&](Followed& followed) {
    followed.needs_last_check = true;
    is_due = followed.updates && followed.schedule.CountCall();
  });
  if (is_due) Check(session);
}

void BeforeSessionEnds(const void* session) {
  Sessions& sessions = PerProcess<Sessions>();
  const std::lock_guard ending(sessions.ending);
  CheckForLastTime(session);
  const std::lock_guard lock(sessions.mutex);
  sessions.followed.erase(session);
}

void BeforeSessionIsFinalized(const void* session) {
  bool updates = false;
  With(session, [&](const Followed& followed) { updates = followed.updates; });
  if (updates && ChecksVariables()) Check(session);
}

void BeforeSessionsReset() {
  for (const void* session : FollowedSessions()) CheckForLastTime(session);
}

void ReadUpdatedVariablesOfSessions() {
  for (const void* session : FollowedSessions()) BeforeSessionEnds(session);
}

bool IsReadingVariables() noexcept { return reading; }

}  // namespace tfreplay::hook
