// An EagerProgram is the graph of one EagerOps call, taken apart so that it can be run op by op, as
// the recorded program ran it. No optimiser sees it as a whole.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "abi/eager_api.h"
#include "abi/kernel_taps.h"

namespace tfreplay::worker {

// Immutable, but for the descriptions of its kernels. Thread-safe.
class EagerProgram {
 public:
  struct Source {
    size_t node = 0;
    size_t slot = 0;
  };
  struct Node {
    abi::NodeView view;
    std::vector<Source> inputs;
    int output_count = 1;
    std::vector<size_t> last_user_of;  // The nodes whose outputs can be freed after this one.
    mutable std::shared_ptr<const abi::KernelNode> kernel;
  };

  // Throws Error if the graph does not fit the request.
  explicit EagerProgram(const Request& request);
  EagerProgram(const EagerProgram&) = delete;
  EagerProgram& operator=(const EagerProgram&) = delete;

  [[nodiscard]] bool Serves(const Request& request) const {
    return request.graph == graph_ && request.fetch_names == fetch_names_ &&
           request.feeds.size() == feed_count_;
  }
  // An op that fails ends the call. Throws Error if a tensor cannot be read.
  [[nodiscard]] Response Run(const abi::Eager& eager, abi::TfContext* context,
                             std::vector<abi::Eager::Handle> feeds) const;

 private:
  std::string graph_;
  std::vector<std::string> fetch_names_;
  size_t feed_count_;
  std::vector<Node> nodes_;
  std::vector<Source> fetches_;
};

// TensorFlow names an eager op's kernel after the op, and shares it between all ops that are alike.
// These two tell such kernels apart. They answer for the node that this thread is running, if any.
//
// Returns that node's name, or nothing.
std::optional<std::string_view> NameOfRunningNode();
// Returns the kernel as a node of the program, or null for one that only carries its op's
// arguments.
std::shared_ptr<const abi::KernelNode> AsRunningNode(
    const std::shared_ptr<const abi::KernelNode>& kernel);

}  // namespace tfreplay::worker
