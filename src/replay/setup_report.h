#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/settings.h"
#include "tfreplay/replay.h"

namespace tfreplay {

constexpr const char* kNotRecorded = "not recorded";

// Gathers how the replay's setup differs from the recorded one, each difference once.
class SetupReport {
 public:
  // `target` is the cluster that the replay runs on, if there is one.
  SetupReport(SourceKind source, std::string target)
      : source_(source), target_(std::move(target)) {}

  void CompareProcess(const ProcessBegin& recorded, const std::string& version_here);
  void CompareSettings(const Settings::Values& recorded, const Settings::Values& here);
  void CompareDevices(const std::vector<Device>& recorded, const std::vector<Device>& here);
  void CompareTargets(const std::string& recorded);
  void NoteMovedDevices(const std::set<std::string>& devices) {
    moved_.insert(devices.begin(), devices.end());
  }

  std::vector<SetupDifference> Finish();

 private:
  void Add(const std::string& name, const std::string& recorded, const std::string& replayed);

  SourceKind source_;
  std::string target_;
  std::vector<SetupDifference> differences_;
  std::set<std::string> moved_;
};

}  // namespace tfreplay
