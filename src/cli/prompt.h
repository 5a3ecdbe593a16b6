// The Prompt prints the tensors that `listen` receives, and carries out the commands that a person
// or a script types. A client at a breakpoint waits inside Received. Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include "tfdbg/listened_run.h"

namespace tfreplay::cli {

class Prompt final : public ListenerClient {
 public:
  struct Options {
    bool lists_tensors = false;
    bool stops_at_nan = false;
    // A script's commands wait for the stop that they are meant for. A person's are refused.
    bool is_script = false;
    uint64_t most_runs = UINT64_MAX;
  };

  static constexpr const char* kHelp =
      "  print [SLICE]   the tensor's values     enable KEY    open a gate; * is all\n"
      "  summary         its range and counts    disable KEY   close it\n"
      "  set NUMBER      override all of them    break KEY     stop there\n"
      "  step            go to the next tensor   keys          list the watches\n"
      "  continue        go on                   quit          stop listening\n"
      "  nan             go to the first NaN or infinity\n";

  // `gates` must outlive it. `finish` is called when it is time to stop listening.
  Prompt(Gates& gates, Options options, std::function<void()> finish);

  std::optional<Tensor> Received(uint64_t run, const DebugTensor& tensor, bool waits) override;
  void Ended(uint64_t run, uint64_t tensors) override;

  void Enter(const std::string& line);
  // Notes the end of the input. After the queued commands, a breakpoint is printed but does not
  // wait.
  void EndInput();
  // Lets every client go on.
  void Close();

 private:
  struct Stop {
    const DebugTensor& tensor;
    std::optional<Tensor> replacement;
    bool is_over = false;
  };

  std::optional<Tensor> Hold(const DebugTensor& tensor, std::unique_lock<std::mutex>& lock);
  // Carries out commands until one needs a stop and there is none. The caller holds the lock.
  void Work();
  void Execute(const std::string& command, const std::string& argument);
  void ExecuteAtStop(const std::string& command, const std::string& argument);
  void SetMode(bool steps, bool stops_at_nan);

  Gates& gates_;
  const Options options_;
  const std::function<void()> finish_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> lines_;
  bool has_input_ = true;
  bool steps_ = false;
  bool stops_at_nan_ = false;
  Stop* stop_ = nullptr;  // One at a time; other clients that stop wait their turn.
  uint64_t runs_ = 0;
};

}  // namespace tfreplay::cli
