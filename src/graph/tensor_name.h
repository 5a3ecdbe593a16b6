// Parses the names by which a graph refers to tensors.
#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace tfreplay {

// "node", "node:1" or "^node", taken apart. It borrows from the text.
struct TensorName {
  static constexpr int kControl = -1;

  std::string_view node;
  int slot = 0;

  static TensorName Parse(std::string_view text);
  [[nodiscard]] std::string ToString() const {
    return std::string(node) + ":" + std::to_string(slot);
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
  auto operator<=>(const TensorName&) const = default;
};

// "Mean_2" becomes "Mean".
std::string_view WithoutSerial(std::string_view node);

// The node of a data input. Unlike TensorName, it also takes a function's "node:output:0".
inline std::string_view ProducerName(std::string_view input) {
  return input.substr(0, input.find(':'));
}

}  // namespace tfreplay
