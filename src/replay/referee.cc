#include "replay/referee.h"

#include "replay/ruling_reason.h"
#include "runtime/worker_launchers.h"

namespace tfreplay {
namespace {

// After so many calls have failed, the verdict is known, and more evidence is not worth its time.
constexpr int kMostFailures = 8;
constexpr int kLongestPrecedent = 64;
constexpr double kGrowthWithinPrecedent = 4;
// A control that is moved further than this shows only the jumps that are near.
constexpr int kNearUlps = 3;

// Rounding moves a long sum by several ULPs, and so may take it across a threshold that a move of
// one ULP does not reach.
std::array<int, 3> DistancesFor(const Arithmetic& arithmetic, DType computed_in) {
  if (ResolutionOf(computed_in).is_half() || !arithmetic.jumps) return {1, 2, 3};
  return {1, 64, 1024};
}

Dispute::Size Times(Dispute::Size size, double factor) {
  return {size.beyond, size.largest * factor, size.root_mean_square * factor};
}

}  // namespace

struct Referee::Hearing {
  const Appeal& appeal;
  const Tensor& actual;
  Yardstick& yardstick;
  DType computed_in = Coarser(actual.dtype(), appeal.arithmetic.half);
  Dispute dispute{actual, appeal.value.value, yardstick, computed_in};
  Ruling ruling{.difference = dispute.difference()};
  int ulps = 0;  // Of the latest controls.
  Width controls = Width::kOwn;
  bool has_witness = true;
  std::optional<Numbers> truth;

  [[nodiscard]] bool is_variable() const {
    return appeal.value.kind == NamedValue::Kind::kVariable;
  }
  [[nodiscard]] Dispute::Size size() const { return Times(dispute.size(), yardstick.fixed().rtol); }

  // A result that is a class or a count has changed altogether, unless it is one near tie among
  // many.
  [[nodiscard]] bool MayBeRounding() const {
    constexpr int64_t kFewestElements = 16;
    if (!dispute.is_discrete() || is_variable() || appeal.arithmetic.loops)
      return !dispute.has_mismatch();
    const int64_t count = actual.element_count();
    return !dispute.has_mismatch() && count >= kFewestElements &&
           dispute.size().beyond <= std::max<int64_t>(1, count / 1000);
  }

  // Outside a loop, one jump changes only a small part of a tensor.
  [[nodiscard]] bool MayBeJump() const {
    return appeal.arithmetic.loops || dispute.is_discrete() || dispute.size().beyond <= 2 ||
           dispute.relative_difference() <= 0.05;
  }

  [[nodiscard]] Dispute::Reach ReachAt(int distance) const {
    if (distance <= kNearUlps) return Dispute::Reach::kAll;
    return appeal.arithmetic.loops ? Dispute::Reach::kJumpsInLoop : Dispute::Reach::kJumpsOnly;
  }

  // A replay's reruns use the TensorFlow under test, whose noise must not excuse that very noise.
  void WeighWitnesses(double recorded_error, double replayed_error, const Rerun& wide) {
    constexpr int64_t kFewestToCompare = 8;
    const bool is_clear =
        actual.element_count() >= kFewestToCompare || !dispute.is_within_fixed_tolerance();
    const auto [less, more] = std::minmax(recorded_error, replayed_error);
    // If one side is far less accurate, only a threshold or a loop can excuse it, and those show
    // in float64 too.
    const double margin = std::max(16.0, dispute.Margin());
    if (is_clear && more > (dispute.IsAllNoise() ? margin * margin : margin) * less)
      controls = Width::kFloat64;
    // An op that stays narrow brings its loss of accuracy into every rerun.
    has_witness = !wide.ran_narrow_ops() || is_variable() || appeal.arithmetic.loops ||
                  dispute.is_within_fixed_tolerance() || ResolutionOf(computed_in).is_half();
  }

  // Whether float64 has shown that one side computes the output accurately, and the other is far
  // off. Rounding treats sound kernels alike, so only a threshold or a loop can excuse that.
  [[nodiscard]] bool IsOneSidedAndGross() const {
    constexpr double kGrossShare = 0.05, kLeastRatio = 1000;
    constexpr int64_t kFewestElements = 16;
    if (!truth || is_variable() || ResolutionOf(computed_in).is_half() ||
        dispute.size().beyond < kFewestElements)
      return false;
    const auto [less, more] =
        std::minmax({ruling.recorded_error.value_or(0), ruling.replayed_error.value_or(0)});
    return more > kLeastRatio * less && more > kGrossShare * RootMeanSquare(*truth);
  }

  void Decide() {
    ruling.is_rounding =
        MayBeRounding() && dispute.IsRounding() &&
        (!dispute.is_discrete() || appeal.arithmetic.loops || dispute.ExplainsEach());
  }
};

Referee::Referee(const Recording& source, const ReplayOptions& options, Setup setup,
                 StateFrom state, Witness witness)
    : source_(source),
      options_{.setup = std::move(setup),
               .timeout_seconds = options.timeout_seconds,
               .allow_read = options.allow_read,
               .load_libraries = options.load_libraries},
      state_(state),
      witness_(witness),
      launchers_(std::make_unique<Launchers>()) {
  options_.setup.verbose = false;
}

Referee::~Referee() = default;

Rerun* Referee::Ask(const Question& question, Width width, Nudge nudge) {
  const auto [entry, is_new] = reruns_.try_emplace({width, nudge});
  if (auto source = is_new ? source_.Reopen() : nullptr) {
    ReplayOptions options = options_;
    if (width == Width::kFloat64) options.setup.settings["precision"] = "float64";
    entry->second = std::make_unique<Rerun>(std::move(source), std::move(options), launchers_->warm,
                                            state_, nudge);
  }
  if (entry->second) entry->second->Ask(question);
  return entry->second.get();
}

void Referee::HearFloat64(Hearing& hearing) {
  if (hearing.yardstick.fixed().rtol == 0) return;
  Rerun* rerun = Ask(hearing.appeal.question, Width::kFloat64, {});
  const std::optional<Tensor> wide =
      rerun != nullptr ? rerun->Await(hearing.appeal.value) : std::nullopt;
  if (!wide) return;
  const Numbers& truth = hearing.truth.emplace(*wide);
  const double recorded = RootMeanSquare(hearing.yardstick.expected(), truth);
  const double replayed = RootMeanSquare(Numbers(hearing.actual), truth);
  hearing.ruling.recorded_error = recorded;
  hearing.ruling.replayed_error = replayed;
  // A replay's float64 run is on the TensorFlow under test, and shares any change in what an op
  // means. A recording that is far from it while the replay is near has then not been rounded.
  const bool is_on_base = witness_ == Witness::kBase;
  hearing.dispute.AddTruth(truth,
                           is_on_base || recorded == 0 ? 1 : std::min(1.0, replayed / recorded));
  if (!is_on_base) hearing.WeighWitnesses(recorded, replayed, *rerun);
  hearing.Decide();
}

void Referee::HearControls(Hearing& hearing) {
  const Appeal& appeal = hearing.appeal;
  const DType half =
      ResolutionOf(hearing.computed_in).is_half() ? hearing.computed_in : DType::kInvalid;
  const bool needs_jump = hearing.controls == Width::kFloat64 ||
                          (appeal.is_gross && hearing.truth) || hearing.IsOneSidedAndGross();
  if (needs_jump && !appeal.arithmetic.jumps && !appeal.arithmetic.loops) return;
  for (const int ulps : DistancesFor(appeal.arithmetic, hearing.computed_in)) {
    if (hearing.ruling.is_rounding || !hearing.MayBeRounding() ||
        (ulps > kNearUlps && !hearing.MayBeJump()))
      return;
    // The base's own result is no centre: in a replay it may come from another TensorFlow.
    const std::array reruns = {Ask(appeal.question, hearing.controls, Nudge{}),
                               Ask(appeal.question, hearing.controls, Nudge{ulps, half}),
                               Ask(appeal.question, hearing.controls, Nudge{-ulps, half})};
    std::vector<Numbers> results;
    for (Rerun* rerun : reruns) {
      if (const auto result = rerun != nullptr ? rerun->Await(appeal.value) : std::nullopt)
        results.emplace_back(*result);
    }
    if (results.size() < reruns.size()) return;
    // A rerun that repeats the expected value bit for bit shares no fault with the setup under
    // test. Gradients in half precision need that trust, as a few of their numbers always cancel.
    if (hearing.truth && half != DType::kInvalid && hearing.is_variable() &&
        RootMeanSquare(results[0], hearing.yardstick.expected()) == 0)
      hearing.dispute.AddOwnTruth(*hearing.truth);
    const double noise =
        hearing.dispute.AddControls(results[0], results[1], results[2], hearing.ReachAt(ulps));
    hearing.ruling.control_noise = std::max(noise, hearing.ruling.control_noise.value_or(0));
    hearing.ulps = ulps;
    hearing.Decide();
  }
}

bool Referee::FollowsPrecedent(const Hearing& hearing) {
  const auto found = precedents_.find(hearing.appeal.subject);
  if (found == precedents_.end() || hearing.dispute.has_mismatch() ||
      (hearing.is_variable() && hearing.appeal.steps > 1))
    return false;
  Precedent& precedent = found->second;
  const Dispute::Size limit = Times(precedent.size, kGrowthWithinPrecedent);
  const Dispute::Size size = hearing.size();
  // Where all is noise, single numbers can be off by any factor.
  const bool fits =
      (hearing.dispute.difference() <= kGrowthWithinPrecedent * precedent.pure_noise ||
       (hearing.dispute.is_mild() && size.root_mean_square <= limit.root_mean_square &&
        size.largest <= limit.largest));
  return fits &&
         (precedent.uses_left-- > 0 || failures_[hearing.appeal.is_chosen] >= kMostFailures);
}

// Training amplifies rounding until controls differ by anything, and then they vouch for nothing.
// So a variable must stay nearer than a single lost update would take it.
bool Referee::HasDriftedTooFar(const Hearing& hearing) const {
  const auto precedent = precedents_.find(hearing.appeal.subject);
  const double noise = precedent != precedents_.end() ? precedent->second.pure_noise : 0;
  const auto steps = static_cast<double>(hearing.appeal.steps);
  if (steps <= 1 || hearing.dispute.is_within_fixed_tolerance() ||
      hearing.dispute.difference() <= kGrowthWithinPrecedent * noise * steps)
    return false;
  const double most = hearing.is_variable()
                          ? 0.25 / steps
                          : std::max(0.01, 10 * DefaultTolerance(hearing.computed_in).rtol);
  return hearing.dispute.relative_difference() > most;
}

void Referee::Remember(const Hearing& hearing) {
  const Appeal& appeal = hearing.appeal;
  if (!hearing.ruling.is_rounding) {
    if (appeal.question != std::exchange(latest_failure_, appeal.question))
      ++failures_[appeal.is_chosen];
    return;
  }
  const bool is_pure_noise = hearing.is_variable() && hearing.dispute.IsAllNoise();
  if (hearing.dispute.is_discrete() || (hearing.is_variable() && appeal.steps > 1)) return;
  Precedent& precedent = precedents_[appeal.subject];
  // Noise shrinks as training goes on, so older evidence fades.
  const Dispute::Size older = Times(precedent.size, 0.5);
  const Dispute::Size size = hearing.size();
  precedent.size = {0, std::max(older.largest, size.largest),
                    std::max(older.root_mean_square, size.root_mean_square)};
  precedent.pure_noise =
      is_pure_noise ? std::max(precedent.pure_noise / 2, hearing.dispute.difference()) : 0;
  precedent.uses_left = precedent.lifetime =
      std::clamp(2 * precedent.lifetime, 1, kLongestPrecedent);
}

std::optional<Ruling> Referee::Rule(const Appeal& appeal, const Tensor& actual,
                                    Yardstick& yardstick) {
  Hearing hearing{appeal, actual, yardstick};
  Ruling& ruling = hearing.ruling;
  if (FollowsPrecedent(hearing)) return Ruling{true, kReasonOfPrecedent, ruling.difference};
  if (failures_[appeal.is_chosen] >= kMostFailures && appeal.question != latest_failure_) {
    if (appeal.is_chosen) reruns_.clear();
    return std::nullopt;
  }
  const bool is_too_far = HasDriftedTooFar(hearing);
  const Ruling drift{false, kReasonOfDrift, ruling.difference};
  has_loss_drifted_ |= !hearing.is_variable() && appeal.steps > 1 &&
                       hearing.actual.element_count() == 1 && !hearing.dispute.is_discrete();
  if (is_too_far && (!hearing.is_variable() || has_loss_drifted_)) return drift;
  HearFloat64(hearing);
  if (!hearing.has_witness) return std::nullopt;
  HearControls(hearing);
  // While the loss still agrees, a variable that is all noise is so by itself, and not by chaos.
  if (is_too_far && !hearing.dispute.IsAllNoise()) {
    ruling.is_rounding = false;
    Remember(hearing);
    return drift;
  }
  // Controls that never moved show nothing, as when all inputs are whole numbers.
  if (!ruling.recorded_error && ruling.control_noise.value_or(0) == 0) return std::nullopt;
  Remember(hearing);
  ruling.reason = ReasonFor(ruling, witness_ == Witness::kBase ? "the base" : "the recording",
                            hearing.ulps, hearing.dispute.FindObjection());
  return ruling;
}

}  // namespace tfreplay
