// tfreplay-worker: loads one TensorFlow, ONNX Runtime or LiteRT, and runs the calls that its client
// sends.
#include <dlfcn.h>
#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/overloaded.h"
#include "ipc/fork_messages.h"
#include "ipc/socket_stream.h"
#include "ipc/worker_messages.h"
#include "worker/engine.h"
#include "worker/file_systems.h"
#include "worker/fork_server.h"
#include "worker/kernel_sandbox.h"
#include "worker/libraries.h"
#include "worker/memory_meter.h"
#include "worker/model_server.h"
#include "worker/overlay.h"

namespace tfreplay::worker {
namespace {

// Gives each task a thread at once, since any of them may block on another.
class GrowingPool {
 public:
  void Start(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() > idle_) {
      std::thread([this] { Serve(); }).detach();
    } else {
      wake_.notify_one();
    }
  }

 private:
  void Serve() {
    while (true) Take()();
  }

  std::function<void()> Take() {
    std::unique_lock lock(mutex_);
    ++idle_;
    wake_.wait(lock, [&] { return !tasks_.empty(); });
    --idle_;
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  size_t idle_ = 0;
};

abi::CApi Load(const ipc::Start& start) {
  const auto load = [](const std::string& path, int scope) {
    void* handle = dlopen(path.c_str(), RTLD_NOW | scope);
    if (handle == nullptr) throw Error(dlerror());
    return handle;
  };
  if (!start.python_library.empty()) load(start.python_library, RTLD_GLOBAL);
  return {abi::Library(load(start.library, RTLD_LOCAL))};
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

[[noreturn]] void Serve(Engine& engine, ipc::SocketReader& reader, ipc::SocketWriter& writer) {
  std::mutex writer_mutex;
  const auto answer = [&](const std::function<RuntimeReply()>& call) {
    RuntimeReply reply = call();
    const std::lock_guard lock(writer_mutex);
    if (Overlay* overlay = Overlay::Active()) reply.file_notes = overlay->TakeNotes();
    writer.Send(reply);
  };
  // A call may retry a refused file for ever, and the client must learn why it is stuck.
  if (Overlay* overlay = Overlay::Active()) {
    std::thread([&, overlay] {
      while (true) {
        std::this_thread::sleep_for(std::chrono::seconds(1));
        const std::lock_guard lock(writer_mutex);
        if (const RuntimeReply notes{.file_notes = overlay->TakeNotes()}; !notes.file_notes.empty())
          writer.Send(notes);
      }
    }).detach();
  }
  GrowingPool pool;
  const Overloaded handle{
      [&](RuntimeCall& call) {
        const bool in_order = call.in_order;
        auto bound = engine.Bind(std::move(call));
        if (in_order) return answer(bound);
        pool.Start([&answer, bound = std::move(bound)] { answer(bound); });
      },
      [&](ReleaseHandles& release) { engine.Release(release); },
      [&](MeterMemory& order) { memory_meter::Apply(engine.api().library, order.action); },
      [&](ChangeDirectory& change) {
        if (Overlay* overlay = Overlay::Active()) overlay->ChangeDirectory(change.path);
      },
      [&](DeleteSession& deletion) {
        // A session's destructor waits for its kernels, which may never end.
        pool.Start([session = engine.Forget(deletion.session)] {});
      }};
  while (auto command = reader.Receive<RuntimeCommand>()) std::visit(handle, *command);
  _exit(0);  // TensorFlow's static destructors may hang or crash, and save nothing.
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
    if (product != Product::kTensorFlow) ServeModels(product, *start, reader, writer);
    Engine engine(Load(*start));
    // Custom ops are left out: nothing tells what another type would mean to them.
    std::string kernels = start->lists_kernels ? AllKernels(engine.api()) : "";
    std::string device_plugin = LoadLibraries(engine.api(), *start);
    const bool has_taps = (start->takes_supplies || start->observes_kernels || start->watches ||
                           start->notes_xla_clusters) &&
                          engine.TakeSupplies();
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
    Serve(engine, reader, writer);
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
