// Takes snapshots of the variables and tables of one eager context.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>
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

  // Follows the output of `maker`, if that is a variable or a table.
  void Add(HandleId id, abi::TfHandle* handle, const abi::NodeView& maker);

  // Whether it is a variable that holds a plain tensor, on an ordinary device.
  [[nodiscard]] bool IsPlain(HandleId id);
  // A number that changes with each write. Nothing if the variable is gone, or may change unseen.
  [[nodiscard]] std::optional<uint64_t> VersionOf(HandleId id);
  // For a call that may write its inputs while other threads go on.
  void BeforeWrite(std::span<const HandleId> inputs);
  // For an op that makes a stage of a pipeline. It may take a snapshot.
  void BeforeStage(std::span<const HandleId> inputs, bool may_write);

  // The values of those inputs that a dataset's function may have changed since they were last
  // asked for. A replay does not run that function, so it must be given them.
  struct SharedValue {
    HandleId variable;
    Tensor value;
  };
  [[nodiscard]] bool has_shared() const { return has_shared_; }
  std::vector<SharedValue> TakeSharedValues(std::span<const HandleId> inputs);

  // Whether the recording holds the value that an assignment wrote.
  enum class Written { kRecorded, kComputed };
  // For an op or function that may have written its inputs.
  void NoteWrite(std::string_view op, std::span<const HandleId> inputs, Written written);
  // The recording has been given the whole value that it had already.
  void NoteGiven(HandleId id);
  // A call has ended. It counts once for each variable that it updated, however often it did so.
  void CountCall();

  // The methods that take snapshots must be called between two calls, with no stretch open.
  [[nodiscard]] bool is_check_due() const { return is_check_due_; }
  void CheckDue();
  // Takes all the snapshots that are due before the next call, and sends the waiting releases.
  void TakeSnapshots();
  void BeforeDestruction(std::span<const HandleId> inputs);

  // The program has dropped its last handle. The release waits for TakeSnapshots if the open
  // stretch uses the variable, or if it has an update that no snapshot holds. Reading it now could
  // deadlock: this thread holds Python's lock, and a kernel may be waiting for that.
  void Release(HandleId id, bool is_in_stretch);
  [[nodiscard]] bool has_releases() const { return has_releases_; }

  // Takes a snapshot of the variables that were updated since their last one. It does nothing while
  // a call is running.
  void ReadAllUpdated();

 private:
  // What has happened to a variable since its last snapshot. kAssigned is for a value that is in
  // the recording already, as a feed, and so needs no snapshot.
  enum class Change { kNone, kAssigned, kUpdated };
  struct Resource {
    abi::Eager::Handle handle;
    std::string name;
    std::map<std::string, std::string> reader_attrs;
    bool is_table = false;
    bool is_fixed = false;  // A table that is filled once. A replay never restores it.
    bool has_value = false;
    bool is_floating = false;
    bool is_plain = false;
    // The variable may be the state of a random layer in a dataset. The dataset's threads change it
    // at any time, so only a write from outside the dataset makes a snapshot read it.
    bool is_in_pipeline = false;
    // Set for a variable that was given to a dataset's function that writes some resource. It is
    // how many invocations the process had made when the recording last got the value.
    std::optional<uint64_t> shared_at;
    Change change = Change::kNone;
    uint64_t version = 0;
    CheckSchedule schedule;
    uint64_t bytes = 0;  // At its last snapshot.

    [[nodiscard]] bool may_be_seed() const { return !is_floating && !is_table; }
    [[nodiscard]] bool needs_last_check() const;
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
  std::set<HandleId> updated_in_call_;
  std::set<HandleId> due_;
  uint64_t writes_to_unknown_ = 0;  // Such a handle may be an alias of any variable.
  std::atomic<bool> is_check_due_{false};
  std::atomic<bool> has_releases_{false};
  std::atomic<bool> has_shared_{false};
  SnapshotRequests requests_;
};

}  // namespace tfreplay::hook
