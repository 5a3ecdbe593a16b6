#include "hook/connection.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <mutex>
#include <thread>
#include <utility>

#include "base/file.h"
#include "base/process.h"
#include "core/proto_fields.h"
#include "hook/call_traces.h"
#include "hook/file_watch.h"
#include "hook/final_snapshot.h"
#include "hook/host.h"
#include "hook/inheritance.h"
#include "hook/per_process.h"
#include "hook/value_taps.h"
#include "ipc/rendezvous.h"
#include "ipc/ring.h"

namespace tfreplay::hook {

uint64_t generation = 0;
namespace {

// No member has a destructor: calls may come while the process is exiting.
struct State {
  std::mutex mutex;
  bool tried = false;
  std::atomic<ipc::RingWriter*> ring = nullptr;
};

State state;
// Null until the first connection. A forked child inherits it.
const std::string* collector_address = nullptr;
// A forked child inherits this too.
enum class Loading { kPreloaded, kInBlock, kBetweenBlocks } loading = Loading::kPreloaded;
// The libraries of ops that were loaded. A forked child inherits the list, and sends it again.
std::vector<ipc::Loaded>* libraries = nullptr;

__attribute__((constructor)) void Prepare() {
  // The parent's lock may be held by a thread that the child does not have.
  pthread_atfork(nullptr, nullptr, [] {
    new (&state) State;
    ++generation;
  });
  libraries = new std::vector<ipc::Loaded>;
}

// Corrects the environment variables to the settings that are really in effect, since a replay must
// repeat those.
void CorrectEnvironment(const abi::Library& library, Environment& environment) {
  // enable_op_determinism() sets no variable.
  if (const abi::Query required = FindDeterminismQuery(library);
      required != nullptr && required()) {
    environment["TF_DETERMINISTIC_OPS"] = "1";
  }
  // Programs often set this one after importing TensorFlow, which is too late.
  const auto chosen = environment.find("TF_ENABLE_ONEDNN_OPTS");
  if (const abi::Query enabled = FindOneDnnQuery(library);
      enabled != nullptr && chosen != environment.end()) {
    chosen->second = enabled() ? "1" : "0";
  }
}

ipc::Hello Introduction() {
  std::error_code ignored;
  ipc::Hello hello{.executable = fs::read_symlink("/proc/self/exe", ignored),
                   .working_directory = fs::current_path(ignored),
                   .environment = SteeringPart(CurrentEnvironment()),
                   .cores = UsableCores()};
  if (const Host* host = FindHost()) {
    hello.tensorflow_version = host->api.version();
    if (Dl_info owner{}; dladdr(host->api.library.Address("TF_Version"), &owner) != 0)
      hello.tensorflow_library = fs::weakly_canonical(owner.dli_fname, ignored);
    hello.op_list = abi::AllOps(host->api);
    CorrectEnvironment(host->api.library, hello.environment);
    // Only a preloaded hook can hide its signal handlers from the program.
    if (loading == Loading::kPreloaded) WatchOtherEndings();
    if (host->layout.known()) {
      hello.captures = TapValues(*host);
      hello.captures.files = WatchFiles();
    }
  }
  return hello;
}

void ChooseCollector() {
  if (collector_address == nullptr) collector_address = InheritedCollector();
  if (collector_address == nullptr) collector_address = new std::string;
  // A server that forks its jobs may give each of them to another collector.
  if (const char* address = std::getenv(ipc::kCollectorVariable);
      address != nullptr && address != *collector_address && ipc::IsListening(address))
    collector_address = new std::string(address);
}

// If the collector finds the offer and cannot take it, it leaves a gap in the recording.
ipc::RingWriter* OfferRing() {
  constexpr Seconds kPatience{5};
  const Descriptor memory = ipc::RingMemory::Create(ipc::OfferName(*collector_address).c_str());
  // Nothing tells us whether that collector is still there.
  auto ring = std::make_unique<ipc::RingWriter>(memory.get(), [] { return true; });
  for (const auto deadline = After(kPatience); !ring->control().is_ready;) {
    if (Clock::now() >= deadline) throw Error("the recorder does not answer");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return ring.release();
}

ipc::RingWriter* Connect() {
  ChooseCollector();
  const Descriptor memory = ipc::RequestRing(*collector_address);
  if (!memory) return OfferRing();
  return new ipc::RingWriter(memory.get(), [] { return ipc::IsListening(*collector_address); });
}

// The caller holds the lock.
ipc::RingWriter* Ring() noexcept {
  if (std::exchange(state.tried, true) || loading == Loading::kBetweenBlocks) return state.ring;
  try {
    ipc::RingWriter* ring = Connect();
    if (ring->control().options.trace_every > 0) PrepareTracing();
    ring->Send(ipc::HookMessage(Introduction()));
    for (const ipc::Loaded& library : *libraries) ring->Send(ipc::HookMessage(library));
    state.ring = ring;
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "tfreplay: warning: process %d goes on unrecorded: %s\n", getpid(),
            error.what());
  }
  return state.ring;
}

void SendOnRing(const auto& message) noexcept {
  const std::lock_guard lock(state.mutex);
  if (ipc::RingWriter* ring = Ring()) ring->Send(message);
}

}  // namespace

bool IsConnected() noexcept { return state.ring != nullptr; }

bool IsRecording() noexcept {
  if (IsConnected()) return true;
  const std::lock_guard lock(state.mutex);
  return Ring() != nullptr;
}

bool ConnectForBlock(const char* collector) noexcept {
  const std::lock_guard lock(state.mutex);
  if (IsConnected()) return false;
  collector_address = new (std::nothrow) std::string(collector);
  if (collector_address == nullptr) return false;
  loading = Loading::kInBlock;
  state.tried = false;
  ++generation;
  if (Ring() == nullptr) loading = Loading::kBetweenBlocks;
  return IsConnected();
}

void Disconnect() noexcept {
  const std::lock_guard lock(state.mutex);
  loading = Loading::kBetweenBlocks;
  ++generation;
  // Another thread may still hold its Control, so the writer is never deleted.
  if (ipc::RingWriter* ring = state.ring.exchange(nullptr)) ring->Leave();
}

void Send(const ipc::HookMessage& message) noexcept { SendOnRing(message); }

void Send(const ipc::Began& message) noexcept {
  SendOnRing(ipc::AsVariant<ipc::HookMessage, ipc::Began>{message});
}

void Send(const ipc::Ended& message) noexcept {
  SendOnRing(ipc::AsVariant<ipc::HookMessage, ipc::Ended>{message});
}

uint64_t SentBytes() noexcept {
  const std::lock_guard lock(state.mutex);
  const ipc::RingWriter* ring = state.ring;
  return ring != nullptr ? ring->sent_bytes() : 0;
}

uint64_t RoomInBuffer() noexcept {
  const ipc::RingWriter* ring = state.ring;
  return ring != nullptr ? ring->room() : 0;
}

void ReportMissed(const char* reason) noexcept {
  try {
    Send(ipc::Missed{reason});
  } catch (const std::bad_alloc&) {
    const std::lock_guard lock(state.mutex);
    if (ipc::RingWriter* ring = state.ring) ring->CountLost();
  }
}

ipc::Control& Orders() noexcept {
  static constinit ipc::Control blank{};
  ipc::RingWriter* ring = state.ring;
  return ring != nullptr ? ring->control() : blank;
}

void NoteLibrary(const char* path, std::string_view op_list) noexcept {
  if (libraries == nullptr) return;
  Guarded([&] {
    const std::lock_guard lock(state.mutex);
    constexpr uint32_t kOps = 1;
    libraries->push_back({AbsoluteByName(WorkingDirectory(), path)});
    for (const std::string_view op : RepeatedField(op_list, kOps))
      libraries->back().ops.emplace_back(BytesField(op, abi::field::kName));
    ipc::RingWriter* ring = state.ring;
    if (ring == nullptr) return;
    ring->Send(ipc::HookMessage(libraries->back()));
    if (const Host* host = FindHost()) TapValues(*host);
  });
}

}  // namespace tfreplay::hook
