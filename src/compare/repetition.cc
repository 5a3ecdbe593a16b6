#include "compare/repetition.h"

#include <fmt/core.h>

#include "compare/isolation.h"
#include "replay/first_test.h"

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
  for (const Variable& variable : failure.call.variables)
    starts_[variable.state.name] = variable.value;
  is_subtle_ = !ShowsIn(failure.own, failure.base);
}

bool Symptom::Differ(const NamedValue& own, const NamedValue& base) const {
  const auto find_grounds = [&] {
    Grounds grounds;
    if (const auto start = starts_.find(base.owner);
        base.kind == NamedValue::Kind::kVariable && start != starts_.end())
      grounds.start = {start->second, start->second};
    // That ruling stands, and need not be sought again.
    if (is_subtle_) grounds.appeal = [](const auto&...) { return Ruling{}; };
    return grounds;
  };
  const Agreement agreement =
      Assessment(options_, base.name, base.value, own.value, find_grounds).agreement();
  return agreement > Agreement::kClose && agreement != Agreement::kNoValue;
}

std::vector<const NamedValue*> Symptom::FailingValues(const Outcome& own,
                                                      const Outcome& base) const {
  if (!own.response.status.ok() || !base.response.status.ok()) return {};
  std::vector<const NamedValue*> failing;
  for (size_t i = 0; const NamedValue& expected : base.values) {
    const NamedValue* actual = own.Find(expected, i++);
    if (actual != nullptr && (names_.empty() || names_.contains(expected.name)) &&
        Differ(*actual, expected))
      failing.push_back(&expected);
  }
  return failing;
}

Retrial Repeat(const SourceOpener& open, const Failure& failure, const Symptom& symptom,
               const CompareOptions& options, const fs::path& file) {
  Retrial retrial;
  // With few earlier calls, a different result may only mean that some state is missing.
  for (const EarlierCalls earlier : {EarlierCalls::kFew, EarlierCalls::kAll}) {
    options.progress(fmt::format("running call {} again on both sides", Number(failure.call.id)));
    retrial.experiment = IsolateCall(*open(), failure.call, earlier, file);
    auto [own, base] = RunOnBoth(retrial.experiment, options);
    retrial.agrees_with_itself = {!symptom.ShowsIn(own.front(), failure.own),
                                  !symptom.ShowsIn(base.front(), failure.base)};
    retrial.again = {std::move(own.front()), std::move(base.front())};
    if (retrial.agrees_with_itself.own && retrial.agrees_with_itself.base) break;
  }
  return retrial;
}

}  // namespace tfreplay
