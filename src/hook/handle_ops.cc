#include "hook/handle_ops.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/proto_fields.h"
#include "hook/host.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

constexpr auto kResourceType = static_cast<uint64_t>(DType::kResource);

bool DeclaresHandleInput(std::string_view op) {
  constexpr uint32_t kInputs = 2, kType = 3, kIsReference = 16;
  return std::ranges::any_of(RepeatedField(op, kInputs), [](std::string_view input) {
    return IntegerField(input, kType) == kResourceType || IntegerField(input, kIsReference) != 0;
  });
}

bool HasResourceAttr(const abi::NodeView& node) {
  return std::ranges::any_of(node.attrs, [](const auto& attr) {
    // A list of types is packed, and no type takes more than a byte.
    const std::string_view types =
        BytesField(BytesField(attr.second, abi::field::kAttrList), abi::field::kAttrType);
    return IntegerField(attr.second, abi::field::kAttrType) == kResourceType ||
           types.find(static_cast<char>(kResourceType)) != std::string_view::npos;
  });
}

class HandleOps {
 public:
  // An op that is not known counts as both.
  struct Marks {
    bool takes_handle = true;
    bool is_stateful = true;
  };

  Marks Of(std::string_view op) {
    const std::lock_guard lock(mutex_);
    // A library of ops may have been loaded since.
    if (!marks_.contains(op)) Learn();
    return marks_.try_emplace(std::string(op)).first->second;
  }

 private:
  void Learn() {
    constexpr uint32_t kOps = 1, kStateful = 17;
    const std::string list = abi::AllOps(FindHost()->api);
    for (const std::string_view op : RepeatedField(list, kOps))
      marks_[std::string(BytesField(op, abi::field::kName))] = {DeclaresHandleInput(op),
                                                                IntegerField(op, kStateful) != 0};
  }

  std::mutex mutex_;
  std::map<std::string, Marks, std::less<>> marks_;
};

}  // namespace

bool TakesHandle(const abi::NodeView& node) {
  if (node.inputs.empty()) return false;
  return PerProcess<HandleOps>().Of(node.op).takes_handle || HasResourceAttr(node);
}

bool IsMarkedStateful(std::string_view op) { return PerProcess<HandleOps>().Of(op).is_stateful; }

}  // namespace tfreplay::hook
