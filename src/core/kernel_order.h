// A graph may leave open whether an op reads a variable before or after another op writes it. The
// hook notes the order in which such kernels ran in one call, and the worker keeps to that order.
// No value stands in, so every result is still computed and compared.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tfreplay {

// Nodes are named as StableNodeName gives them.
struct KernelOrder {
  // One run of one kernel.
  struct Turn {
    std::string node;
    int64_t iteration = -1;  // Of the loop around it.
    uint64_t frame = 0;      // Tells the runs of an inner loop apart. It differs between versions.
    std::vector<uint64_t> after;  // The earlier turns that had to end first, by their index.
  };

  std::vector<std::string> states;  // The variables and tables whose races this order settles.
  std::vector<Turn> turns;
  // Nodes that race, and that were not seen to run: they were optimised away, are in another
  // branch, or cannot be made to wait. If a replay runs one, the order settles nothing.
  std::vector<std::string> unseen;

  [[nodiscard]] std::string Encode() const;
  // Leaves out what does not parse, and any wait for a turn that is not earlier.
  static KernelOrder Decode(std::string_view bytes);
  static std::vector<std::string_view> StatesIn(std::string_view bytes);
};

// Under float64, a Cast reads an input for a node that keeps its types. Its name is the node's, a
// slash, this, and the input's index.
constexpr std::string_view kInputCastName = "tfreplay_input_";

// A node's name without the counters that inlining puts into it, such as the "_3" of
// "cond/then/_3/read". Those differ between setups.
std::string StableNodeName(std::string_view name);

}  // namespace tfreplay
