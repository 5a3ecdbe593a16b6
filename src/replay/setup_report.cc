#include "replay/setup_report.h"

#include <algorithm>

#include "base/text.h"
#include "core/switch_names.h"
#include "runtime/gpus.h"
#include "runtime/machine.h"

namespace tfreplay {
namespace {

std::string PlaceOf(const std::string& target) { return target.empty() ? "this machine" : target; }

std::string OnlyIn(const std::vector<std::string>& these, const std::vector<std::string>& those) {
  std::vector<std::string> extra;
  std::ranges::copy_if(these, std::back_inserter(extra),
                       [&](const auto& item) { return std::ranges::count(those, item) == 0; });
  return extra.empty() ? "none of its own" : Join(extra, " ");
}

std::string DeviceCounts(const std::vector<Device>& devices) {
  std::map<std::string, int> counts;
  for (const Device& device : devices) {
    if (!device.type.starts_with("XLA_")) ++counts[device.type];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [type, count] : counts) parts.push_back(std::to_string(count) + " " + type);
  return Join(parts, ", ");
}

}  // namespace

void SetupReport::Add(const std::string& name, const std::string& recorded,
                      const std::string& replayed) {
  const auto is_same = [&](const SetupDifference& known) {
    return known.name == name && known.recorded == recorded;
  };
  if (recorded != replayed && std::ranges::none_of(differences_, is_same))
    differences_.push_back({name, recorded, replayed});
}

void SetupReport::CompareProcess(const ProcessBegin& recorded, const RuntimeInfo& runtime) {
  place_ = runtime.place;
  Add("tensorflow",
      recorded.tensorflow_version.empty() ? kNotRecorded : recorded.tensorflow_version,
      runtime.version);
  if (recorded.machine.cores == 0) return;
  const Machine here = ThisMachine();
  Add("cpu", recorded.machine.cpu_model, here.cpu_model);
  Add("cpu features", OnlyIn(recorded.machine.cpu_features, here.cpu_features),
      OnlyIn(here.cpu_features, recorded.machine.cpu_features));
  Add("cores", std::to_string(recorded.machine.cores), std::to_string(here.cores));
}

void SetupReport::CompareSettings(const Settings::Values& recorded, const Settings::Values& here) {
  for (const auto& [key, value] : recorded)
    Add(key, value, here.contains(key) ? here.at(key) : "default");
  for (const auto& [key, value] : here) {
    if (!recorded.contains(key))
      Add(key, source_ == SourceKind::kRecording ? "default" : kNotRecorded, value);
  }
}

void SetupReport::CompareDevices(const std::vector<Device>& recorded,
                                 const std::vector<Device>& here) {
  if (recorded.empty()) return;
  Add("devices", DeviceCounts(recorded), DeviceCounts(here));
  if (!here.empty() && !gpu_change_ && CountGpus(recorded) != CountGpus(here))
    gpu_change_ = {CountGpus(recorded), CountGpus(here)};
}

void SetupReport::CompareTf32(const Settings::Values& chosen) {
  if (chosen.contains(kTf32)) Add(kTf32, recorded_tf32_ ? "on" : "off", chosen.at(kTf32));
}

void SetupReport::CompareTargets(const std::string& recorded) {
  Add("target", PlaceOf(recorded), PlaceOf(place_));
}

std::vector<SetupDifference> SetupReport::Finish() {
  if (!moved_.empty())
    Add("placement", JoinSome({moved_.begin(), moved_.end()}, 4), PlaceOf(place_) + "'s devices");
  return std::move(differences_);
}

}  // namespace tfreplay
