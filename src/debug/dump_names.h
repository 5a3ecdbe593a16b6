// The names in a dump folder, as TensorFlow lays it out.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include "tfreplay/debug_publisher.h"

namespace tfreplay {

constexpr std::string_view kDumpPrefix = "_tfdbg_";
constexpr std::string_view kCoreMetadataPrefix = "_tfdbg_core_metadata_";
constexpr std::string_view kDevicePrefix = "_tfdbg_device_";
constexpr std::string_view kGraphPrefix = "_tfdbg_graph_";
constexpr std::string_view kRunPrefix = "run_";
// An empty file, in the root of a run that the disk budget cut short.
constexpr std::string_view kIncompleteMark = "_tfdbg_incomplete";
// On a node that a dump's graph has under a stand-in name.
constexpr const char* kRealNameAttr = "_tfreplay_name";

// The name itself if it is a harmless relative path. Otherwise one short word that stands in for
// it.
std::string SafeNodeName(std::string_view node);
bool IsStandInName(std::string_view node);

std::string FolderOfDevice(std::string_view device);
std::string DeviceOfFolder(std::string_view folder);

// Below the device's folder.
std::string PathOfTensor(const WatchKey& key, int64_t time_us);

struct DumpedName {
  WatchKey key;
  int64_t time_us = 0;
  int clash = 0;  // Counts those with the same time.
};
std::optional<DumpedName> ParseTensorPath(std::string_view path);

}  // namespace tfreplay
