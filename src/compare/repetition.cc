#include "compare/repetition.h"

#include <fmt/core.h>

#include "compare/isolation.h"

namespace tfreplay {

Symptom::Symptom(const Failure& failure, const std::vector<Finding>& findings,
                 const ReplayOptions& options)
    : options_(options) {
  for (const Finding& finding : findings) {
    for (const Difference& difference : finding.differences) {
      if (finding.verdict >= Verdict::kDiverged && difference.call == failure.call.id)
        names_.insert(difference.tensor);
    }
  }
}

std::vector<const NamedValue*> Symptom::FailingValues(const Outcome& own,
                                                      const Outcome& base) const {
  if (!own.response.status.ok() || !base.response.status.ok()) return {};
  std::vector<const NamedValue*> failing = ValuesBeyondTolerance(own, base, options_);
  if (!names_.empty())
    std::erase_if(failing, [&](const NamedValue* value) { return !names_.contains(value->name); });
  return failing;
}

Retrial Repeat(const SourceOpener& open, const Failure& failure, const Symptom& symptom,
               const CompareOptions& options, const fs::path& file) {
  Retrial repetition;
  // With few earlier calls, a different result may only mean that some state is missing.
  for (const EarlierCalls earlier : {EarlierCalls::kFew, EarlierCalls::kAll}) {
    options.progress(fmt::format("running call {} again on both sides", Number(failure.call.id)));
    repetition.experiment = IsolateCall(*open(), failure.call, earlier, file);
    auto [own, base] = RunOnBoth(repetition.experiment, options);
    repetition.agrees_with_itself = {!symptom.ShowsIn(own.front(), failure.own),
                                     !symptom.ShowsIn(base.front(), failure.base)};
    repetition.again = {std::move(own.front()), std::move(base.front())};
    if (repetition.agrees_with_itself.own && repetition.agrees_with_itself.base) break;
  }
  return repetition;
}

}  // namespace tfreplay
