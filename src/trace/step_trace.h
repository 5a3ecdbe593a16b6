// A StepTrace lists the ops that one call ran, with their times. It is read from a RunMetadata.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "base/file.h"
#include "graph/tensor_name.h"

namespace google::protobuf::io {
class CodedInputStream;
}

namespace tfreplay {

// One run of one op. Its string views are valid for as long as its trace lives.
struct OpRun {
  std::string_view node;
  std::string_view op;
  std::string_view inputs;   // "a, b:1, ^c".
  std::string_view details;  // Its NodeExecStats, if the trace keeps those.
  int64_t start_us = 0;      // Since the Unix epoch.
  int64_t duration_us = 0;
  int64_t duration_ns = 0;
  uint32_t device = 0;
  uint16_t start_extra_ns = 0;  // Orders the ops that start within one microsecond.

  [[nodiscard]] int64_t end_us() const { return start_us + duration_us; }
  // Parses `inputs`. A transfer between devices has one: the node whose output it carries.
  [[nodiscard]] std::vector<TensorName> Inputs() const;
  // Its time is that of other ops: it calls a function, or waits for another device.
  [[nodiscard]] bool OnlyWaits() const;
};

class StepTrace {
 public:
  enum class Keep { kTimes, kDetails };

  // Takes a serialised RunMetadata. Throws Error if it does not parse.
  static StepTrace Parse(std::string_view run_metadata, Keep keep);
  // Reads a piece at a time. Nothing unless the file is a RunMetadata with at least one op.
  static std::optional<StepTrace> Load(const fs::path& path, Keep keep);

  [[nodiscard]] const std::vector<std::string>& devices() const { return devices_; }
  // In the order in which they started.
  [[nodiscard]] const std::deque<OpRun>& ops() const { return ops_; }

  // Whether an executor ran it. The other rows are a GPU's streams and the profiler's threads,
  // which show the same nodes again.
  [[nodiscard]] bool IsOfExecutor(const OpRun& op) const;

 private:
  using Input = google::protobuf::io::CodedInputStream;

  bool Read(Input& input, Keep keep);
  bool ReadDevice(Input& input, Keep keep);
  std::string_view Store(std::string_view text);

  std::unique_ptr<std::pmr::monotonic_buffer_resource> text_ =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
  std::vector<std::string> devices_;
  std::deque<OpRun> ops_;
};

// For each op of a trace, the runs that made its inputs: the latest of each node before it.
// `visit` gets the places of both in ops(), with consumers in order.
void ForEachEdge(
    const StepTrace& trace,
    const std::function<void(size_t from, size_t to, const TensorName& tensor)>& visit);

}  // namespace tfreplay
