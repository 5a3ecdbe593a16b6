#include "converted/standing.h"

namespace tfreplay {
namespace {

using StandingKind = Standing::Kind;

// Below this error, two results are not alike by chance.
double LargestAgreeingError(Precision precision, double best) {
  constexpr double kInFloat = 1e-3, kInReduced = 0.5, kSpread = 3;
  return precision == Precision::kFull ? kInFloat
                                       : std::clamp(kSpread * best, kInFloat, kInReduced);
}

// Why a disagreement need not be the file's fault, or null.
const char* DoubtAbout(const CallForm& form, const Casting& casting) {
  if (casting.has_failed || casting.error == kGrossError) return nullptr;
  if (form.kind == CallKind::kEagerOps)
    return "it gives other results than the file, but eager code may do more than call the model; "
           "call the model in a tf.function, or with predict";
  if (!form.computes) return "it only moves tensors";
  const std::vector<Tensor>& types = form.input_types.front();
  for (size_t spare = 0; spare < types.size() && std::isinf(casting.error); ++spare) {
    const auto is_alike = [&](const Link& link) {
      return types[link.ours].shape() == types[spare].shape();
    };
    if (std::ranges::count(casting.inputs, spare, &Link::ours) == 0 &&
        std::ranges::any_of(casting.inputs, is_alike))
      return "it takes more batches than the file; predict with steps_per_execution=1";
  }
  return nullptr;
}

bool AreSameModel(const CallForm& a, const Casting& cast_a, const CallForm& b) {
  if (a.weights.version != 0 && a.weights.version == b.weights.version &&
      a.arithmetic == b.arithmetic)
    return true;
  if (RunsEagerly(a.kind) || a.session != b.session) return false;
  return std::ranges::any_of(cast_a.outputs, [&](const Link& link) {
    return std::ranges::count(b.outputs, a.outputs[link.ours].tensor, &CallPort::tensor) > 0;
  });
}

bool AreOtherModels(const CallForm& a, const CallForm& b) {
  if (a.weights.shapes != b.weights.shapes) return true;
  if (a.weights.version == 0) return a.arithmetic != b.arithmetic;
  return a.weights.values != 0 && b.weights.values != 0 && a.weights.values != b.weights.values;
}

bool CanBeJudged(const Casting& casting) {
  return casting.takes_inputs && (casting.has_failed || !casting.outputs.empty());
}

}  // namespace

std::vector<Standing> DecideStandings(const std::vector<CallForm>& forms,
                                      const std::vector<Casting>& castings, Precision precision) {
  const auto rank = [&](size_t i) {
    const bool is_doubtful = castings[i].error > LargestAgreeingError(precision, INFINITY) &&
                             DoubtAbout(forms[i], castings[i]) != nullptr;
    return std::tuple(!CanBeJudged(castings[i]), is_doubtful, castings[i].error,
                      forms[i].weights.version == 0, forms.size() - i);
  };
  std::vector<Standing> standings(forms.size());
  size_t best = 0;
  for (size_t i = 0; i < forms.size(); ++i) best = rank(i) < rank(best) ? i : best;
  for (size_t i = 0; i < forms.size(); ++i) {
    const Casting& casting = castings[i];
    const bool agrees = casting.error <= LargestAgreeingError(precision, castings[best].error);
    const bool is_same = CanBeJudged(castings[best]) &&
                         (i == best || AreSameModel(forms[best], castings[best], forms[i]));
    const char* doubt = agrees || !CanBeJudged(casting) ? nullptr : DoubtAbout(forms[i], casting);
    const bool may_be_same = CanBeJudged(castings[best]) && !AreOtherModels(forms[i], forms[best]);
    const bool is_retrace =
        forms[i].arithmetic != 0 && forms[i].arithmetic == forms[best].arithmetic;
    const std::string misfit =
        casting.has_failed ? "the file fails on its inputs" : casting.obstacle;
    if (CanBeJudged(casting) && (agrees || (is_same && doubt == nullptr))) {
      standings[i] =
          forms[i].is_outdated
              ? Standing{StandingKind::kInDoubt,
                         "its weights changed afterwards, and no call shows the last ones"}
              : Standing{StandingKind::kStandsFor};
    } else if (is_same) {
      standings[i] = {StandingKind::kInDoubt, doubt != nullptr ? doubt : misfit};
    } else if (std::isinf(casting.error)) {
      standings[i] = {may_be_same && (casting.has_failed || is_retrace) ? StandingKind::kInDoubt
                                                                        : StandingKind::kOtherModel,
                      misfit};
    } else if (may_be_same) {
      standings[i] = {StandingKind::kInDoubt,
                      "it takes the same inputs as " + forms[best].description +
                          ", and may use the same weights, but gives other results than the file"};
    } else {
      standings[i].reason = "it runs another model";
    }
    // Calls that only move tensors are bookkeeping, unless the file is known to do no more.
    const bool file_only_moves =
        !forms[best].computes && castings[best].error <= LargestAgreeingError(precision, INFINITY);
    if (standings[i].kind == StandingKind::kInDoubt && !forms[i].computes && !file_only_moves)
      standings[i].kind = StandingKind::kOtherModel;
  }
  return standings;
}

}  // namespace tfreplay
