// Follows the plain tensors of eager code from the op that makes them until the program drops them,
// so that a stretch can tell an input that one of its own ops made from one that comes from
// outside.
#pragma once

#include <array>
#include <memory>
#include <set>
#include <unordered_map>

#include "abi/eager_api.h"
#include "ipc/stretch_messages.h"

namespace tfreplay::hook {

// What a tensor of this type and length counts as, without reading it.
uint64_t NominalBytes(DType dtype, int64_t elements);

struct EagerTensor {
  enum class Origin {
    kGiven,     // It came from outside, or is such a tensor in another shape.
    kVariable,  // It is a variable's value, which snapshots check.
    kComputed,
  };

  // The ReadVariableOp that gave a variable's value. It gives the same one until the next write.
  struct Read {
    HandleId variable = HandleId::kNone;
    uint64_t version = 0;
    std::string device;
    std::string attrs;
  };

  // Takes a reference of its own, so that no other tensor can get this address.
  explicit EagerTensor(abi::TfHandle* program_handle, abi::TfStatus* status);
  EagerTensor(const EagerTensor&) = delete;
  EagerTensor& operator=(const EagerTensor&) = delete;
  ~EagerTensor();

  abi::TfHandle* handle;
  uint64_t bytes = 0;
  int references = 0;  // The program's, through all copies of the handle.
  // Python may drop a converted argument as soon as the op holds it. No deletion then follows.
  bool may_be_dropped = false;

  uint64_t stretch = 0;     // The latest one that knows it, or 0.
  ipc::StretchTensor name;  // In that stretch.
  Origin origin = Origin::kGiven;
  std::shared_ptr<const Read> read;
  bool is_owed = false;      // An op of that stretch made it, and its value has not been recorded.
  bool is_used = false;      // An op has taken it, and looked at more than its shape.
  size_t gradient_kind = 0;  // If a backward pass made it, a hash of its op and its size.
  int times_fed = 0;
  HandleId kept = HandleId::kNone;  // If set, calls take it by this handle.
};

// Maps the program's handles to tensors. Not thread-safe.
class EagerTensors {
 public:
  using Pointer = std::shared_ptr<EagerTensor>;

  // Null if it is not followed.
  [[nodiscard]] Pointer Find(abi::TfHandle* handle) const;
  // Counts one reference of the program's.
  void Add(abi::TfHandle* handle, const Pointer& tensor);
  // Follows a tensor that is first seen as an op's input.
  void AddInput(const Pointer& tensor);
  void AddCopy(abi::TfHandle* original, abi::TfHandle* copy, abi::TfStatus* status);
  // Drops one reference. Returns the tensor if that was the last one.
  Pointer Remove(abi::TfHandle* handle);

  void ForgetDrops() { dropped_ = {}; }

  [[nodiscard]] std::set<EagerTensor*> Owed(const auto& is_wanted) const {
    std::set<EagerTensor*> owed;
    for (const auto& [handle, entry] : entries_) {
      if (entry.tensor->is_owed && is_wanted(*entry.tensor)) owed.insert(entry.tensor.get());
    }
    return owed;
  }
  [[nodiscard]] std::set<EagerTensor*> OwedBy(uint64_t stretch) const {
    return Owed([&](const EagerTensor& tensor) { return tensor.stretch == stretch; });
  }
  // Stops following each tensor for which `is_done` returns true. It may get a tensor twice.
  void RemoveIf(const auto& is_done) {
    std::erase_if(entries_, [&](const auto& entry) { return is_done(*entry.second.tensor); });
  }

 private:
  struct Entry {
    Pointer tensor;
    int references = 0;
    Pointer copy;  // Keeps the address of a copy from being used again.
  };

  std::unordered_map<abi::TfHandle*, Entry> entries_;
  std::array<abi::TfHandle*, 16> dropped_{};  // The latest, since ForgetDrops.
  size_t drops_ = 0;
};

}  // namespace tfreplay::hook
