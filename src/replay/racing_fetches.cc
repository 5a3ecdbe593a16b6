#include "replay/racing_fetches.h"

#include <algorithm>

#include "replay/tolerances.h"
#include "tensor/compare.h"
#include "tensor/summary_numbers.h"

namespace tfreplay {
namespace {

Agreement AgreementOfFetch(const Tensor& actual, const Tensor& expected, const std::string& name,
                           const ReplayOptions& options) {
  if (AreBitForBit(actual, expected)) return Agreement::kIdentical;
  const auto numbers_of = [](const Tensor& tensor) {
    const auto numbers = tensor.dtype() == DType::kString ? NumbersIn(tensor) : std::nullopt;
    return numbers ? numbers->values : tensor;
  };
  const Tensor wanted = numbers_of(expected);
  return Compare(numbers_of(actual), wanted, ToleranceFor(options, name, wanted.dtype())).agreement;
}

}  // namespace

std::vector<std::string> FindRacingFetches(SessionModel& model, const Signature& signature,
                                           const Effects& effects) {
  const auto is_race = [&](int influence) {
    return effects.influences[influence].kind == Influence::Kind::kUnordered;
  };
  std::vector<std::string> racing;
  for (size_t i = 0; i < std::min(signature.fetches.size(), effects.outputs.size()); ++i) {
    if (std::ranges::none_of(effects.outputs[i].influences, is_race)) continue;
    const Signature alone{.feeds = signature.feeds, .fetches = {signature.fetches[i]}};
    const Effects own = model.EffectsOf(alone);
    if (own.influences.size() == 1 && own.influences.front().is_variable() && own.writes.empty() &&
        !own.takes_values &&
        std::ranges::count(Prune(model.graph(), alone).feed_is_used, true) == 0)
      racing.push_back(signature.fetches[i]);
  }
  return racing;
}

void ChooseRacingFetches(const Signature& signature, const std::vector<std::string>& racing,
                         const Response& expected, const ReplayOptions& options,
                         RuntimeReply& reply) {
  std::vector<Tensor>& outputs = reply.response.outputs;
  if (reply.before_call.size() != racing.size() || reply.after_call.size() != racing.size()) return;
  for (size_t i = 0; i < racing.size(); ++i) {
    const size_t output =
        std::ranges::find(signature.fetches, racing[i]) - signature.fetches.begin();
    if (output >= std::min(outputs.size(), expected.outputs.size())) continue;
    const bool came_before = AreBitForBit(outputs[output], reply.before_call[i]);
    if (!came_before && !AreBitForBit(outputs[output], reply.after_call[i])) continue;
    const Tensor& other = came_before ? reply.after_call[i] : reply.before_call[i];
    const auto agreement = [&](const Tensor& value) {
      return AgreementOfFetch(value, expected.outputs[output], racing[i], options);
    };
    if (agreement(other) <= Agreement::kClose && agreement(other) < agreement(outputs[output]))
      outputs[output] = other;
  }
}

}  // namespace tfreplay
