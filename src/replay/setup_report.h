// Gathers the ways in which a replay's setup differs from the recorded one, each of them once.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/runtime_values.h"
#include "runtime/settings.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// A SetupDifference's value where the source does not say. It is part of the JSON, so it never
// changes.
constexpr const char* kNotRecorded = "not recorded";

class SetupReport {
 public:
  explicit SetupReport(SourceKind source) : source_(source) {}

  // Must come before the others.
  void CompareProcess(const ProcessBegin& recorded, const RuntimeInfo& runtime);
  void CompareSettings(const Settings::Values& recorded, const Settings::Values& here);
  void CompareDevices(const std::vector<Device>& recorded, const std::vector<Device>& here);
  [[nodiscard]] const std::optional<GpuChange>& gpu_change() const { return gpu_change_; }
  void NoteRecordedTf32(bool is_on) { recorded_tf32_ = is_on; }
  [[nodiscard]] bool recorded_tf32() const { return recorded_tf32_; }
  void CompareTf32(const Settings::Values& chosen);
  void CompareTargets(const std::string& recorded);
  void NoteMovedDevices(const std::set<std::string>& devices) {
    moved_.insert(devices.begin(), devices.end());
  }

  std::vector<SetupDifference> Finish();

 private:
  void Add(const std::string& name, const std::string& recorded, const std::string& replayed);

  SourceKind source_;
  std::string place_;  // As in RuntimeInfo.
  std::vector<SetupDifference> differences_;
  std::set<std::string> moved_;
  std::optional<GpuChange> gpu_change_;
  bool recorded_tf32_ = true;
};

}  // namespace tfreplay
