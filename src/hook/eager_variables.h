// Takes snapshots of the variables and mutable tables of one eager context.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "abi/eager_api.h"
#include "hook/snapshots.h"

namespace tfreplay::hook {

// Holds a handle of its own to each variable that it follows. Thread-safe; no lock is held while
// TensorFlow runs.
class EagerVariables {
 public:
  explicit EagerVariables(abi::TfContext* context) : context_(context) {}

  // Follows the output of `maker`, if that is a variable or a mutable table.
  void Add(HandleId id, abi::TfHandle* handle, const abi::NodeView& maker);

  void BeforeCall(std::string_view op, std::span<const HandleId> inputs);
  // For an op or function that may have written its inputs.
  void AfterWrite(const std::string& op, std::span<const HandleId> inputs);
  void ForgetFunction(const std::string& name);

  // The program has dropped its last handle. If the variable has an update that no snapshot holds,
  // the snapshot and the release wait for the next call. Reading it now could deadlock: this thread
  // holds Python's lock, and a kernel may be waiting for that.
  void Release(HandleId id);

  // Takes a snapshot of the variables that were updated since their last one. It does nothing while
  // a call is running.
  void ReadAllUpdated();

 private:
  // What has happened to a variable since its last snapshot. An assigned value is in the recording
  // already, as a feed, so an assignment alone triggers no snapshot.
  enum class Change { kNone, kAssigned, kUpdated };
  struct Resource {
    abi::Eager::Handle handle;
    std::string name;
    std::map<std::string, std::string> reader_attrs;
    bool is_table = false;
    bool has_value = false;
    bool is_floating = false;
    bool is_comparable = true;
    // The variable may be the state of a random layer in a dataset. The dataset's threads change it
    // at any time, so snapshots leave it out.
    bool is_in_pipeline = false;
    Change change = Change::kNone;
  };
  using Choice = std::function<bool(HandleId, const Resource&)>;

  // Sends a snapshot of the chosen resources. Returns its size in bytes, or nothing if it was
  // dropped because another call ran meanwhile.
  std::optional<uint64_t> Read(Snapshot::Use use, const Choice& choose);
  [[nodiscard]] std::vector<Tensor> ValuesOf(const Resource& resource) const;
  void ReadUpdated(std::span<const HandleId> ids);
  void Drop(HandleId id);

  abi::TfContext* context_;
  std::mutex mutex_;
  std::map<HandleId, Resource> resources_;
  std::vector<HandleId> released_;
  std::map<std::string, CheckSchedule> schedules_;  // By op or function.
  SnapshotRequests requests_;
};

}  // namespace tfreplay::hook
