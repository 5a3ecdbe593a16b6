#include "hook/kept_tensors.h"

#include <utility>

#include "abi/node_view.h"
#include "hook/connection.h"
#include "hook/eager_handles.h"
#include "hook/open_calls.h"

namespace tfreplay::hook {

void KeptTensors::NoteFeeding(abi::TfContext* context, EagerTensor& tensor, const Tensor& value) {
  constexpr int kMostFeedings = 2;
  if (tensor.kept != HandleId::kNone || ++tensor.times_fed <= kMostFeedings || !MayKeep(tensor))
    return;
  const std::string attrs = abi::TypeAttrList({{"T", value.dtype()}});
  const abi::NodeView identity{
      .name = "Identity", .op = "Identity", .attrs = abi::AttrsIn(attrs, abi::field::kNamedAttr)};
  tensor.kept = ReserveHandleIds(1);
  keepers_[tensor.kept] = context;
  RecordInstantCall(context,
                    {.kind = CallKind::kExecute,
                     .graph = identity.AsGraph(),
                     .targets = {"Identity"},
                     .feeds = {value},
                     .output_count = 1,
                     .first_output = tensor.kept,
                     .kept_outputs = 1},
                    {.outputs = {Tensor::Opaque(value.dtype(), value.shape())}});
}

void KeptTensors::LetGo(EagerTensor& tensor) {
  if (tensor.kept != HandleId::kNone)
    released_.push_back(std::exchange(tensor.kept, HandleId::kNone));
}

void KeptTensors::SendReleases() {
  for (const HandleId id : std::exchange(released_, {}))
    Send(ipc::Released{reinterpret_cast<uintptr_t>(keepers_.extract(id).mapped()), id});
}

}  // namespace tfreplay::hook
