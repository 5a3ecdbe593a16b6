// Runs calls in float64, for the setting `precision=float64`. Its runtimes rewrite each command on
// the way in, and round each reply to the types that the original graph gives. So their users send
// the original graphs and tensors, and need not know. Only taps show the float64 values.
#pragma once

#include "runtime/launcher.h"
#include "tfreplay/setup.h"

namespace tfreplay {

bool RunsInFloat64(const Setup& setup);

// The runtime must have been started with Launch::lists_kernels.
std::unique_ptr<Runtime> InFloat64(std::unique_ptr<Runtime> runtime);

class Float64Launcher final : public Launcher {
 public:
  // `inner` must outlive this.
  explicit Float64Launcher(Launcher& inner) : inner_(inner) {}

  std::unique_ptr<Runtime> Start(const Launch& launch) override;

 private:
  Launcher& inner_;
};

}  // namespace tfreplay
