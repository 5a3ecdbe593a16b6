// Records ordinary eager ops as dataflow. A stretch is a run of such ops, which becomes one call:
// an input that an op of the stretch made is a reference to that op, and any other input is a feed.
//
// A process has one Stretches, for all of its threads and contexts. Hold its lock to use it.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "hook/eager_op.h"
#include "hook/host.h"
#include "hook/kept_tensors.h"
#include "hook/stretch_lock.h"
#include "hook/stretch_results.h"

namespace tfreplay::hook {

class Stretches {
 public:
  // An op that has been added, and is running.
  struct Place {
    uint64_t stretch = 0;
    int32_t op = 0;
  };

  StretchLock lock;

  [[nodiscard]] bool is_open() const { return context_ != nullptr; }
  // False if Flush would do nothing. This alone needs no lock.
  [[nodiscard]] bool needs_flush() const { return needs_flush_; }
  [[nodiscard]] bool Uses(HandleId handle) const { return fed_handles_.contains(handle); }

  // Opens a stretch if none is open. Either Finish or Withdraw must follow, once the op has run.
  Place Add(EagerOp& op);
  // Does the same, unless no stretch is open, or the open one should end before this op.
  std::optional<Place> AddIfItFits(EagerOp& op);
  // Returns whether the op wrote only values that the recording holds.
  bool Finish(EagerOp& op, Place place, std::span<abi::TfHandle* const> outputs, int64_t took_ns);
  void Withdraw(Place place);

  // Ends the open stretch, if there is one. An op that another thread is still running moves to the
  // next stretch.
  void End();
  void Settle(StretchResults::Which which) { results_.Settle(which); }
  // Ends and settles everything, and follows no tensor any more.
  void Flush();

  // The program reads the tensor, or passes it to another call.
  void NoteLeaving(abi::TfHandle* handle);
  // A tf.py_function has returned a tensor of this size, which may be any that the program holds.
  void NoteLeavingBySize(uint64_t bytes);
  void NoteCopy(abi::TfHandle* original, abi::TfHandle* copy);
  void NoteDeletion(abi::TfHandle* handle);

 private:
  StretchEnds::Next Describe(EagerOp& op);
  [[nodiscard]] bool EndsBefore(const EagerOp& op, const StretchEnds::Next& next) const;
  Place Append(EagerOp& op, const StretchEnds::Next& next);
  void Open(const std::shared_ptr<EagerContext>& context);
  ipc::StretchTensor FeedHandle(HandleId variable);
  bool ReadAgain(EagerTensor& tensor);
  void Feed(EagerTensor& tensor);
  void RecordWhatSizes(const EagerOp& op, const EagerTensor& output);
  void RecordShape(const EagerTensor& output);
  void NoteStopped(int32_t op);
  void DropReads();
  void Drop(abi::TfHandle* handle);

  EagerTensors tensors_;
  StretchEnds ends_;
  StretchResults results_{tensors_, ends_};
  abi::TfStatus* ignored_ = FindHost()->api.new_status();
  ipc::HookMessage op_message_{ipc::StretchPart(ipc::StretchOp{})};  // Used again for each op.
  KeptTensors kept_;
  std::atomic<bool> needs_flush_ = false;

  // Of the open stretch.
  uint64_t number_ = 0;
  std::shared_ptr<EagerContext> context_;
  uint64_t breaks_ = 0;
  int32_t added_ops_ = 0;
  int32_t finished_ops_ = 0;
  int32_t feeds_ = 0;
  int64_t busy_ns_ = 0;
  std::vector<int32_t> running_;
  std::vector<abi::TfHandle*> dropped_reads_;
  std::unordered_map<HandleId, ipc::StretchTensor> fed_handles_;
};

// TensorFlow takes a tf.py_function's results in a way that the hook cannot see. So while this is
// above 0, every tensor that this thread makes or drops is a result.
inline thread_local int py_functions = 0;

}  // namespace tfreplay::hook
