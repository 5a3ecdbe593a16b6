// Reads dumps of watched tensors: TensorFlow's folders, and our own files.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "base/file.h"
#include "graph/tf_messages.h"
#include "tfreplay/debug_publisher.h"

namespace tfreplay {

struct DumpEntry {
  uint64_t run = 0;
  // The value is opaque until TensorDump::Load reads it. In a folder even the dtype is kInvalid,
  // since file names do not give it.
  DebugTensor tensor;
  size_t place = 0;  // For the dump's own use.
};

constexpr const char* kLacksTensors = "tensors are missing, as the disk budget was used up";

struct DumpIndex {
  std::map<uint64_t, CoreMetadata> runs;
  std::vector<DumpEntry> entries;  // By run, and then in the order in which they were made.
  std::vector<std::string> losses;
};

class TensorDump {
 public:
  // Builds the index, without loading the large values. Returns null if `path` is no dump. Throws
  // Error.
  static std::unique_ptr<TensorDump> Open(const fs::path& path);
  virtual ~TensorDump() = default;

  [[nodiscard]] const DumpIndex& index() const { return index_; }
  // Each throws Error if that part is damaged.
  virtual Tensor Load(const DumpEntry& entry) = 0;
  virtual std::vector<tf::GraphDef> GraphsOf(uint64_t run) = 0;

 protected:
  DumpIndex index_;
};

// Each is null if `path` is not of that sort.
std::unique_ptr<TensorDump> OpenDumpFolder(const fs::path& path);
std::unique_ptr<TensorDump> OpenDumpFile(const fs::path& path);

struct Neighbours {
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> consumers;
};

// Skips the Copy and Debug nodes that TensorFlow's debugger has added. Returns nothing if there is
// no such node.
std::optional<Neighbours> NeighboursOf(const std::string& node,
                                       const std::vector<tf::GraphDef>& graphs);

}  // namespace tfreplay
