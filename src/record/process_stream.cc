#include "record/process_stream.h"

#include <fmt/core.h>

#include <utility>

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
  shared_.emit(
      ProcessBegin{id_,
                   pid_,
                   hello.executable,
                   hello.working_directory,
                   hello.tensorflow_version,
                   hello.environment,
                   machine,
                   {hello.captures.values, hello.captures.values && control().options.draws,
                    hello.captures.files, hello.captures.dataset_functions}});
}

void ProcessStream::Translate(ipc::Began& began, int64_t time_ns) {
  last_sequence_ = std::max(last_sequence_, began.sequence);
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
  if (std::string ops = unwritten_ops_->TakeUsedBy(request.graph); !ops.empty())
    shared_.emit(OpDefinitions{id_, std::move(ops)});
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

void ProcessStream::Translate(ipc::Took& took, int64_t /*time_ns*/) {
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
  shared_.emit(LibraryLoaded{id_, loaded.path});
}

void ProcessStream::Translate(ipc::Traced& traced, int64_t /*time_ns*/) {
  if (const auto call = open_.find(traced.sequence); call != open_.end() && shared_.trace)
    shared_.trace(call->second.id, traced.run_metadata.view);
}

void ProcessStream::NoteLosses(uint64_t lost) {
  if (std::exchange(lost_, lost) == lost) return;
  ReportGap(fmt::format(
      "process {} continued unrecorded, because the recorder had stalled; record to a faster disk",
      pid_));
}

void ProcessStream::ReportGap(const std::string& reason) {
  if (std::exchange(last_gap_, reason) != reason) shared_.emit(Gap{id_, reason});
}

void ProcessStream::Finish() {
  NoteLosses(ring_.lost());
  if (id_ == ProcessId::kNone) {
    ReportGap(fmt::format("process {} used TensorFlow, but none of its calls reached the recorder",
                          pid_));
  } else {
    shared_.emit(ProcessEnd{id_, control().stateless_ops, control().dataset_invocations});
  }
}

}  // namespace tfreplay
