#include "hook/attachment.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>

#include "abi/imports.h"
#include "hook/connection.h"
#include "hook/eager_capture.h"
#include "hook/final_snapshot.h"
#include "hook/host.h"
#include "hook/open_calls.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

// A forked child cannot use its parent's context, nor its parent's lock.
std::atomic<pid_t> attached_process = 0;
// An op on another thread may come as soon as the process is connected, and then waits for this.
std::mutex attachment_mutex;
struct Block {
  std::optional<std::string> earlier_config;  // Until the earlier context has been adopted.
};

// Does for the loaded libraries what preloading would have done.
void RedirectToHook() {
  static auto* const imports = new abi::ImportTable(
      {"TFE_", "TF_LoadLibrary", "_ZN10tensorflow10NewSession", "_ZN10tensorflow5Reset"},
      [](std::string_view library) { return library != ipc::kHookName; });
  std::map<std::string, void*, std::less<>> ours;
  imports->Redirect([&](std::string_view /*library*/, std::string_view symbol) {
    ours.emplace(symbol, nullptr);
    return nullptr;
  });
  Dl_info hook{};
  dladdr(reinterpret_cast<void*>(&RedirectToHook), &hook);
  void* const handle = dlopen(hook.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  for (auto& [symbol, address] : ours) address = dlsym(handle, symbol.c_str());
  imports->Redirect([&](std::string_view /*library*/, std::string_view symbol) {
    const auto found = ours.find(symbol);
    return found != ours.end() ? found->second : nullptr;
  });
}

}  // namespace

std::shared_ptr<EagerContext> AdoptContext(abi::TfContext* pointer) {
  if (attached_process != getpid()) return nullptr;
  const std::lock_guard attaching(attachment_mutex);
  Block& block = PerProcess<Block>();
  if (!block.earlier_config) return FindContext(pointer);
  const Ticket ticket = BeginCall(
      nullptr, "", {.kind = CallKind::kNewContext, .config = *block.earlier_config}, &block);
  block.earlier_config.reset();
  CaptureNewContext(ticket, pointer, NewStatus(FindHost()->api).get());
  std::shared_ptr<EagerContext> context = FindContext(pointer);
  if (context) context->is_adopted = true;
  return context;
}

// `config` is the ConfigProto of the eager context, or null if there is none yet. Returns whether
// the block is being recorded.
extern "C" bool tfreplay_attach(const char* collector, const char* config, size_t size) noexcept {
  const Host* host = FindHost();
  if (host == nullptr || !host->layout.known()) return false;
  const std::lock_guard attaching(attachment_mutex);
  attached_process = getpid();
  if (!ConnectForBlock(collector)) return false;
  Guarded([&] {
    if (config != nullptr) PerProcess<Block>().earlier_config.emplace(config, size);
    RedirectToHook();
  });
  return true;
}

// The imports stay redirected, and pass their calls on.
extern "C" void tfreplay_detach() noexcept {
  if (!TakeSnapshotWithin(std::chrono::minutes(1)))
    ReportMissed("reading the variables at the end of the block took over a minute");
  Guarded([] {
    for (const auto& context : AllContexts()) CaptureContextDeletion(context->pointer);
  });
  Disconnect();
}

}  // namespace tfreplay::hook
