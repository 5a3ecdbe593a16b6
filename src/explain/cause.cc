#include "explain/cause.h"

#include <array>

#include "base/text.h"
#include "core/assertion.h"
#include "core/switch_names.h"
#include "runtime/base_setup.h"

namespace tfreplay {
namespace {

using Values = Settings::Values;

// The passes that change arithmetic come first, since another pass may only enable one of them.
constexpr std::array kPasses = {"arithmetic_optimization",
                                "constant_folding",
                                "remapping",
                                "auto_mixed_precision",
                                "auto_mixed_precision_cpu",
                                "auto_mixed_precision_onednn_bfloat16",
                                "layout_optimizer",
                                "common_subgraph_elimination",
                                "loop_optimization",
                                "shape_optimization",
                                "implementation_selector",
                                "function_optimization",
                                "dependency_optimization",
                                "model_pruning",
                                "debug_stripper",
                                "memory_optimization",
                                "pin_to_host_optimization",
                                "scoped_allocator_optimization"};

constexpr size_t kLikelyPasses = 3;

SettingChanges Joined(SettingChanges first, const SettingChanges& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string Lookup(const Values& values, const std::string& key) {
  return values.contains(key) ? values.at(key) : "";
}

// A switch is turned off on the side that has it on. Anything else gets the base's value.
SettingChange Reconcile(const std::string& key, const std::string& own, const std::string& base) {
  const bool is_count = Settings::IsCount(key);
  if (!is_count && !key.starts_with("env.")) return {key, "off", own == "off" || base == "on"};
  if (!base.empty()) return {key, base};
  return is_count && key != "gpus" ? SettingChange{key, "0"} : SettingChange{key, own, true};
}

SettingChanges DifferingSettings(const CompareOptions& options, const Values& recorded) {
  Values own = options.replay.setup.settings;
  Values base = options.base.settings;
  own.insert(recorded.begin(), recorded.end());
  base.insert(recorded.begin(), recorded.end());
  Values keys = own;
  keys.insert(base.begin(), base.end());
  keys.erase("precision");  // The user asked about float64, so that is no cause to report.
  SettingChanges changes;
  for (const auto& [key, value] : keys) {
    if (Lookup(own, key) != Lookup(base, key))
      changes.push_back(Reconcile(key, Lookup(own, key), Lookup(base, key)));
  }
  return changes;
}

}  // namespace

CauseFinder::CauseFinder(Experiment experiment, const Symptom& symptom,
                         const CompareOptions& options, const Both<Outcome>& as_set,
                         Variation variation)
    : experiment_(std::move(experiment)),
      symptom_(symptom),
      options_(options),
      variation_(variation) {
  outcomes_.own[options.replay.setup.settings] = as_set.own;
  outcomes_.base[options.base.settings] = as_set.base;
}

const Outcome& CauseFinder::OutcomeWith(const Setup& setup, std::map<Values, Outcome>& known) {
  const auto [entry, is_new] = known.try_emplace(setup.settings);
  if (is_new) entry->second = std::move(RunTrial(experiment_, options_, setup).front());
  return entry->second;
}

bool CauseFinder::Removes(const SettingChanges& changes) {
  options_.progress("trying " + Abridged(CauseText(changes), 60));
  Both<Setup> setups{options_.replay.setup, options_.base};
  for (const auto& [key, value, is_on_base] : changes)
    (is_on_base ? setups.base : setups.own).settings[key] = value;
  if (variation_.is_against_itself) setups.base = setups.own;
  // One agreeing run may be luck. Each try is two runs.
  for (int run = 0; variation_.runs > 1; run += 2) {
    if (run >= variation_.runs) return true;
    const auto trial = [&](const Setup& setup) {
      return std::move(RunTrial(experiment_, options_, setup).front());
    };
    const auto [own, base] =
        AtOnce([&] { return trial(setups.own); }, [&] { return trial(setups.base); });
    if (symptom_.ShowsIn(own, base)) return false;
  }
  // Each side is known to agree with itself.
  if (AreSameSetup(setups.own, setups.base, options_.launchers->installations)) return true;
  const auto [own, base] = AtOnce([&] { return &OutcomeWith(setups.own, outcomes_.own); },
                                  [&] { return &OutcomeWith(setups.base, outcomes_.base); });
  return !symptom_.ShowsIn(*own, *base);
}

SettingChanges CauseFinder::Fewest(const SettingChanges& background,
                                   const SettingChanges& changes) {
  TFREPLAY_ASSERT(!changes.empty());
  if (changes.size() == 1) return changes;
  const auto middle = changes.begin() + std::ssize(changes) / 2;
  const SettingChanges front(changes.begin(), middle);
  const SettingChanges back(middle, changes.end());
  if (Removes(Joined(background, front))) return Fewest(background, front);
  if (Removes(Joined(background, back))) return Fewest(background, back);
  const SettingChanges needed = Fewest(Joined(background, back), front);
  return Joined(needed, Fewest(Joined(background, needed), back));
}

SettingChanges CauseFinder::IntoPasses(SettingChanges changes) {
  const auto grappler = std::ranges::find(changes, "grappler", &SettingChange::key);
  if (grappler == changes.end()) return changes;
  SettingChanges passes;
  for (const char* pass : kPasses)
    passes.push_back({std::string("grappler.") + pass, "off", grappler->is_on_base});
  SettingChanges others = changes;
  others.erase(others.begin() + (grappler - changes.begin()));
  for (const SettingChange& likely : std::span(passes).first(kLikelyPasses)) {
    if (Removes(Joined(others, {likely}))) return Joined(others, {likely});
  }
  return Removes(Joined(others, passes)) ? Joined(others, Fewest(others, passes)) : changes;
}

SettingChanges CauseFinder::IntoTf32(const SettingChanges& changes) {
  SettingChanges narrower = changes;
  const auto gpus = std::ranges::find(narrower, "gpus", &SettingChange::key);
  if (gpus == narrower.end() || gpus->value != "0") return changes;
  *gpus = {kTf32, "off", gpus->is_on_base};
  return Removes(narrower) ? narrower : changes;
}

SettingChanges CauseFinder::Find(const Values& recorded) {
  SettingChanges differing = DifferingSettings(options_, recorded);
  // A variable that makes this setup unsteady would only do the same to the base.
  for (SettingChange& change : differing) {
    if (variation_.runs > 1 && change.is_on_base && change.key.starts_with("env."))
      change = {change.key, ""};
  }
  if (!differing.empty() && Removes(differing)) return IntoPasses(Fewest({}, differing));
  // The difference comes from the versions, one of which may have changed a default or an
  // optimiser.

  for (const bool is_on_base : {false, true}) {
    if (is_on_base && variation_.is_against_itself) break;
    SettingChanges changes = differing;
    for (const auto& [key, value] : {std::pair("onednn", "off"), std::pair("grappler", "off"),
                                     std::pair("xla", "off"), std::pair("threads", "1")}) {
      if (std::ranges::count(differing, key, &SettingChange::key) == 0)
        changes.push_back({key, value, is_on_base});
    }
    if (Lookup(recorded, kTf32) == "on" &&
        std::ranges::count(differing, kTf32, &SettingChange::key) == 0)
      changes.push_back({kTf32, "off", is_on_base});
    if (Removes(changes)) return IntoPasses(Fewest({}, changes));
  }
  return {};
}

std::string CauseText(const SettingChanges& changes) {
  std::vector<std::string> parts;
  for (const SettingChange& change : changes) parts.push_back(change.key + "=" + change.value);
  return Join(parts, ",");
}

}  // namespace tfreplay
