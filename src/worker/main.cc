// tfreplay-worker: loads one TensorFlow, ONNX Runtime or LiteRT, and runs the calls that its client
// sends.
#include <dlfcn.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "ipc/fork_messages.h"
#include "ipc/socket_stream.h"
#include "ipc/worker_messages.h"
#include "worker/call_server.h"
#include "worker/engine.h"
#include "worker/file_systems.h"
#include "worker/fork_server.h"
#include "worker/kernel_sandbox.h"
#include "worker/libraries.h"
#include "worker/model_server.h"
#include "worker/overlay.h"

namespace tfreplay::worker {
namespace {

abi::CApi Load(const ipc::Start& start) {
  if (!start.python_library.empty()) OpenLibrary(start.python_library, RTLD_GLOBAL);
  return {OpenLibrary(start.library, RTLD_LOCAL)};
}

// Also does, once for all of a fork server's workers, what each would otherwise do at its start:
// TensorFlow builds its registries of ops and of kernels, and we search it for the taps' imports.
void LoadForForks(const ipc::Start& start) {
  const abi::CApi api = Load(start);
  abi::AllOps(api);
  const abi::Function<abi::TfBuffer*(const char*, abi::TfStatus*)> kernels_for(
      api.library, "TF_GetRegisteredKernelsForOp");
  api.delete_buffer(kernels_for("NoOp", NewStatus(api).get()));
  abi::FindTappedImports();
}

std::string AllKernels(const abi::CApi& api) {
  const abi::Function<abi::TfBuffer*(abi::TfStatus*)> all(api.library,
                                                          "TF_GetAllRegisteredKernels");
  const auto list = Own(all(NewStatus(api).get()), api.delete_buffer);
  return list ? std::string(static_cast<const char*>(list->data), list->length) : "";
}

// A build without oneDNN has the switch too, but it stays off.
bool HasOneDnnSwitch(const abi::Library& library) {
  const abi::Query is_on = abi::FindOneDnnQuery(library);
  const char* wanted = getenv("TF_ENABLE_ONEDNN_OPTS");
  return is_on != nullptr && (wanted == nullptr || std::string_view(wanted) != "1" || is_on());
}

// A hung kernel must not outlive its client. PR_SET_PDEATHSIG would not do: it follows the
// thread that started us, not the process.
void ExitWithClient() {
  std::thread([] {
    pollfd client{ipc::kWorkerSocket, POLLRDHUP, 0};
    TEMP_FAILURE_RETRY(poll(&client, 1, -1));
    _exit(0);
  }).detach();
}

int Main(Product product) {
  ipc::SocketReader reader(ipc::kWorkerSocket);
  ipc::SocketWriter writer(ipc::kWorkerSocket);
  const auto start = reader.Receive<ipc::Start>();
  if (!start) {
    std::fputs("tfreplay-worker is started by tfreplay, not by hand.\n", stderr);
    return 2;
  }
  if (start->confinement) setenv("TMPDIR", start->confinement->scratch.c_str(), 1);
  // TensorFlow would reserve nearly all of a GPU, which other workers need too.
  setenv("TF_FORCE_GPU_ALLOW_GROWTH", "true", 0);
  ExitWithClient();
  try {
    reader.UseLane(Descriptor(ipc::kBulkLane).get());
    if (product != Product::kTensorFlow) ServeModels(product, *start, reader, writer);
    Engine engine(Load(*start));
    // Custom ops are left out: nothing tells what another type would mean to them.
    std::string kernels = start->lists_kernels ? AllKernels(engine.api()) : "";
    std::string device_plugin = LoadLibraries(engine.api(), *start);
    const bool has_taps = (start->takes_supplies || start->observes_kernels || start->watches ||
                           start->notes_xla_clusters) &&
                          engine.InstallTaps();
    if (start->watches && !has_taps)
      throw Error(
          "this build's kernels cannot be watched (`tfreplay doctor` says which can be recorded)");
    if (start->watches) engine.WatchKernels();
    if (start->observes_kernels) engine.ObserveKernels();
    if (start->notes_xla_clusters) engine.NoteXlaClusters();
    RuntimeInfo info{.version = engine.api().version(),
                     .op_list = abi::AllOps(engine.api()),
                     .known_layout = engine.layout().known(),
                     .has_onednn_switch = HasOneDnnSwitch(engine.api().library),
                     .has_eager = engine.has_eager(),
                     .takes_supplies = start->takes_supplies && has_taps,
                     .kernel_list = std::move(kernels),
                     .device_plugin = std::move(device_plugin)};
    if (start->confinement) {
      const KernelSandbox sandbox = EnterKernelSandbox(*start->confinement);
      Overlay::Activate(*start->confinement);
      WatchOtherFileSystems(engine.api().library, engine.layout());
      info.landlock = sandbox.landlock;
      info.seccomp = sandbox.seccomp;
    }
    info.physical_gpus = CountPhysicalGpus(engine.api());
    writer.Send(ipc::Ready{.info = std::move(info)});
    ServeCalls(engine, reader, writer);
  } catch (const std::exception& error) {
    writer.Send(ipc::Ready{.error = error.what()});
    _exit(1);
  }
}

}  // namespace
}  // namespace tfreplay::worker

int main(int argc, char** argv) {
  using namespace tfreplay;
  const std::string_view flag = argc == 2 ? argv[1] : "";
  if (flag == ipc::kForkServerFlag) worker::ServeForks(worker::LoadForForks);
  if (flag == ipc::kOnnxRuntimeFlag) return worker::Main(Product::kOnnxRuntime);
  return worker::Main(flag == ipc::kLiteRtFlag ? Product::kLiteRt : Product::kTensorFlow);
}
