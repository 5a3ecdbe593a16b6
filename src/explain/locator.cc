#include "explain/locator.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "replay/tolerances.h"

namespace tfreplay {
namespace {

constexpr size_t kSuspectsAtOnce = 12;
constexpr int kMostRounds = 16;
// An op is a cause if it makes this share of its error by itself.
constexpr double kLeastShare = 0.1;

}  // namespace

bool Locator::IsSymptom(ValueId id) const { return std::ranges::count(symptoms_.values, id) > 0; }

bool Locator::IsAtHand(ValueId id) {
  return !dissolved_.contains(id) && evidence_.IsComparable(id);
}

bool Locator::IsGross(ValueId id) {
  if (IsSymptom(id)) return true;
  const Distance distance = evidence_.DistanceAt(id);
  if (distance.is_identical) return false;
  const KernelRun* run = evidence_.flow().At(id.step).run;
  const TappedValue* value = run != nullptr ? run->OutputAt(id.slot) : nullptr;
  return value == nullptr ||
         distance.Exceeds(ToleranceFor(options_.replay, "", value->tensor.dtype()));
}

bool Locator::WasRewritten(ValueId id) {
  const KernelRun* own = evidence_.RunOf(id.step, Side::kOwn);
  const KernelRun* base = evidence_.RunOf(id.step, Side::kBase);
  return own == nullptr || base == nullptr || !AreAlike(*own->kernel, *base->kernel) ||
         evidence_.runs(Side::kOwn).IsShared(evidence_.flow().At(id.step).node);
}

Region Locator::RegionAt(ValueId id) {
  return RegionOf(evidence_.flow(), id, [&](ValueId input) { return IsAtHand(input); });
}

// An optimiser may reach past a node that stays, because it has other readers.
Region Locator::Deepened(const Region& region) {
  std::set<ValueId> passed(region.interior.begin(), region.interior.end());
  for (const ValueId input : region.inputs) {
    if (evidence_.flow().At(input.step).kind == Step::Kind::kOp && RegionAt(input).can_run_alone)
      passed.insert(input);
  }
  return RegionOf(evidence_.flow(), region.result,
                  [&](ValueId input) { return !passed.contains(input) && IsAtHand(input); });
}

Region Locator::BackToIdenticalValues(ValueId amplifier) {
  return RegionOf(evidence_.flow(), amplifier, [&](ValueId input) {
    return IsAtHand(input) && evidence_.DistanceAt(input).is_identical;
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
    options_.progress("following the difference back: " + Count(seen.size(), "value"));
    std::ranges::copy(SourcesOf(cone.emplace_back(RegionAt(id))), std::back_inserter(starts));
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

Location Locator::Confirmed(const Region& found, Suspect suspect, double error) {
  options_.progress("narrowing " + evidence_.NameOf(found.result));
  Region whole = suspect.region;
  return {std::move(whole),
          Shrink(std::move(suspect), Accounts(found.result, error), evidence_, laboratory_), true};
}

Locator::Hearing Locator::HearFirstGrossOps() {
  std::vector<ValueId> starts =
      NearestAtHand(evidence_.flow(), symptoms_.guards, [&](ValueId id) { return IsAtHand(id); });
  const auto is_gross = [&](ValueId id) { return IsGross(id); };
  // A result that another branch gave says nothing about its own op.
  if (std::ranges::none_of(starts, is_gross)) starts = symptoms_.values;
  std::vector<Region> first = Cone(starts, is_gross);
  std::erase_if(first, [&](const Region& region) {
    return heard_.contains(region.result) || std::ranges::any_of(SourcesOf(region), is_gross);
  });
  std::ranges::stable_sort(first, {}, [&](const Region& region) {
    return evidence_.flow().At(region.result.step).newest;
  });
  if (first.size() > kSuspectsAtOnce) first.resize(kSuspectsAtOnce);

  std::vector<Suspect> suspects;
  for (const Region& region : first) {
    suspects.push_back({region});
    for (int depth = 0; depth < 2 && WasRewritten(region.result); ++depth)
      suspects.push_back({Deepened(suspects.back().region)});
  }
  options_.progress("running " + Count(first.size(), "suspect") + " alone");
  RunAlone(suspects, evidence_, laboratory_);

  Hearing hearing;
  for (const Region& region : first) {
    const ValueId id = region.result;
    const double error =
        symptoms_.endings.contains(id.step) ? 1 : evidence_.DistanceAt(id).relative();
    const auto shown = std::ranges::find_if(suspects, [&](const Suspect& suspect) {
      return suspect.region.result == id && suspect.alone && Accounts(id, error)(*suspect.alone);
    });
    // A false match before it may be hiding an earlier one.
    if (shown != suspects.end() && hearing.has_dissolved) break;
    if (shown != suspects.end()) return {Confirmed(region, *shown, error)};
    if (!IsSymptom(id) && WasRewritten(id)) {
      dissolved_.insert(id);
      hearing.has_dissolved = true;
      continue;
    }
    heard_.insert(id);
    const bool inputs_are_identical = std::ranges::all_of(
        SourcesOf(region), [&](ValueId input) { return evidence_.DistanceAt(input).is_identical; });
    if (!inputs_are_identical) amplifiers_.push_back(id);
    if (!unconfirmed_ && (inputs_are_identical || symptoms_.endings.contains(id.step)))
      unconfirmed_ = {region, {region}};
  }
  hearing.has_dissolved |= first.size() == kSuspectsAtOnce;
  return hearing;
}

// No op makes a gross error by itself, so the ops before are ranked by how much error they add.
std::optional<Location> Locator::FindAmplifiedOp() {
  std::vector<std::pair<double, Region>> ranked;
  for (Region& region : Cone(amplifiers_, [&](ValueId id) {
         return IsSymptom(id) || !evidence_.DistanceAt(id).is_identical;
       })) {
    double inherited = 0;
    for (const ValueId source : SourcesOf(region))
      inherited = std::max(inherited, evidence_.DistanceAt(source).relative());
    const double added = evidence_.DistanceAt(region.result).relative() - inherited;
    if (added > 0 && !heard_.contains(region.result)) ranked.emplace_back(added, std::move(region));
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, Region>::first);
  // In a long chain of amplifiers, only the op with identical inputs is sure to be an origin.
  constexpr size_t kMostByRank = 3 * kSuspectsAtOnce;
  const auto has_inexact_input = [&](const auto& entry) {
    return std::ranges::any_of(SourcesOf(entry.second),
                               [&](ValueId id) { return !evidence_.DistanceAt(id).is_identical; });
  };
  if (ranked.size() > kMostByRank)
    ranked.erase(std::remove_if(ranked.begin() + kMostByRank, ranked.end(), has_inexact_input),
                 ranked.end());
  ranked.resize(std::min(ranked.size(), kMostByRank + kSuspectsAtOnce));

  for (size_t start = 0; start < ranked.size(); start += kSuspectsAtOnce) {
    std::vector<Suspect> suspects;
    for (size_t i = start; i < std::min(ranked.size(), start + kSuspectsAtOnce); ++i)
      suspects.push_back({ranked[i].second});
    options_.progress("looking for the rounding that was amplified");
    RunAlone(suspects, evidence_, laboratory_);
    for (size_t i = 0; i < suspects.size(); ++i) {
      const auto& [added, region] = ranked[start + i];
      if (const auto& alone = suspects[i].alone; !alone || !Accounts(region.result, added)(*alone))
        continue;
      Location location = Confirmed(region, suspects[i], added);
      location.amplifier = amplifiers_.front();
      return location;
    }
  }
  return std::nullopt;
}

std::optional<Location> Locator::Locate() {
  for (int round = 0; round < kMostRounds; ++round) {
    Hearing hearing = HearFirstGrossOps();
    if (hearing.location) return std::move(hearing.location);
    if (!hearing.has_dissolved) break;
  }
  if (unconfirmed_ && amplifiers_.empty()) return unconfirmed_;
  std::optional<Location> amplified = FindAmplifiedOp();
  return amplified ? amplified : unconfirmed_;
}

}  // namespace tfreplay
