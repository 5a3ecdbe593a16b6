// A ModelRuntime is ONNX Runtime or LiteRT, in a confined worker that holds one model at a time.
#pragma once

#include "converted/converted_options.h"
#include "interchange/converted_file.h"
#include "runtime/worker_launchers.h"

namespace tfreplay {

// A crash is the status kAborted, and a hang kDeadlineExceeded. The next Load starts another
// worker. Not thread-safe.
class ModelRuntime {
 public:
  struct Limits {
    std::vector<fs::path> readable;  // Besides the scratch folder.
    std::optional<double> timeout_seconds;
    bool verbose = false;
  };

  // Tries the settings on a tiny model. Throws Error if the runtime does not load, is too old, or
  // ignores one of them.
  ModelRuntime(Installation installation, Limits limits, const ModelSettings& settings);

  [[nodiscard]] Product product() const { return installation_.product; }
  [[nodiscard]] const std::string& version() const { return version_; }  // Empty if not known.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  // A path in the scratch folder for a model. An earlier file there is unlinked, and not
  // overwritten, since the worker may still have it mapped.
  [[nodiscard]] fs::path FreshPath(const std::string& stem) const;

  // See ModelLoad for `optimized_copy`.
  Status Load(const RunnableModel& model, const ModelSettings& settings,
              const fs::path& optimized_copy = {});
  RuntimeReply Run(Request request, std::optional<Burst> burst = std::nullopt);
  void WhileFrozen(const std::function<void()>& action);

 private:
  void Start();
  RuntimeReply Ask(RuntimeCall call);
  RuntimeReply LoadModel(const RunnableModel& model, const ModelSettings& settings,
                         const fs::path& optimized_copy);
  std::vector<std::string> OptionKeysToTry();
  // Returns the setting that had no effect, or nothing.
  std::string TrySettings(const ModelSettings& settings);
  ModelUse RunTrialModel(const ModelSettings& settings, const fs::path& optimized_copy);

  const Installation installation_;
  const Limits limits_;
  const ScratchFolder scratch_;
  std::unique_ptr<Runtime> worker_;
  std::string version_;
  std::string options_key_;
  std::vector<std::string> notes_;
  uint64_t calls_ = 0;
};

inline bool HasDied(const Status& status) {
  return status.code == Code::kAborted || status.code == Code::kDeadlineExceeded;
}

}  // namespace tfreplay
