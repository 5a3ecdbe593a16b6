// Finds the smallest change of settings that makes two setups agree.
#pragma once

#include "compare/repetition.h"
#include "runtime/settings.h"

namespace tfreplay {

struct SettingChange {
  std::string key;
  std::string value;
  bool is_on_base = false;
};
using SettingChanges = std::vector<SettingChange>;

// Something that shows a difference between the two setups.
class CauseFinder {
 public:
  // `as_set` is what the experiment does with no change. The references must outlive the finder.
  CauseFinder(Experiment experiment, const Symptom& symptom, const CompareOptions& options,
              const Both<Outcome>& as_set);

  bool Removes(const SettingChanges& changes);
  // Empty if no setting does. `recorded` are the source's own settings.
  SettingChanges Find(const Settings::Values& recorded);

 private:
  const Outcome& OutcomeWith(const Setup& setup, std::map<Settings::Values, Outcome>& known);
  // With `background` they remove it; this is as few of them as do.
  SettingChanges Fewest(const SettingChanges& background, const SettingChanges& changes);
  SettingChanges IntoPasses(SettingChanges changes);

  Experiment experiment_;
  const Symptom& symptom_;
  const CompareOptions& options_;
  Both<std::map<Settings::Values, Outcome>> outcomes_;
};

// "grappler.remapping=off", or several with commas.
std::string CauseText(const SettingChanges& changes);

}  // namespace tfreplay
