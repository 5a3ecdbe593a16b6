// A Launcher starts Runtimes, and a Launch says what one of them is for. Code that takes a Launcher
// runs alike on new workers, on a pool of warm ones, on a cluster and on a fake.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/scratch_folder.h"
#include "core/environment.h"
#include "core/tap_events.h"
#include "runtime/runtime.h"

namespace tfreplay {

// A tap reports a kernel's outputs as the kernel runs. A TapListener gets those events in order, on
// a thread that the runtime owns.
class TapListener {
 public:
  virtual ~TapListener() = default;

  // Must return an answer exactly where core/tap_events.h says that the event gets one.
  virtual std::optional<TapAnswer> OnEvent(TapEvent& event) = 0;
  // Comes once, after the last event, with what OnEvent threw or else null. It has come by the time
  // that the runtime is destroyed.
  virtual void OnEnd(const std::exception_ptr& failure) = 0;
};

// What its pointers point at must outlive the runtime.
struct Launch {
  std::string tensorflow;  // As Setup names it.
  Environment environment = CurrentEnvironment();
  bool verbose = false;  // Shows the runtime's own log on standard error.

  // With a scratch folder, the runtime writes only there, reads only `readable`, and has no network
  // unless `has_network`.
  const ScratchFolder* scratch = nullptr;
  std::vector<fs::path> readable;
  std::string working_directory;  // What the graphs' relative paths start from.
  bool has_network = false;

  std::vector<fs::path> op_libraries;
  bool takes_supplies = false;    // Asks for recorded values; RuntimeInfo says if it got them.
  bool observes_kernels = false;  // Whether calls may ask for their kernels' times.
  TapListener* taps = nullptr;    // Needed if calls are to be watched.
  // Whether replies are to say when a cluster of XLA's auto-clustering has run.
  bool notes_xla_clusters = false;
  bool lists_kernels = false;  // Whether RuntimeInfo is to have its `kernel_list`.
};

class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  // The runtime has run no call, and shares no state with any other. It must not outlive the
  // launcher. Thread-safe. Throws Error if the runtime cannot be found or does not load.
  virtual std::unique_ptr<Runtime> Start(const Launch& launch) = 0;
};

}  // namespace tfreplay
