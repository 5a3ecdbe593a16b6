#include "worker/model_server.h"

#include <dlfcn.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "worker/burst.h"
#include "worker/kernel_sandbox.h"
#include "worker/libraries.h"
#include "worker/model_runner.h"

namespace tfreplay::worker {
namespace {

int32_t CountThreads() { return static_cast<int32_t>(Children("/proc/self/task").size()); }

RuntimeReply AnswerOnce(ModelRunner& runner, const RuntimeCall& call) {
  RuntimeReply reply{.id = call.id};
  if (call.model) runner.Unload();
  const int32_t threads = call.model ? CountThreads() : 0;
  const int64_t start = MonotonicNs();
  try {
    if (call.model) {
      reply.model_use.is_delegated = runner.Load(*call.model);
      reply.model_use.started_threads = CountThreads() - threads;
    } else {
      reply.response.outputs = runner.Predict(call.request);
    }
  } catch (const std::exception& error) {
    reply.response.status = {Code::kInvalidArgument, error.what()};
  }
  reply.duration_ns = MonotonicNs() - start;
  reply.start_ns = start + EpochOffsetNs();
  return reply;
}

}  // namespace

void ServeModels(Product product, const ipc::Start& start, ipc::SocketReader& reader,
                 ipc::SocketWriter& writer) {
  const abi::Library library = OpenLibrary(start.library, RTLD_LOCAL);
  // Before the runtime starts any thread. It needs no overlay, as a model names no files of its
  // own.
  const KernelSandbox sandbox =
      start.confinement ? EnterKernelSandbox(*start.confinement) : KernelSandbox{};
  const auto runner = (product == Product::kLiteRt ? MakeLiteRtRunner : MakeOnnxRunner)(library);
  writer.Send(ipc::Ready{.info = {.version = runner->version(),
                                  .landlock = sandbox.landlock,
                                  .seccomp = sandbox.seccomp}});
  while (const auto command = reader.Receive<RuntimeCommand>()) {
    const auto* call = std::get_if<RuntimeCall>(&*command);
    if (call == nullptr) continue;
    const auto once = [&] { return AnswerOnce(*runner, *call); };
    writer.Send(call->burst ? RunBurst({call->burst->most_runs, call->burst->longest_ns}, once)
                            : once());
  }
  _exit(0);
}

}  // namespace tfreplay::worker
