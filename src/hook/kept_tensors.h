// A program may take each batch from one large tensor. Feeding that to every stretch would cost
// more than the steps do. So after a few times a call of its own keeps it, and stretches take it by
// a handle.
#pragma once

#include <unordered_map>
#include <vector>

#include "hook/eager_tensors.h"

namespace tfreplay::hook {

// Not thread-safe.
class KeptTensors {
 public:
  [[nodiscard]] static bool MayKeep(const EagerTensor& tensor) { return tensor.bytes >= 1'000'000; }

  // Counts a feeding, and sets `tensor.kept` once there have been enough.
  void NoteFeeding(abi::TfContext* context, EagerTensor& tensor, const Tensor& value);
  // The release waits for SendReleases, since the open stretch may have taken the tensor.
  void LetGo(EagerTensor& tensor);
  void SendReleases();

 private:
  std::unordered_map<HandleId, abi::TfContext*> keepers_;
  std::vector<HandleId> released_;
};

}  // namespace tfreplay::hook
