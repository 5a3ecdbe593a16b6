// The referee decides whether a difference that failed the first test is rounding. It runs the call
// again in float64, and if that does not settle it, with its inputs moved up and down a little.
// docs/rounding.md gives the rules.
//
// It starts nothing until the first appeal.
#pragma once

#include <map>

#include "graph/arithmetic.h"
#include "replay/rerun.h"
#include "tensor/rounding.h"

namespace tfreplay {

struct Launchers;

struct Appeal {
  Question question;
  NamedValue value;     // As expected.
  std::string subject;  // The same for this tensor in every call.
  Arithmetic arithmetic;
  // Calls in a row, this one included, that the two sides ran from their own state.
  uint64_t steps = 1;
  bool is_chosen = true;  // Its call's verdict counts.
  // Rounding that is this large would show against float64, so controls are only a last resort.
  bool is_gross = false;
};

// Not thread-safe.
class Referee {
 public:
  // Whose TensorFlow the reruns are on.
  enum class Witness { kBase, kUnderTest };

  // The reruns use `setup`, and the limits in `options`. `source` must outlive the referee.
  Referee(const Recording& source, const ReplayOptions& options, Setup setup, StateFrom state,
          Witness witness);
  Referee(const Referee&) = delete;
  Referee& operator=(const Referee&) = delete;
  ~Referee();

  // Returns nothing if no evidence could be had.
  std::optional<Ruling> Rule(const Appeal& appeal, const Tensor& actual, Yardstick& yardstick);
  [[nodiscard]] bool HasSeenRound(const std::string& subject) const {
    return precedents_.contains(subject);
  }
  [[nodiscard]] StateFrom state() const { return state_; }

 private:
  // A difference that was shown to be rounding. For a while, it answers for others of its size.
  struct Precedent {
    Dispute::Size size;  // In units of `rtol`.
    // If all of a variable's update was rounding, the difference in its own units. Otherwise 0.
    double pure_noise = 0;
    int lifetime = 0;
    int uses_left = 0;
  };
  struct Hearing;

  enum class Width { kOwn, kFloat64 };

  Rerun* Ask(const Question& question, Width width, Nudge nudge);
  void HearFloat64(Hearing& hearing);
  void HearControls(Hearing& hearing);
  bool FollowsPrecedent(const Hearing& hearing);
  [[nodiscard]] bool HasDriftedTooFar(const Hearing& hearing) const;
  void Remember(const Hearing& hearing);

  const Recording& source_;
  ReplayOptions options_;
  const StateFrom state_;
  const Witness witness_;
  std::unique_ptr<Launchers> launchers_;
  std::map<std::pair<Width, Nudge>, std::unique_ptr<Rerun>> reruns_;
  std::map<std::string, Precedent> precedents_;
  // A scalar output has failed the first test after several steps from the same state.
  bool has_loss_drifted_ = false;
  Question latest_failure_;
  std::map<bool, int> failures_;  // By Appeal::is_chosen.
};

}  // namespace tfreplay
