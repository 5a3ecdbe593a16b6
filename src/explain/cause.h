// Finds the cause of a difference: the smallest change of settings that makes two setups agree.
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

// Runs one experiment under different settings, and checks whether the symptom still shows. Each
// new combination of settings costs a trial in a worker; the outcomes are cached. Not thread-safe.
class CauseFinder {
 public:
  // How to test a side whose results vary from run to run.
  struct Variation {
    int runs = 1;
    bool is_against_itself = false;  // Every change is then made on both sides.
  };

  // `as_set` is what the experiment does with no change. The references must outlive the finder.
  CauseFinder(Experiment experiment, const Symptom& symptom, const CompareOptions& options,
              const Both<Outcome>& as_set, Variation variation);

  // Returns whether the two setups agree once these changes are made.
  bool Removes(const SettingChanges& changes);
  // Returns no changes if no setting removes the difference. `recorded` are the source's settings.
  SettingChanges Find(const Settings::Values& recorded);
  // Where leaving the GPU is the cause, turning TensorFloat-32 off may be enough.
  SettingChanges IntoTf32(const SettingChanges& changes);

 private:
  const Outcome& OutcomeWith(const Setup& setup, std::map<Settings::Values, Outcome>& known);
  // Bisects `changes` to a minimal part that, together with `background`, removes the difference.
  // All of them together must remove it.
  SettingChanges Fewest(const SettingChanges& background, const SettingChanges& changes);
  // Narrows "grappler=off" to single Grappler passes, if those are enough.
  SettingChanges IntoPasses(SettingChanges changes);

  Experiment experiment_;
  const Symptom& symptom_;
  const CompareOptions& options_;
  Variation variation_;
  Both<std::map<Settings::Values, Outcome>> outcomes_;
};

// "grappler.remapping=off", or several with commas.
std::string CauseText(const SettingChanges& changes);

}  // namespace tfreplay
