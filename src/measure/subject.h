// A Subject is what `bench` and `trace` measure: a recording's calls, or a model's one call.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "source/source.h"
#include "tfreplay/cluster.h"
#include "tfreplay/replay.h"
#include "trace/chrome_trace.h"

namespace tfreplay {

// The successful calls of one session that have one signature.
struct CallGroup {
  std::string description;
  CallKind kind = CallKind::kRun;
  CallId session = CallId::kNone;
  CallId first_call = CallId::kNone;
  uint64_t calls = 0;
  // It is an eager op that prepares for the program's functions, by making variables or iterators.
  bool is_startup = false;
};

struct Timing {
  ClusterRun run;
  int threads = 1;
  int64_t peak_bytes = -1;  // Only in a traced pass.
};

// Its functions may be called only during CallObserver::Finished.
struct FinishedCall {
  std::optional<size_t> group;  // Nothing for one that failed, as it did when it was recorded.
  CallSpan span;
  Timing timing;
  // Runs the call again, traced if it was, and returns nothing on failure. The function is empty
  // for a call that changes state.
  std::function<std::optional<Timing>(const Repetition&)> repeat;
  // Calls its argument while this TensorFlow's process is suspended.
  std::function<void(const std::function<void()>&)> while_frozen;
};

class CallObserver {
 public:
  virtual ~CallObserver() = default;

  // In a traced pass, before each call.
  virtual bool WantsTrace(std::optional<size_t> group) = 0;
  // For each call in the range that runs ops.
  virtual void Finished(const FinishedCall& call) = 0;
};

struct PassResult {
  std::string tensorflow_version;
  std::optional<Verdict> verdict;  // Nothing for a model that ran, which has no recorded results.
  std::string finding;             // The text of the finding behind a verdict worse than close.
  std::vector<std::string> notes;
  Coverage coverage;
  // For a model.
  NamedTensors first_outputs;
  std::string cost_graph;
  bool was_widened = false;
  // For a recording.
  bool has_losses = false;  // A gap, damage or a torn end comes before its last chosen call.
  bool stopped_at_damage = false;
  const char* product = "TensorFlow";  // Whose version `tensorflow_version` is.

  [[nodiscard]] bool has_failed() const { return verdict > Verdict::kDiverged; }
  [[nodiscard]] bool is_converted() const { return std::string_view(product) != "TensorFlow"; }
};

enum class Pass { kTimed, kTraced };

class Subject {
 public:
  virtual ~Subject() = default;

  [[nodiscard]] virtual const std::vector<CallGroup>& groups() const = 0;
  // Empty if the source does not say.
  [[nodiscard]] virtual std::string recorded_version() const = 0;
  [[nodiscard]] virtual bool is_model() const = 0;
  // Runs everything once, in a new TensorFlow. Thread-safe. Throws Error.
  virtual PassResult Run(const Setup& setup, Pass pass, CallObserver& observer) const = 0;
};

// The setup in `options` plays no part. Each throws Error.
std::unique_ptr<Subject> RecordedSubject(SourceOpener open, const ReplayOptions& options);
std::unique_ptr<Subject> ModelSubject(const ModelPlan& plan, const ReplayOptions& options);

}  // namespace tfreplay
