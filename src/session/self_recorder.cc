#include "session/self_recorder.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "core/environment.h"
#include "runtime/machine.h"

namespace tfreplay {
namespace {

constexpr ProcessId kProcess{1};

}  // namespace

SelfRecorder::SelfRecorder(std::unique_ptr<OutputFile> file, const RuntimeInfo& tensorflow,
                           Environment environment)
    : writer_(std::move(file)),
      unwritten_ops_(tensorflow.op_list),
      epoch_offset_ns_(EpochOffsetNs()) {
  std::error_code ignored;
  Write(ProcessBegin{kProcess, getpid(), fs::read_symlink("/proc/self/exe", ignored),
                     fs::current_path(ignored), tensorflow.version,
                     SteeringPart(std::move(environment)), ThisMachine()});
}

void SelfRecorder::Begin(CallId id, const Request& request) {
  const std::lock_guard lock(mutex_);
  if (!request.graph.empty())
    Write(OpDefinitions{kProcess, unwritten_ops_.TakeUsedBy(request.graph)});
  Write(CallBegin{id, kProcess, syscall(SYS_gettid), epoch_offset_ns_ + MonotonicNs(), request});
}

void SelfRecorder::End(CallId id, const Response& response) {
  const std::lock_guard lock(mutex_);
  Write(CallEnd{id, epoch_offset_ns_ + MonotonicNs(), response});
}

Status SelfRecorder::Finish() {
  const std::lock_guard lock(mutex_);
  Write(ProgramEnd{});
  return status_;
}

void SelfRecorder::Write(const Event& event) {
  if (!status_.ok()) return;
  try {
    writer_.Write(event);
    writer_.Flush();
  } catch (const std::exception& error) {
    status_ = {Code::kDataLoss, std::string("the recording is incomplete: ") + error.what()};
  }
}

}  // namespace tfreplay
