#include "explain/repeatability.h"

#include <fmt/core.h>

#include <bit>

#include "compare/repetition.h"
#include "explain/pinned_stream.h"

namespace tfreplay {
namespace {

bool CanBeUndone(const RunningCall& call, const RuntimeCall& command) {
  using enum Influence::Kind;
  const Effects& effects = call.plan.effects();
  const auto is_pinned = [&](const Influence& one) {
    if (one.kind == kIterator) return command.supply && command.supply->gives_iterators;
    if (one.kind == kRandomCounter) return command.supply && command.supply->gives_seeded_draws;
    if (one.kind == kUnseeded || one.kind == kClock)
      return command.supply && command.supply->gives_draws;
    return one.kind != kSloppy && one.kind != kCompiledRandom && one.kind != kUnordered;
  };
  const auto is_restored = [&](const Effects::Write& write) {
    const Influence& state = effects.influences[write.state];
    return state.is_variable() || state.kind == kIterator || state.kind == kRandomCounter ||
           state.kind == kTemporary;
  };
  return call.kind != CallKind::kPRun && !effects.may_block && !effects.uses_files &&
         !effects.builds_pipeline && !effects.updates_hidden_state &&
         (call.kind != CallKind::kExecute || call.maker.is_function || !effects.yields_handles) &&
         std::ranges::all_of(effects.influences, is_pinned) &&
         std::ranges::all_of(effects.writes, is_restored);
}

class Repeater final : public ReplayProbe {
 public:
  Repeater(const CompareOptions& options, uint64_t times, Repeats& repeats)
      : options_(options), times_(times), repeats_(repeats) {}

  [[nodiscard]] bool is_done() const override { return repeats_.failure.has_value(); }

  void Sending(const RunningCall& call, RuntimeCall& command) override {
    variables_.Note(call, command.request);
    command_.reset();
    open_.insert(call.ticket);
    if (open_.size() > 1 || call.is_ours() || !RunsGraph(call.kind) ||
        !options_.replay.calls.Contains(call.id))
      return;
    const uint64_t count = ++counts_[call.signature];
    if (std::has_single_bit(count) && std::countr_zero(count) % 2 == 0 &&
        CanBeUndone(call, command))
      command_ = command;
  }

  void Judging(RunningCall& call, const RuntimeReply& reply) override {
    Outcome first = OutcomeOf(call, reply, variables_);
    if (command_ && command_->id == call.ticket && first.response.status.ok() && !first.doubt &&
        !first.guessed)
      Repeat(call, std::move(*command_), first);
  }

  void Concluded(const RunningCall& call, const Finding* /*worst*/) override {
    open_.erase(call.ticket);
    variables_.TakeUsed(call);
  }

 private:
  void Repeat(const RunningCall& call, RuntimeCall command, const Outcome& first) {
    const Seconds limit(options_.replay.timeout_seconds.value_or(600));
    std::vector<Variable> before = variables_.Used(call);
    std::erase_if(before, [](const Variable& one) {
      return !one.is_written || (one.is_replaced && !one.value.has_value());
    });
    if (!std::ranges::all_of(before, [](const Variable& one) { return one.value.has_value(); }))
      return;
    options_.progress(fmt::format("running call {} again, {} times", Number(call.id), times_));

    const Symptom symptom(options_.replay);
    Runtime& runtime = *call.process->runtime;
    for (uint64_t run = 0; run < times_; ++run) {
      if (!variables_.Write(call, before).ok()) return;
      command.id = CallId{next_ticket_++};
      runtime.Send(command, limit);
      const std::optional<RuntimeReply> reply = runtime.Await(command.id, limit);
      if (!reply && !runtime.death()) runtime.KillAsHung();
      const Finding death = MakeFinding(
          runtime.death() && runtime.death()->hung ? FindingCode::kTimedOut : FindingCode::kCrashed,
          "TensorFlow stopped");
      Outcome again = reply ? OutcomeOf(call, *reply, variables_) : Unanswered(&death);
      if (!symptom.ShowsIn(again, first)) continue;
      repeats_.failure = {{call.id, variables_.Used(call)}, true, std::move(again), first};
      return;
    }
    ++repeats_.calls;
  }

  const CompareOptions& options_;
  const uint64_t times_;
  Repeats& repeats_;
  Variables variables_;
  std::set<CallId> open_;
  std::map<const Signature*, uint64_t> counts_;
  std::optional<RuntimeCall> command_;        // Of the open call, if that is to be repeated.
  uint64_t next_ticket_ = uint64_t{3} << 61;  // Far from those of the replay and of Variables.
};

}  // namespace

Repeats RepeatCalls(const SourceOpener& open, const CompareOptions& options, uint64_t times) {
  Repeats repeats;
  Repeater repeater(options, times, repeats);
  repeats.has_died = Replay(*Pinned(open()), options.replay, *options.trials, &repeater).verdict >=
                     Verdict::kTimedOut;
  return repeats;
}

}  // namespace tfreplay
