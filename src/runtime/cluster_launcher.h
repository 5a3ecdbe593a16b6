// Runs Sessions on a TensorFlow cluster, for `replay --target`. Each runtime is a local worker that
// acts as the cluster's client. The cluster is outside any sandbox, so its runtimes refuse the
// calls that could harm a job there.
#pragma once

#include "runtime/launcher.h"
#include "tfreplay/setup.h"

namespace tfreplay {

struct ClusterAccess {
  std::string address;  // "grpc://HOST:PORT".
  bool may_use_files = false;
};

// Throws Error unless something listens at the address, and the setup's settings would act there.
void CheckCluster(const std::string& address, const Setup& setup);

class ClusterLauncher final : public Launcher {
 public:
  // `clients` starts the local workers, and must outlive this.
  ClusterLauncher(Launcher& clients, ClusterAccess access)
      : clients_(clients), access_(std::move(access)) {}

  std::unique_ptr<Runtime> Start(const Launch& launch) override;

 private:
  Launcher& clients_;
  const ClusterAccess access_;
};

}  // namespace tfreplay
