// Makes and parses the file names in a dump folder, as TensorFlow lays it out.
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
// TensorFlow's debugger adds nodes with such names to a graph, for the tensors that it watches.
constexpr std::string_view kDebugNodePrefix = "__dbg_";
constexpr std::string_view kCopyNodePrefix = "__copy_";
// If a node has a stand-in name in a dump's graph, this attr holds its real name.
constexpr const char* kRealNameAttr = "_tfreplay_name";

// Returns the name itself if it is safe to use as a relative path. Otherwise returns a short
// stand-in name that includes its hash.
std::string SafeNodeName(std::string_view node);
bool IsStandInName(std::string_view node);

// "run_12" gives 12. Any other name gives nothing.
std::optional<uint64_t> RunOfFolder(std::string_view folder);

std::string FolderOfDevice(std::string_view device);
// `folder` must start with kDevicePrefix.
std::string DeviceOfFolder(std::string_view folder);

// The path is relative to the device's folder.
std::string PathOfTensor(const WatchKey& key, int64_t time_us);

struct DumpedName {
  WatchKey key;
  int64_t time_us = 0;
  int clash = 0;  // Counts those with the same time.
};
std::optional<DumpedName> ParseTensorPath(std::string_view path);

}  // namespace tfreplay
