#include "replay/scheduler.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "calls/signatures.h"
#include "core/assertion.h"
#include "core/byte_count.h"
#include "replay/call_races.h"
#include "replay/supply.h"

namespace tfreplay {
namespace {

constexpr size_t kMostCallsAhead = 64;
constexpr size_t kMostBytesAhead = size_t{32} << 20;
constexpr Seconds kDefaultLimit{60};
constexpr Seconds kShortestGrace{2};

Seconds RecordedDuration(const RunningCall& call) {
  return call.recorded ? std::chrono::nanoseconds(call.recorded->time_ns - call.begin_ns)
                       : Seconds(0);
}

size_t BytesOf(const RunningCall& call) {
  return call.feed_bytes + (call.recorded ? ByteCount(call.recorded->response.outputs) : 0);
}

// A call can be sent ahead if no later call needs its reply, and it cannot block on a later call.
bool CanRunAhead(const RunningCall& call) {
  if (!call.recorded || call.obstacle != FindingId::kNone) return false;
  if (call.kind != CallKind::kRun && call.kind != CallKind::kRunCallable && !RunsEagerly(call.kind))
    return false;
  const Effects& effects = call.plan.effects();
  // Whether an iterator can be trusted is known only once all earlier calls are judged.
  return !effects.may_block && !effects.yields_handles &&
         !(call.takes_supply() && call.plan.Uses(Stream::kIterator));
}

bool MustBeHeld(const RunningCall& call) {
  return call.obstacle != FindingId::kNone || call.takes_supply() || MayMeetOrder(call) ||
         (call.plan.effects().uses_files && call.process->recorded.captures.files &&
          !call.plan.effects().may_block);
}

bool Interfere(const RunningCall& a, const RunningCall& b, FindingId race) {
  const auto disturbs = [](const RunningCall& first, const RunningCall& second) {
    if (first.kind == CallKind::kReset) return first.process == second.process;
    if (first.kind == CallKind::kReleaseCallable) return first.handle == second.handle;
    return first.kind == CallKind::kClose && first.session == second.session;
  };
  return a.plan.RaceWith(b.plan, race) || disturbs(a, b) || disturbs(b, a);
}

}  // namespace

Seconds Scheduler::LimitFor(const RunningCall& call) const {
  if (options_.timeout_seconds) return Seconds(*options_.timeout_seconds);
  return std::max(kDefaultLimit, 20 * RecordedDuration(call));
}

void Scheduler::NoteRaces(RunningCall& call) {
  for (auto& [id, other] : open_) {
    const FindingId race =
        findings_.Add(FindingCode::kRace,
                      "depends on a race between calls that use the same state: on different "
                      "threads, or inside and around a tf.py_function",
                      "order those calls in the program; pass a py_function the values that it "
                      "needs, and assign its results outside");
    if (!Interfere(call, other, race)) continue;
    call.doubts.Add(Doubt::kRace, race);
    other.doubts.Add(Doubt::kRace, race);
  }
}

std::optional<Response> Scheduler::Begin(RunningCall call, Request request) {
  NoteRaces(call);
  if (!call.recorded) {
    Drain();
    const CallId ticket = call.ticket;
    if (MustBeHeld(call)) {
      held_.emplace(ticket, std::move(request));
    } else if (!Start(call, std::move(request), false)) {
      return std::nullopt;
    }
    const bool is_new = open_.emplace(ticket, std::move(call)).second;
    TFREPLAY_ASSERT(is_new);
    return std::nullopt;
  }

  const bool in_order = CanRunAhead(call);
  const bool runs_ahead = in_order && probe_ == nullptr;
  if (!runs_ahead || (!ahead_.empty() && ahead_.back().process != call.process)) Drain();
  while (!ahead_.empty() &&
         (ahead_.size() >= kMostCallsAhead ||
          bytes_ahead_ + BytesOf(call) > kMostBytesAhead + BytesOf(ahead_.front())))
    FinishOldest();
  if (!Start(call, std::move(request), in_order)) return std::nullopt;
  if (!runs_ahead) return Finish(call, excuses_.ForBlocking(call));
  bytes_ahead_ += BytesOf(call);
  ahead_.push_back(std::move(call));
  return std::nullopt;
}

bool Scheduler::Start(RunningCall& call, Request request, bool in_order) {
  if (call.obstacle == FindingId::kNone) call.obstacle = call.process->death;
  const bool was_cancelled = call.session && call.session->stays_open && call.recorded &&
                             call.recorded->response.status.code == Code::kCancelled;
  if (call.obstacle != FindingId::kNone || was_cancelled) {
    Drain();
    was_cancelled ? review_.CutOff(call) : review_.NotAnswered(call, call.obstacle);
    return false;
  }
  if (files_.has_queued()) {
    Drain();
    files_.ApplyQueued();
  }
  // The runtime reads nothing while it runs an earlier call, so sending may wait for all of those.
  Seconds patience = LimitFor(call);
  if (!ahead_.empty()) patience = std::max(patience, longest_ahead_);
  longest_ahead_ = patience;
  RuntimeCall command{call.ticket, in_order, std::move(request), TakeSupply(call)};
  PrepareForRaces(call, command);
  if (probe_ != nullptr) probe_->Sending(call, command);
  call.process->runtime->Send(std::move(command), patience);
  return true;
}

bool Scheduler::Resume(RunningCall& call) {
  auto held = held_.extract(call.ticket);
  return !held || Start(call, std::move(held.mapped()), false);
}

void Scheduler::SendInOrder(ReplayedProcess& process, RuntimeCommand command) const {
  process.runtime->Send(std::move(command), std::max(kDefaultLimit, longest_ahead_));
}

void Scheduler::AddValue(const ValueTaken& taken) {
  if (const auto call = open_.find(taken.call); call != open_.end())
    return call->second.AddValue(taken);
  for (auto& [id, call] : open_) {
    if (taken.call == CallId::kNone && call.process->recorded.process == taken.process)
      call.AddValue(taken);
  }
}

bool Scheduler::HoldsCallsOf(const ReplayedSession& session) const {
  return std::ranges::any_of(
      held_, [&](const auto& held) { return open_.at(held.first).session.get() == &session; });
}

std::optional<std::pair<RunningCall, Response>> Scheduler::End(CallEnd end) {
  auto entry = open_.extract(end.id);
  if (!entry) return std::nullopt;
  Drain();
  RunningCall& call = entry.mapped();
  call.End(std::move(end));
  if (!Resume(call)) return std::nullopt;
  auto response = Finish(call, excuses_.ForBlocking(call));
  if (!response) return std::nullopt;
  return std::pair(std::move(call), std::move(*response));
}

void Scheduler::FinishOldest() {
  TFREPLAY_ASSERT(bytes_ahead_ >= BytesOf(ahead_.front()));
  bytes_ahead_ -= BytesOf(ahead_.front());
  if (!options_.fail_fast || !review_.has_failed()) Finish(ahead_.front(), FindingId::kNone);
  ahead_.pop_front();
}

void Scheduler::Drain() {
  while (!ahead_.empty()) FinishOldest();
}

void Scheduler::FinishProcess(const ReplayedProcess& process, Ending ending) {
  Drain();
  for (auto entry = open_.begin(); entry != open_.end();) {
    RunningCall& call = entry->second;
    if (call.process != &process) {
      ++entry;
      continue;
    }
    // A program may well exit with threads still blocked. One that died in a call may have hung.
    const FindingId left_behind = findings_.Add(
        FindingCode::kUnfinishedCall,
        "never finished in the program, which ended with it still running", "", "left behind");
    if (Resume(call))
      Finish(call, ending == Ending::kOrderly ? left_behind : excuses_.ForBlocking(call));
    entry = open_.erase(entry);
  }
}

std::optional<Response> Scheduler::Finish(RunningCall& call, FindingId if_it_blocks) {
  // A call on a queue that is in doubt may block forever, through no fault of TensorFlow's.
  const bool may_give_up = if_it_blocks != FindingId::kNone && call.plan.effects().may_block;
  Seconds limit = LimitFor(call);
  if (may_give_up) limit = std::min(limit, std::max(kShortestGrace, 3 * RecordedDuration(call)));
  if (may_give_up && call.plan.abandoned() != FindingId::kNone) limit = kShortestGrace / 10;

  Runtime& runtime = *call.process->runtime;
  if (auto reply = Await(call, limit)) {
    activity_.Note(runtime.info(), *reply,
                   call.invocation != nullptr || options_.calls.Contains(call.id));
    if (probe_ != nullptr) probe_->Judging(call, *reply);
    SettleRaces(call, options_, *reply);
    review_.Answered(call, *reply);
    if (probe_ != nullptr) probe_->Answered(call, *reply);
    return std::move(reply->response);
  }
  if (may_give_up && !runtime.death()) {
    call.plan.Abandon(if_it_blocks);
    review_.NotAnswered(call, if_it_blocks);
  } else {
    review_.NotAnswered(call, FindingForDeath(call, limit));
  }
  return std::nullopt;
}

std::optional<RuntimeReply> Scheduler::Await(const RunningCall& call, Seconds limit) {
  Runtime& runtime = *call.process->runtime;
  const Seconds first_wait = std::min(limit, std::max(kShortestGrace, 20 * RecordedDuration(call)));
  if (auto reply = runtime.Await(call.ticket, first_wait)) return reply;
  // A dataset that ignores errors asks for a refused file again and again. Nothing can stop that
  // but the end of the process.
  const bool may_retry = !runtime.death() && !call.plan.effects().may_block &&
                         call.plan.OfCall()[Doubt::kFiles] != FindingId::kNone;
  const FindingId lacks_file =
      may_retry ? excuses_.NoteFiles(call, runtime.TakeFileNotes(), Excuses::Progress::kStuck)
                : FindingId::kNone;
  if (lacks_file == FindingId::kNone) return runtime.Await(call.ticket, limit - first_wait);
  call.process->death = lacks_file;
  runtime.KillAsHung();
  return std::nullopt;
}

FindingId Scheduler::FindingForDeath(const RunningCall& call, Seconds limit) {
  ReplayedProcess& process = *call.process;
  if (process.death != FindingId::kNone) return process.death;
  if (!process.runtime->death()) process.runtime->KillAsHung();
  const Runtime::Death death = process.runtime->death().value_or(Runtime::Death{});

  std::string message =
      death.hung ? fmt::format("did not finish within {:g} s", limit.count()) : death.description;
  if (log_of_first_death_.empty()) log_of_first_death_ = death.last_lines;
  if (!call.recorded) message += "\nit never finished in the program either";
  std::vector<std::string> others;
  for (const auto& [id, other] : open_) {
    if (other.process == &process && id != call.ticket && !held_.contains(id))
      others.push_back(std::to_string(Number(id)));
  }
  if (!others.empty()) message += "\nother calls were running too: " + JoinSome(others, 8);
  process.death =
      findings_.Add(death.hung ? FindingCode::kTimedOut : FindingCode::kCrashed, message,
                    death.hung ? "if it is only slow, raise --timeout"
                               : "see TensorFlow's whole log with --verbose",
                    std::to_string(Number(call.id)));
  return process.death;
}

}  // namespace tfreplay
