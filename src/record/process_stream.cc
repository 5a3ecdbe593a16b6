#include "record/process_stream.h"

#include <fmt/core.h>

#include "graph/op_table.h"

namespace tfreplay {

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
  try {
    ipc::MemorySource source(next->bytes);
    auto message = ipc::Decoder(source).Next<ipc::HookMessage>();
    std::visit([&](auto& content) { Translate(content, shared_.epoch_offset_ns + next->time_ns); },
               message);
  } catch (const std::exception& error) {
    ReportGap(std::string("a call could not be read: ") + error.what());
  }
  ring_.Pop();
}

void ProcessStream::Translate(ipc::Hello& hello, int64_t /*time_ns*/) {
  id_ = ProcessId{++shared_.processes};
  unwritten_ops_->Add(hello.op_list);
  working_directory_ = hello.working_directory;
  Machine machine = shared_.machine;
  machine.cores = hello.cores;
  shared_.emit(ProcessBegin{id_, pid_, hello.executable, hello.working_directory,
                            hello.tensorflow_version, hello.environment, machine});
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
  if (!began.working_directory.empty() && began.working_directory != working_directory_) {
    working_directory_ = began.working_directory;
    shared_.emit(DirectoryChanged{id_, working_directory_});
  }
  if (!request.graph.empty()) {
    if (std::string ops = unwritten_ops_->TakeUsedBy(request.graph); !ops.empty())
      shared_.emit(OpDefinitions{id_, std::move(ops)});
  }
  const CallId id{++shared_.calls};
  open_[began.sequence] = {id, request.session};
  shared_.emit(CallBegin{id, id_, began.thread, time_ns, std::move(request)});
}

void ProcessStream::Translate(ipc::Ended& ended, int64_t time_ns) {
  const auto entry = open_.extract(ended.sequence);
  if (!entry) return;
  const OpenCall& call = entry.mapped();
  if (ended.new_session != 0) names_.AddSession(std::to_string(ended.new_session), call.id);
  if (!ended.new_handle.empty()) names_.AddHandle(call.session, ended.new_handle, call.id);
  shared_.emit(CallEnd{call.id, time_ns, std::move(ended.response)});
}

void ProcessStream::Translate(ipc::Deleted& deleted, int64_t /*time_ns*/) {
  const std::string name = std::to_string(deleted.session);
  if (const CallId session = names_.Session(name); session != CallId::kNone)
    shared_.emit(SessionDeleted{id_, session});
  names_.RemoveSession(name);
}

void ProcessStream::Translate(ipc::Missed& missed, int64_t /*time_ns*/) {
  ReportGap(missed.reason);
}

void ProcessStream::NoteLosses(uint64_t lost) {
  if (std::exchange(lost_, lost) == lost) return;
  ReportGap(fmt::format(
      "process {} went on without the recorder, which had stalled; record to a faster disk", pid_));
}

void ProcessStream::ReportGap(const std::string& reason) {
  if (std::exchange(last_gap_, reason) != reason) shared_.emit(Gap{id_, reason});
}

void ProcessStream::Finish() {
  NoteLosses(ring_.lost());
  if (id_ == ProcessId::kNone) {
    ReportGap(fmt::format("process {} used TensorFlow, but nothing of it arrived", pid_));
  } else {
    shared_.emit(ProcessEnd{id_});
  }
}

}  // namespace tfreplay
