#include "hook/eager_handles.h"

#include <climits>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

// TensorFlow copies a handle in two ways. It returns the same object with one more reference, or a
// new object, which here shares `owner`.
struct Held {
  std::shared_ptr<HandleOwner> owner;
  int references = 0;
};

struct Handles {
  std::mutex mutex;
  std::unordered_map<abi::TfHandle*, Held> held;
  std::atomic<uint64_t> last_id;
};

}  // namespace

HandleId ReserveHandleIds(int count) {
  return HandleId{PerProcess<Handles>().last_id.fetch_add(count) + 1};
}

void AddHandle(abi::TfHandle* handle, HandleOwner owner) {
  Handles& handles = PerProcess<Handles>();
  const std::lock_guard lock(handles.mutex);
  handles.held[handle] = {std::make_shared<HandleOwner>(owner), 1};
}

void AddLastingHandle(abi::TfHandle* handle, HandleOwner owner) {
  Handles& handles = PerProcess<Handles>();
  const std::lock_guard lock(handles.mutex);
  handles.held[handle] = {std::make_shared<HandleOwner>(owner), INT_MAX / 2};
}

void AddCopy(abi::TfHandle* original, abi::TfHandle* copy) {
  Handles& handles = PerProcess<Handles>();
  const std::lock_guard lock(handles.mutex);
  const auto found = handles.held.find(original);
  if (found == handles.held.end() || copy == nullptr) return;
  if (copy == original) {
    ++found->second.references;
  } else {
    handles.held.insert_or_assign(copy, Held{found->second.owner, 1});
  }
}

std::optional<HandleOwner> RemoveHandle(abi::TfHandle* handle) {
  Handles& handles = PerProcess<Handles>();
  const std::lock_guard lock(handles.mutex);
  const auto found = handles.held.find(handle);
  if (found == handles.held.end() || --found->second.references > 0) return std::nullopt;
  const std::shared_ptr<HandleOwner> owner = std::move(found->second.owner);
  handles.held.erase(found);
  return owner.use_count() == 1 ? std::optional(*owner) : std::nullopt;
}

HandleId IdOf(abi::TfHandle* handle) {
  Handles& handles = PerProcess<Handles>();
  const std::lock_guard lock(handles.mutex);
  const auto found = handles.held.find(handle);
  return found != handles.held.end() ? found->second.owner->id : HandleId::kNone;
}

}  // namespace tfreplay::hook
