// Says which tensors of a call's checkpoints no snapshot shows. Such a tensor was computed, or
// comes from a variable that the call goes on to change. All others are copies of what variables
// keep.
#pragma once

#include <cstddef>
#include <set>

namespace tfreplay {

struct SavedTensors {
  bool any = false;  // A checkpoint is written at all.
  bool all_are_unseen = false;
  std::set<size_t> unseen;  // Their places among the tensors of any one op.

  [[nodiscard]] bool has_unseen() const { return all_are_unseen || !unseen.empty(); }
  [[nodiscard]] bool IsUnseen(size_t place) const {
    return all_are_unseen || unseen.contains(place);
  }

  void Include(const SavedTensors& other) {
    any |= other.any;
    all_are_unseen |= other.all_are_unseen;
    unseen.insert(other.unseen.begin(), other.unseen.end());
  }
};

}  // namespace tfreplay
