#include "graph/tensor_name.h"

#include "base/text.h"

namespace tfreplay {

TensorName TensorName::Parse(std::string_view text) {
  if (text.starts_with('^')) return {text.substr(1), kControl};
  const size_t colon = text.rfind(':');
  const auto slot =
      colon == std::string_view::npos ? std::nullopt : ParseNumber<int>(text.substr(colon + 1));
  if (!slot || *slot < 0) return {text, 0};
  return {text.substr(0, colon), *slot};
}

std::string_view WithoutSerial(std::string_view node) {
  const size_t last = node.find_last_not_of("0123456789");
  return last != std::string_view::npos && last + 1 < node.size() && node[last] == '_'
             ? node.substr(0, last)
             : node;
}

}  // namespace tfreplay
