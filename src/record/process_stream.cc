#include "record/process_stream.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "core/proto_fields.h"
#include "graph/op_table.h"
#include "graph/source_line.h"

namespace tfreplay {
namespace {

constexpr uint64_t kUnfinishedStretch = ipc::kStretchSequence - 1;

}  // namespace

ProcessStream::ProcessStream(pid_t pid, int ring_descriptor, Shared& shared)
    : pid_(pid),
      ring_(ring_descriptor),
      shared_(shared),
      unwritten_ops_(std::make_unique<OpTable>()) {}

ProcessStream::~ProcessStream() = default;

std::optional<int64_t> ProcessStream::NextTime() {
  try {
    if (const auto message = unreadable_ ? std::nullopt : ring_.Peek()) return message->time_ns;
  } catch (const std::exception& error) {
    unreadable_ = true;
    ReportGap(error.what());
  }
  return std::nullopt;
}

void ProcessStream::TranslateNext() {
  const auto next = ring_.Peek();
  if (!next) return;
  NoteLosses(next->lost_before);
  Read(next->bytes, shared_.epoch_offset_ns + next->time_ns, true);
  ring_.Pop();
  ReleaseHeld();
}

void ProcessStream::Read(std::string_view bytes, int64_t time_ns, bool may_hold) {
  try {
    ipc::MemorySource source(bytes);
    auto message = ipc::Decoder(source).Next<ipc::HookMessage>();
    const auto* ended = std::get_if<ipc::StretchEnded>(&message);
    const auto* took = std::get_if<ipc::Took>(&message);
    const bool builds_stretch = std::holds_alternative<ipc::StretchPart>(message) ||
                                (took != nullptr && took->sequence == ipc::kStretchSequence);
    if (const auto* began = std::get_if<ipc::Began>(&message))
      last_sequence_ = std::max(last_sequence_, began->sequence);
    if (ended != nullptr && may_hold) {
      last_sequence_ = std::max(last_sequence_, ended->sequence);
      if (stretches_.contains(ended->stretch)) stretches_.at(ended->stretch).End();
    }
    if (may_hold && !builds_stretch && (ended != nullptr || !held_.empty()))
      return held_.push_back({std::string(bytes), time_ns, ended != nullptr ? ended->stretch : 0});
    std::visit([&](auto& content) { Translate(content, time_ns); }, message);
  } catch (const std::exception& error) {
    ReportGap(std::string("a call could not be read: ") + error.what());
  }
}

void ProcessStream::ReleaseHeld() {
  for (; !held_.empty(); held_.pop_front()) {
    const auto awaited = stretches_.find(held_.front().awaited_stretch);
    if (awaited != stretches_.end() && !awaited->second.is_settled()) return;
    Read(held_.front().bytes, held_.front().time_ns, false);
  }
}

// A part of an unknown stretch follows a loss, which has been reported.
void ProcessStream::Translate(ipc::StretchPart& part, int64_t time_ns) {
  if (const auto* opened = std::get_if<ipc::StretchOpened>(&part))
    return void(stretches_.try_emplace(opened->stretch, *opened, time_ns));
  auto stretch = stretches_.end();
  if (const auto* result = std::get_if<ipc::StretchResult>(&part)) {
    stretch = stretches_.find(result->stretch);
  } else if (const auto* settled = std::get_if<ipc::StretchSettled>(&part)) {
    stretch = stretches_.find(settled->stretch);
  } else if (HasOpenStretch()) {
    --stretch;
  }
  if (stretch != stretches_.end()) stretch->second.Add(part);
}

void ProcessStream::Translate(ipc::StretchEnded& ended, int64_t time_ns) {
  auto entry = stretches_.extract(ended.stretch);
  if (!entry || ended.sequence == 0) return;
  StretchBuilder::Call call = entry.mapped().Finish();
  // Its duration leaves out Python's time between the ops, as any other call's does.
  const int64_t begin_ns = std::min(time_ns, std::max(entry.mapped().opened_ns(), last_end_ns_));
  time_ns = std::min(time_ns, begin_ns + ended.busy_ns);
  call.began.sequence = ended.sequence;
  Translate(call.began, begin_ns);
  for (OutsideValue& value : call.draws) {
    ipc::Took took{ended.sequence, std::move(value)};
    Translate(took, time_ns);
  }
  ipc::Ended result{.sequence = ended.sequence, .response = std::move(call.response)};
  if (ended.sequence != kUnfinishedStretch) Translate(result, time_ns);
}

// The process has ended without settling its stretches.
void ProcessStream::EndStretches() {
  const bool died_in_op = control().running_ops > 0 && HasOpenStretch();
  const uint64_t open = HasOpenStretch() ? stretches_.rbegin()->first : 0;
  size_t lost_results = 0;
  for (auto& [number, stretch] : stretches_) {
    if (!stretch.is_settled() && (number != open || !died_in_op))
      lost_results += stretch.OpsWithoutOutcome();
    stretch.Settle();
  }
  ReleaseHeld();
  if (open != 0 && stretches_.at(open).has_ops()) {
    ipc::StretchEnded ended{open, died_in_op ? kUnfinishedStretch : last_sequence_ + 1};
    Translate(ended, shared_.epoch_offset_ns + MonotonicNs());
  }
  if (lost_results > 0) {
    ReportGap(fmt::format(
        "process {} was stopped before the results of its last {} were recorded; let it end by "
        "itself or by SIGTERM",
        pid_, Count(lost_results, "eager op")));
  }
}

void ProcessStream::Translate(ipc::Hello& hello, int64_t /*time_ns*/) {
  id_ = ProcessId{++shared_.processes};
  unwritten_ops_->Add(hello.op_list);
  working_directory_ = hello.working_directory;
  Machine machine = shared_.machine;
  machine.cores = hello.cores;
  shared_.emit(
      ProcessBegin{id_,
                   pid_,
                   hello.executable,
                   hello.working_directory,
                   hello.tensorflow_version,
                   hello.environment,
                   machine,
                   {hello.captures.values, hello.captures.values && control().options.draws,
                    hello.captures.files, hello.captures.dataset_functions},
                   hello.tensorflow_library});
}

void ProcessStream::Translate(ipc::Began& began, int64_t time_ns) {
  Request& request = began.request;
  request.session = names_.Session(std::to_string(began.session));
  request.handle = names_.Handle(request.session, began.handle);
  if (began.session != 0 && request.session == CallId::kNone) {
    // A forked child cleans up after its parent's sessions, which changes no result.
    const bool cleans_up =
        request.kind == CallKind::kClose || request.kind == CallKind::kReleaseCallable;
    if (!cleans_up && lost_ == 0) {
      ReportGap("a forked process used its parent's session; make the session after the fork");
    }
    return;
  }
  if (const std::string_view folder = began.working_directory.view;
      !folder.empty() && folder != working_directory_) {
    working_directory_ = folder;
    shared_.emit(DirectoryChanged{id_, working_directory_});
  }
  if (request.kind == CallKind::kAddFunction)
    request.places = PlacesIn(RepeatedField(request.places, ipc::kStackTracesField));
  DefineOps(request);
  const CallId id{++shared_.calls};
  open_[began.sequence] = {id, request.session};
  shared_.emit(CallBegin{id, id_, began.thread, time_ns, std::move(request)});
}

void ProcessStream::DefineOps(const Request& request) {
  // An eager call has one op. If its definition has been written already, the graph need not be
  // parsed.
  const bool is_defined = request.kind == CallKind::kExecute && !request.targets.empty() &&
                          unwritten_ops_->Find(request.targets.front()) == nullptr;
  if (request.graph.empty() || is_defined) return;
  // The steps of a loop have the same graph.
  const size_t hash = std::hash<std::string>()(request.graph);
  if (std::exchange(defined_graph_, hash) == hash) return;
  if (std::string ops = unwritten_ops_->TakeUsedBy(request.graph); !ops.empty())
    shared_.emit(OpDefinitions{id_, std::move(ops)});
}

void ProcessStream::Translate(ipc::Ended& ended, int64_t time_ns) {
  const auto entry = open_.extract(ended.sequence);
  if (!entry) return;
  const OpenCall& call = entry.mapped();
  if (ended.new_session != 0) names_.AddSession(std::to_string(ended.new_session), call.id);
  if (!ended.new_handle.empty()) names_.AddHandle(call.session, ended.new_handle, call.id);
  last_end_ns_ = time_ns;
  shared_.emit(CallEnd{call.id, time_ns, std::move(ended.response), ResidentBytes(time_ns)});
}

// A reading that comes long after its call says nothing about that call.
uint64_t ProcessStream::ResidentBytes(int64_t time_ns) {
  constexpr int64_t kShortestGapNs = 10'000'000, kLongestDelayNs = 1'000'000'000;
  if (time_ns - memory_read_ns_ < kShortestGapNs ||
      shared_.epoch_offset_ns + MonotonicNs() - time_ns > kLongestDelayNs)
    return 0;
  memory_read_ns_ = time_ns;
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  uint64_t shared_pages = 0;  // The ring is among these.
  std::ifstream(fmt::format("/proc/{}/statm", pid_)) >> mapped_pages >> resident_pages >>
      shared_pages;
  return (resident_pages - shared_pages) * sysconf(_SC_PAGESIZE);
}

void ProcessStream::Translate(ipc::Deleted& deleted, int64_t /*time_ns*/) {
  const std::string name = std::to_string(deleted.session);
  if (const CallId session = names_.Session(name); session != CallId::kNone)
    shared_.emit(SessionDeleted{id_, session});
  names_.RemoveSession(name);
}

void ProcessStream::Translate(ipc::JoinedLate& joined, int64_t /*time_ns*/) {
  shared_.emit(CallsLeftOut{id_, names_.Session(std::to_string(joined.session))});
}

void ProcessStream::Translate(ipc::CallsSkipped& skipped, int64_t /*time_ns*/) {
  shared_.calls += skipped.count;
}

void ProcessStream::Translate(ipc::Missed& missed, int64_t /*time_ns*/) {
  ReportGap(missed.reason);
}

void ProcessStream::Translate(ipc::Took& took, int64_t /*time_ns*/) {
  if (took.sequence == ipc::kStretchSequence) {
    if (HasOpenStretch()) stretches_.rbegin()->second.AddDraws(std::move(took.value));
    return;
  }
  const auto call = open_.find(took.sequence);
  if (call == open_.end() && (took.sequence != 0 || open_.empty())) return;
  shared_.emit(ValueTaken{id_, call != open_.end() ? call->second.id : CallId::kNone,
                          std::move(took.value)});
}

void ProcessStream::Translate(DatasetInvocation& invocation, int64_t /*time_ns*/) {
  invocation.process = id_;
  shared_.emit(std::move(invocation));
}

void ProcessStream::Translate(ipc::Released& released, int64_t /*time_ns*/) {
  shared_.emit(
      HandlesReleased{id_, names_.Session(std::to_string(released.session)), {released.handle}});
}

void ProcessStream::Translate(ipc::StateRead& read, int64_t /*time_ns*/) {
  read.snapshot.process = id_;
  read.snapshot.session = names_.Session(std::to_string(read.session));
  shared_.emit(std::move(read.snapshot));
}

void ProcessStream::Translate(ipc::Saw& saw, int64_t /*time_ns*/) {
  saw.file.id = FileId(saw.file.id);
  if (saw.file.kind == FileSeen::Kind::kHashed) shared_.hasher.Add(saw.file, saw.modified_ns);
  shared_.emit(std::move(saw.file));
}

void ProcessStream::Translate(FileContent& content, int64_t /*time_ns*/) {
  shared_.emit(FileContent{FileId(content.file), content.bytes});
}

void ProcessStream::Translate(ipc::Loaded& loaded, int64_t /*time_ns*/) {
  shared_.emit(LibraryLoaded{id_, loaded.path, loaded.ops});
}

void ProcessStream::Translate(ipc::Imported& imported, int64_t /*time_ns*/) {
  shared_.emit(PackageLoaded{id_, imported.name, imported.version});
}

void ProcessStream::Translate(ipc::Traced& traced, int64_t /*time_ns*/) {
  if (const auto call = open_.find(traced.sequence); call != open_.end() && shared_.trace)
    shared_.trace(call->second.id, traced.run_metadata.view);
}

void ProcessStream::NoteLosses(uint64_t lost) {
  if (std::exchange(lost_, lost) == lost) return;
  // Any of these may lack an op or a feed, and would then seem to differ.
  std::erase_if(stretches_, [](const auto& entry) { return !entry.second.is_settled(); });
  ReleaseHeld();
  ReportGap(fmt::format(
      "process {} continued unrecorded, because the recorder had stalled; record to a faster disk",
      pid_));
}

void ProcessStream::ReportGap(const std::string& reason) {
  if (std::exchange(last_gap_, reason) != reason) shared_.emit(Gap{id_, reason});
}

void ProcessStream::Finish() {
  NoteLosses(ring_.lost());
  EndStretches();
  shared_.calls += control().paused_calls;
  if (id_ == ProcessId::kNone) {
    ReportGap(fmt::format("process {} used TensorFlow, but none of its calls reached the recorder",
                          pid_));
  } else {
    shared_.emit(ProcessEnd{.process = id_,
                            .dataset_invocations = control().dataset_invocations,
                            .unsampled_calls = control().unsampled_calls,
                            .dropped_calls = control().dropped_calls});
  }
}

}  // namespace tfreplay
