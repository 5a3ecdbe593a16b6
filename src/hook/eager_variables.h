// Reads the variables and mutable tables of one eager context. Thread-safe; no lock is held while
// TensorFlow runs.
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

class EagerVariables {
 public:
  explicit EagerVariables(abi::TfContext* context) : context_(context) {}

  // Follows the output of `maker`, if that is a variable or a mutable table.
  void Add(HandleId id, abi::TfHandle* handle, const abi::NodeView& maker);

  void BeforeCall(std::string_view op, std::span<const HandleId> inputs);
  // For an op or function that may have written its inputs.
  void AfterWrite(const std::string& op, std::span<const HandleId> inputs);
  void ForgetFunction(const std::string& name);

  // Sends the release, unless the variable must be read first. That waits for the next call,
  // since Python's lock is held now, and a kernel may be waiting for it.
  void Release(HandleId id);

  // Reads what has been updated since the last look.
  void ReadAllUpdated();

 private:
  // An assigned value was seen as it was fed, so it is read only along with others.
  enum class Change { kNone, kAssigned, kUpdated };
  struct Resource {
    abi::Eager::Handle handle;
    std::string name;
    std::map<std::string, std::string> reader_attrs;
    bool is_table = false;
    bool has_value = false;
    bool is_floating = false;
    bool is_comparable = true;
    // It may be the state of a dataset's random layer, and never rests.
    bool is_in_pipeline = false;
    Change change = Change::kNone;
  };
  using Choice = std::function<bool(HandleId, const Resource&)>;

  // Returns the bytes read, or nothing if another call got in the way.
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
