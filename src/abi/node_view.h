// Takes a serialised NodeDef apart without protobuf. Every view here borrows from the serialised
// bytes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay::abi {

// Field numbers of TensorFlow's messages.
namespace field {
constexpr uint32_t kGraphNode = 1, kGraphLibrary = 2, kLibraryFunction = 1;
constexpr uint32_t kFunctionSignature = 1, kFunctionNode = 3;
constexpr uint32_t kAttrList = 1, kAttrString = 2, kAttrInteger = 3, kAttrType = 6,
                   kAttrFunction = 10;
constexpr uint32_t kListFunction = 9;
constexpr uint32_t kName = 1;  // Of a NameAttrList or an OpDef.
constexpr uint32_t kNamedAttr = 2;
}  // namespace field

// In the graph of an EagerOps call, each op that has other than one output says how many it has.
constexpr std::string_view kOutputCountAttr = "_output_count";

// Names, and serialised AttrValues.
using Attrs = std::map<std::string_view, std::string_view>;

// The entries of a map of attrs.
Attrs AttrsIn(std::string_view message, uint32_t number);

// A NameAttrList with these attrs.
std::string TypeAttrList(const std::map<std::string_view, DType>& types);

struct NodeView {
  std::string_view name;
  std::string_view op;
  std::string_view device;
  std::vector<std::string_view> inputs;
  Attrs attrs;

  static NodeView Of(std::string_view node);
  // Empty if absent.
  [[nodiscard]] std::string_view Attr(std::string_view key) const;
  // The names that may be functions: the node's op, and the functions in its attrs.
  [[nodiscard]] std::vector<std::string_view> CalleeNames() const;
  // A GraphDef with this node alone. Equal nodes give equal bytes.
  [[nodiscard]] std::string AsGraph() const;
};

}  // namespace tfreplay::abi
