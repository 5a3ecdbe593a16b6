// A Rerun is a second replay of a source, in float64 or with its inputs moved a little, that runs
// only as far as the referee asks. It has a thread and runtimes of its own, and keeps them between
// questions, so that each graph is optimised only once.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "replay/outcome.h"
#include "replay/probe.h"
#include "replay/rerun_stream.h"
#include "tensor/nudge.h"

namespace tfreplay {

// Only one thread may call it.
class Rerun final : private ReplayProbe {
 public:
  // The launcher must outlive it.
  Rerun(std::unique_ptr<Recording> source, ReplayOptions options, Launcher& launcher,
        StateFrom state, Nudge nudge);
  ~Rerun() override;

  // Returns at once. Asking the latest question again costs nothing.
  void Ask(const Question& question);
  // Waits for the answer. The value is absent if the call could not run, or has been passed.
  std::optional<Tensor> Await(const NamedValue& like);
  // Whether the answer that Await gave comes in part from ops that could not run in float64.
  [[nodiscard]] bool ran_narrow_ops() const { return !answer_.float64.narrow_ops.empty(); }

 private:
  std::optional<Question> AwaitQuestion();
  void MoveInputs(RuntimeCall& command) const;
  void WriteMoved(const RunningCall& call, std::vector<Variable> variables);

  [[nodiscard]] bool is_done() const override { return is_over_; }
  void Sending(const RunningCall& call, RuntimeCall& command) override;
  void Judging(RunningCall& call, const RuntimeReply& reply) override;

  const StateFrom state_;
  const Nudge nudge_;
  RerunStream stream_;
  Variables variables_;
  Question latest_;
  Outcome answer_;  // The rerun's thread has it until the question is answered.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Question> waiting_;
  bool is_busy_ = false;
  bool has_ended_ = false;
  std::atomic<bool> is_over_ = false;
  std::jthread thread_;
};

}  // namespace tfreplay
