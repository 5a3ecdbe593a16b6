#include <fmt/core.h>

#include "base/text.h"
#include "core/assertion.h"
#include "explain/explain.h"

namespace tfreplay {
namespace {

struct Candidate {
  std::string tensorflow;
  std::string version;
};

// "2.9.1" comes before "2.10.0", and "2.10.0-rc1" just before that.
std::vector<int> SortKey(const std::string& version) {
  const size_t dash = version.find('-');
  std::vector<int> key;
  for (const std::string& part : Split(version.substr(0, dash), '.'))
    key.push_back(ParseNumber<int>(part).value_or(0));
  key.push_back(dash == std::string::npos ? 1 : 0);
  return key;
}

}  // namespace

Explanation ExplainFirstVersion(const SourceOpener& open, ExplainOptions options,
                                const std::vector<std::string>& tensorflows) {
  TFREPLAY_ASSERT(!tensorflows.empty());
  std::vector<Candidate> candidates;
  candidates.reserve(tensorflows.size());
  for (const std::string& tensorflow : tensorflows)
    candidates.push_back(
        {tensorflow, options.trials->Start({.tensorflow = tensorflow})->info().version});
  std::ranges::stable_sort(candidates, {},
                           [](const Candidate& one) { return SortKey(one.version); });

  if (options.base.tensorflow.empty()) {
    const std::string recorded = RecordedVersion(*open());
    const auto base = recorded.empty()
                          ? candidates.begin()
                          : std::ranges::find(candidates, recorded, &Candidate::version);
    if (base == candidates.end()) {
      throw Error(
          fmt::format("the base is the recorded TensorFlow {}, and no --tf is that one; "
                      "name the base's with --base-tf",
                      recorded));
    }
    options.base.tensorflow = base->tensorflow;
  }

  Explanation explanation;
  std::optional<Explanation> undecided;
  std::vector<std::string> agreeing;
  std::vector<std::string> unchecked;
  for (const auto& [tensorflow, version] : candidates) {
    options.progress("trying TensorFlow " + version);
    options.replay.setup.tensorflow = tensorflow;
    explanation = ExplainDifference(open, options);
    if (explanation.call != CallId::kNone) break;
    if (explanation.result == Explanation::Result::kNothingToExplain) {
      agreeing.push_back(version);
    } else {
      unchecked.push_back(version);
      if (!undecided) undecided = explanation;
    }
  }
  if (undecided && explanation.call == CallId::kNone) explanation = std::move(*undecided);
  if (!unchecked.empty())
    explanation.notes.push_back(
        "TensorFlow " + Join(unchecked, ", ") +
        " could not be checked, and may differ too; `tfreplay compare` on each says why");
  explanation.agreeing_versions = std::move(agreeing);
  explanation.tried_several_versions = true;
  return explanation;
}

}  // namespace tfreplay
