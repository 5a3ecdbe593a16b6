#include "explain/locator.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "runtime/float64_launcher.h"

namespace tfreplay {
namespace {

constexpr size_t kSuspectsAtOnce = 12;
constexpr int kMostHearings = 16;
// An op is a culprit if it makes at least this share of its output's error by itself.
constexpr double kLeastShare = 0.1;

}  // namespace

bool Locator::IsSymptom(ValueId id) const { return std::ranges::count(symptoms_.values, id) > 0; }

bool Locator::IsGross(ValueId id) {
  if (IsSymptom(id)) return true;
  const auto [entry, is_new] = is_gross_.try_emplace(id);
  if (is_new) entry->second = IsGrossAt(evidence_, id, options_.replay);
  return entry->second;
}

bool Locator::HasIdenticalInputs(const Region& region) {
  return std::ranges::all_of(
      SourcesOf(region), [&](ValueId input) { return evidence_.DistanceAt(input).is_identical; });
}

std::set<ValueId> Locator::Inheritors(const std::vector<Region>& regions) {
  std::vector<ValueId> results;
  std::vector<Fragment> fragments;
  std::set<ValueId> inheritors;
  for (const Region& region : regions) {
    if (HasIdenticalInputs(region)) continue;
    if (!region.can_run_alone || symptoms_.endings.contains(region.result.step)) {
      inheritors.insert(region.result);
      continue;
    }
    results.push_back(region.result);
    fragments.push_back(BuildFragment(evidence_, region, Side::kOwn));
  }
  for (size_t i = 0;
       const Outcome& alone : laboratory_.RunOn(options_.replay.setup, fragments, "inheritors")) {
    const ValueId id = results[i++];
    const double unexplained =
        DistanceBetween(ResultOf(alone), evidence_.ValueOf(id, Side::kOwn)).absolute;
    if (unexplained < kLeastShare * evidence_.DistanceAt(id).absolute) inheritors.insert(id);
  }
  return inheritors;
}

bool Locator::DistrustEnds(const Region& region) {
  if (!evidence_.WasRewritten(region.result.step)) return false;
  is_gross_.clear();
  bool is_news = !IsSymptom(region.result) && evidence_.Distrust(region.result);
  for (const ValueId input : region.inputs) {
    if (evidence_.WasRewritten(input.step) && TappedRegionOf(evidence_, input).can_run_alone)
      is_news |= evidence_.Distrust(input);
  }
  return is_news;
}

// Extends the region past its inputs. An optimiser may have fused a node into the region, and still
// kept that node for its other readers.
Region Locator::Deepened(const Region& region) {
  std::set<ValueId> passed(region.interior.begin(), region.interior.end());
  for (const ValueId input : region.inputs) {
    if (evidence_.flow().At(input.step).kind == Step::Kind::kOp &&
        TappedRegionOf(evidence_, input).can_run_alone)
      passed.insert(input);
  }
  return RegionOf(evidence_.flow(), region.result, [&](ValueId input) {
    return !passed.contains(input) && evidence_.IsComparable(input);
  });
}

Region Locator::BackToIdenticalValues(ValueId amplifier) {
  return RegionOf(evidence_.flow(), amplifier, [&](ValueId input) {
    return evidence_.IsComparable(input) && evidence_.DistanceAt(input).is_identical;
  });
}

std::vector<ValueId> Locator::SourcesOf(const Region& region) {
  std::vector<ValueId> sources = region.inputs;
  sources.insert(sources.end(), region.guards.begin(), region.guards.end());
  const Step& step = evidence_.flow().At(region.result.step);
  if (step.kind == Step::Kind::kOp && !evidence_.flow().call().facts(step.node).is_self_contained) {
    if (const auto twin = evidence_.EarlierTwinOf(region.result)) sources.push_back(*twin);
  }
  std::erase_if(sources, [&](ValueId id) {
    return id == region.result || evidence_.flow().At(id.step).kind != Step::Kind::kOp;
  });
  return sources;
}

std::vector<Region> Locator::Cone(std::vector<ValueId> starts, const Test& test) {
  std::vector<Region> cone;
  std::set<ValueId> seen;
  while (!starts.empty()) {
    const ValueId id = starts.back();
    starts.pop_back();
    if (evidence_.flow().At(id.step).kind != Step::Kind::kOp || !seen.insert(id).second ||
        !test(id))
      continue;
    if (seen.size() % 256 == 1)
      options_.progress("tracing the difference back: " + Count(seen.size(), "value"));
    std::ranges::copy(SourcesOf(cone.emplace_back(TappedRegionOf(evidence_, id))),
                      std::back_inserter(starts));
  }
  return cone;
}

StillShows Locator::Accounts(ValueId id, double error) {
  if (symptoms_.endings.contains(id.step)) {
    const Both<const Outcome*> whole{&evidence_.runs(Side::kOwn).log().outcome,
                                     &evidence_.runs(Side::kBase).log().outcome};
    return [whole](const Both<Outcome>& alone) {
      return !EndDifferently(alone.own, *whole.own) && !EndDifferently(alone.base, *whole.base);
    };
  }
  return [error](const Both<Outcome>& alone) {
    if (!ResultOf(alone.own).has_value() || !ResultOf(alone.base).has_value()) return false;
    const Distance distance = DistanceBetween(ResultOf(alone.own), ResultOf(alone.base));
    return !distance.is_identical && distance.relative() >= kLeastShare * std::min(error, 1.0);
  };
}

ValueId Locator::NarrowAmplifier(ValueId amplifier) {
  constexpr size_t kMostValues = 16;
  const Region region = TappedRegionOf(evidence_, amplifier);
  if (!region.can_run_alone || region.interior.size() > kMostValues) return amplifier;
  std::vector<ValueId> values;
  std::vector<Fragment> fragments;
  for (const ValueId value : region.interior) {
    if (evidence_.flow().FactsOf(value.step).is_constant) continue;
    values.push_back(value);
    for (const Side side : {Side::kOwn, Side::kBase})
      fragments.push_back(BuildFragment(evidence_, TappedRegionOf(evidence_, value), side));
  }
  const std::vector<Outcome> outcomes = laboratory_.RunOn(options_.base, fragments, "amplifiers");
  for (size_t i = 0; i < values.size(); ++i) {
    const Both<Tensor> results{ResultOf(outcomes[2 * i]), ResultOf(outcomes[2 * i + 1])};
    if (results.own.has_value() && results.base.has_value() &&
        AssessInner(results, options_.replay).agreement() > Agreement::kClose)
      return values[i];
  }
  return amplifier;
}

Location Locator::Confirmed(const Region& found, Suspect suspect, double error) {
  options_.progress("narrowing " + evidence_.NameOf(found.result));
  Region whole = suspect.region;
  return {std::move(whole),
          Shrink(std::move(suspect), Accounts(found.result, error), evidence_, laboratory_), true};
}

void Locator::PreferThoseThatMatter(std::vector<Region>& first) {
  if (first.size() < 2 || !symptoms_.endings.empty() || symptoms_.values.empty()) return;
  std::vector<std::pair<ValueId, Tensor>> changes;
  changes.reserve(first.size());
  for (const Region& region : first)
    changes.emplace_back(region.result, evidence_.ValueOf(region.result, Side::kOwn));
  const Region rest = RegionOf(evidence_.flow(), symptoms_.values.front(), [&](ValueId id) {
    return evidence_.IsComparable(id) &&
           (!IsGross(id) || std::ranges::count(first, id, &Region::result) > 0);
  });
  const std::vector<Tensor> results =
      ResultsWith(rest, changes, options_.base, evidence_, laboratory_);
  std::set<ValueId> idle;
  for (size_t i = 1; i < results.size(); ++i) {
    const ValueId id = changes[i - 1].first;
    if (std::ranges::count(rest.inputs, id) > 0 &&
        DistanceBetween(results[i], results[0]).is_identical)
      idle.insert(id);
  }
  std::stable_partition(first.begin(), first.end(),
                        [&](const Region& region) { return !idle.contains(region.result); });
}

Locator::Hearing Locator::HearFirstGrossOps() {
  std::vector<ValueId> starts = NearestAtHand(
      evidence_.flow(), symptoms_.guards, [&](ValueId id) { return evidence_.IsComparable(id); });
  const auto is_gross = [&](ValueId id) { return IsGross(id); };
  // If a condition differs, the sides took different branches, so the search starts at the
  // conditions. Otherwise it starts at the failing values.
  if (std::ranges::none_of(starts, is_gross)) starts = symptoms_.values;
  std::vector<Region> first = Cone(starts, is_gross);
  std::erase_if(first, [&](const Region& region) {
    return heard_.contains(region.result) || std::ranges::any_of(SourcesOf(region), is_gross);
  });
  std::ranges::stable_sort(first, {},
                           [&](const Region& region) { return OrderOf(evidence_, region.result); });
  if (first.size() > kSuspectsAtOnce) first.resize(kSuspectsAtOnce);
  PreferThoseThatMatter(first);

  // A float64 side's inputs look the same once they are rounded, though they carry more digits. An
  // op that cancels the others therefore differs only together with the ops before it.
  const bool hides_digits = RunsInFloat64(options_.base) != RunsInFloat64(options_.replay.setup);
  std::vector<Suspect> suspects;
  for (const Region& region : first) {
    suspects.push_back({region});
    const int depths = hides_digits ? 4 : evidence_.WasRewritten(region.result.step) ? 2 : 0;
    for (int depth = 0; depth < depths; ++depth)
      suspects.push_back({Deepened(suspects.back().region)});
  }
  options_.progress("running " + Count(first.size(), "suspect") + " alone");
  RunAlone(suspects, evidence_, laboratory_);

  Hearing hearing;
  std::optional<std::set<ValueId>> inheritors;
  for (const Region& region : first) {
    const ValueId id = region.result;
    const bool is_ending = symptoms_.endings.contains(id.step);
    const double error = is_ending ? 1 : evidence_.DistanceAt(id).relative();
    const auto shown = std::ranges::find_if(suspects, [&](const Suspect& suspect) {
      return suspect.region.result == id && suspect.alone && Accounts(id, error)(*suspect.alone);
    });
    const bool shows_by_itself = shown != suspects.end() && shown->region.steps == region.steps;
    if (!shows_by_itself && !inheritors) inheritors = Inheritors(first);
    if (!shows_by_itself && inheritors->contains(id)) {
      amplifiers_.push_back(id);
      if (is_ending && !unconfirmed_) unconfirmed_ = {region, {region}};
    } else if (shown != suspects.end()) {
      // If an earlier kernel was just distrusted, another round may find an earlier culprit.
      return hearing.has_more ? hearing : Hearing{Confirmed(region, *shown, error)};
    } else if (region.can_run_alone && DistrustEnds(region)) {
      hearing.has_more = true;
      continue;
    } else if (!unconfirmed_ && evidence_.OpOf(id.step) != "Const") {
      unconfirmed_ = {region, {region}};
    }
    heard_.insert(id);
  }
  hearing.has_more |= first.size() == kSuspectsAtOnce;
  return hearing;
}

std::vector<std::pair<double, Region>> Locator::RankByAddedError() {
  std::vector<std::pair<double, Region>> ranked;
  for (Region& region : Cone(amplifiers_, [&](ValueId id) {
         return std::ranges::count(amplifiers_, id) > 0 || !evidence_.DistanceAt(id).is_identical;
       })) {
    double inherited = 0;
    for (const ValueId source : SourcesOf(region))
      inherited = std::max(inherited, evidence_.DistanceAt(source).relative());
    const double added = evidence_.DistanceAt(region.result).relative() - inherited;
    if (added > 0 && !heard_.contains(region.result)) ranked.emplace_back(added, std::move(region));
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, Region>::first);
  // In a long chain of amplifiers, only the op with identical inputs is sure to be an origin.
  if (ranked.size() > kSuspectsAtOnce) {
    ranked.erase(
        std::remove_if(ranked.begin() + kSuspectsAtOnce, ranked.end(),
                       [&](const auto& entry) { return !HasIdenticalInputs(entry.second); }),
        ranked.end());
  }
  ranked.resize(std::min(ranked.size(), 2 * kSuspectsAtOnce));
  return ranked;
}

// No op makes a gross error by itself, so the earlier ops are tried in order of the error they add.
Locator::Hearing Locator::HearInexactOps() {
  const std::vector<std::pair<double, Region>> ranked = RankByAddedError();
  std::vector<Suspect> suspects;
  suspects.reserve(ranked.size());
  for (const auto& [added, region] : ranked) suspects.push_back({region});
  options_.progress("searching for the rounding error that was amplified");
  RunAlone(suspects, evidence_, laboratory_);
  Hearing hearing{.has_more = !ranked.empty()};
  bool has_false_match = false;
  for (size_t i = 0; const auto& [added, region] : ranked) {
    const Suspect& suspect = suspects[i++];
    if (suspect.alone && Accounts(region.result, added)(*suspect.alone)) {
      if (has_false_match) break;
      hearing.location = Confirmed(region, suspect, added);
      if (!IsGross(region.result))
        hearing.location->amplifier = NarrowAmplifier(amplifiers_.front());
      break;
    }
    if (suspect.alone && HasIdenticalInputs(region) && DistrustEnds(region)) {
      has_false_match = true;
    } else {
      heard_.insert(region.result);
    }
  }
  return hearing;
}

std::optional<Location> Locator::Locate() {
  for (const auto hear : {&Locator::HearFirstGrossOps, &Locator::HearInexactOps}) {
    for (int round = 0; round < kMostHearings; ++round) {
      Hearing hearing = (this->*hear)();
      if (hearing.location) return std::move(hearing.location);
      if (!hearing.has_more) break;
    }
  }
  return unconfirmed_;
}

}  // namespace tfreplay
