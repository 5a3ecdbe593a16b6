// Decides how two values agree. A tolerance that the user gave decides alone. Otherwise the first
// test holds a value to its own scale, and what fails that goes to the referee, if there is one.
#pragma once

#include <functional>
#include <memory>

#include "tensor/yardstick.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// What is known of how a value came about.
struct Grounds {
  Start start;
  DType half = DType::kInvalid;  // A coarser type than its own, that it was computed in.
  // One op in half precision says little of the call's other results. So where there is a referee,
  // a value gets that type's tolerance only after the referee has seen it round.
  bool is_half_unproven = false;
  // Both sides started from the same state, so a ruling against it shows a fault, and not drift.
  bool has_same_state = false;
  // Null if there is no referee. Returns nothing if the referee has no evidence either.
  std::function<std::optional<Ruling>(const Tensor& expected, const Tensor& actual, Yardstick&)>
      appeal;
  // Without a referee, two tiny results may both be what cancellation left. A result in float64 is
  // the truth, however tiny.
  bool may_cancel = true;
};
// Only called for values that differ.
using FindGrounds = std::function<Grounds()>;

// The tensors must outlive it.
class Assessment {
 public:
  // Without `find_grounds`, the fixed tolerance decides.
  Assessment(const ReplayOptions& options, const std::string& name, const Tensor& expected,
             const Tensor& actual, const FindGrounds& find_grounds);

  [[nodiscard]] Agreement agreement() const {
    return is_rounding() ? Agreement::kClose : comparison_.agreement;
  }
  [[nodiscard]] bool is_rounding() const { return ruling_ && ruling_->is_rounding; }
  [[nodiscard]] bool is_proven_fault() const {
    return ruling_ && !ruling_->is_rounding && has_same_state_;
  }
  // The largest error as a multiple of what is allowed, or infinity if that is undefined.
  [[nodiscard]] double share_of_tolerance() const;

  enum class Map { kOmit, kDraw };
  [[nodiscard]] Difference Describe(CallId call, const std::string& name, Map map) const;
  [[nodiscard]] int64_t worst() const { return comparison_.worst; }

 private:
  void Measure(DType computed_in, Yardstick::Purpose purpose, const Start& start);
  void Weigh(const Grounds& grounds);

  const Tensor& expected_;
  const Tensor& actual_;
  Tolerance tolerance_;
  std::unique_ptr<Yardstick> yardstick_;  // Null if `tolerance_` decided.
  Comparison comparison_;
  std::optional<Ruling> ruling_;
  bool has_same_state_ = false;
};

}  // namespace tfreplay
