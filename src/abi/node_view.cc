#include "abi/node_view.h"

#include "core/proto_fields.h"

namespace tfreplay::abi {
namespace {

constexpr uint32_t kNodeName = 1, kNodeOp = 2, kNodeInput = 3, kNodeDevice = 4, kNodeAttr = 5;
constexpr uint32_t kKey = 1, kValue = 2;

std::string MapEntry(std::string_view key, std::string_view value) {
  std::string entry;
  AppendBytesField(entry, kKey, key);
  AppendBytesField(entry, kValue, value);
  return entry;
}

}  // namespace

Attrs AttrsIn(std::string_view message, uint32_t number) {
  Attrs attrs;
  for (const std::string_view entry : RepeatedField(message, number)) {
    attrs[BytesField(entry, kKey)] = BytesField(entry, kValue);
  }
  return attrs;
}

std::string TypeAttrList(const std::map<std::string_view, DType>& types) {
  std::string list;
  for (const auto& [name, dtype] : types) {
    std::string value;
    AppendIntegerField(value, field::kAttrType, static_cast<uint64_t>(dtype));
    AppendBytesField(list, field::kNamedAttr, MapEntry(name, value));
  }
  return list;
}

NodeView NodeView::Of(std::string_view node) {
  return {BytesField(node, kNodeName), BytesField(node, kNodeOp), BytesField(node, kNodeDevice),
          RepeatedField(node, kNodeInput), AttrsIn(node, kNodeAttr)};
}

std::string_view NodeView::Attr(std::string_view key) const {
  const auto found = attrs.find(key);
  return found != attrs.end() ? found->second : "";
}

std::vector<std::string_view> NodeView::CalleeNames() const {
  std::vector<std::string_view> names = {op};
  for (const auto& [key, value] : attrs) {
    auto functions = RepeatedField(BytesField(value, field::kAttrList), field::kListFunction);
    functions.push_back(BytesField(value, field::kAttrFunction));
    for (const std::string_view function : functions) {
      if (!function.empty()) names.push_back(BytesField(function, field::kName));
    }
  }
  return names;
}

std::string NodeView::AsGraph() const {
  std::string node;
  AppendBytesField(node, kNodeName, name);
  AppendBytesField(node, kNodeOp, op);
  for (const std::string_view input : inputs) AppendBytesField(node, kNodeInput, input);
  if (!device.empty()) AppendBytesField(node, kNodeDevice, device);
  for (const auto& [key, value] : attrs) AppendBytesField(node, kNodeAttr, MapEntry(key, value));
  std::string graph;
  AppendBytesField(graph, field::kGraphNode, node);
  return graph;
}

}  // namespace tfreplay::abi
