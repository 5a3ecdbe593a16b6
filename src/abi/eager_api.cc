#include "abi/eager_api.h"

#include "abi/tensor_array.h"

namespace tfreplay::abi {

std::optional<Eager> Eager::Find(const CApi& api, const Layout& layout) {
  try {
    return Eager(api, layout);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Eager::Handle Eager::MakeHandle(const Tensor& tensor) const {
  TensorArray made(api_, layout_, {tensor});
  const auto status = NewStatus(api_);
  TfHandle* handle = eager_.new_handle(*made.data(), status.get());
  if (api_.get_code(status.get()) != 0) throw Error(api_.message(status.get()));
  return {handle, eager_.delete_handle};
}

Tensor Eager::Read(TfHandle* handle) const {
  if (eager_.handle_type(handle) == DType::kVariant) return Tensor::Opaque(DType::kVariant, {});
  const auto status = NewStatus(api_);
  TensorArray resolved(api_, layout_, 1);
  *resolved.data() = eager_.resolve(handle, status.get());
  if (const Code code = ReadStatus(api_, status.get()).code; code != Code::kOk)
    throw Error("TensorFlow cannot copy an eager tensor out: " + std::string(CodeName(code)));
  return resolved.Release().front();
}

Eager::Result Eager::Execute(TfContext* context, const NodeView& node,
                             std::span<const Handle> inputs, int output_count) const {
  const auto status = NewStatus(api_);
  const auto ok = [&] { return api_.get_code(status.get()) == 0; };
  const auto op =
      Own(eager_.new_op(context, std::string(node.op).c_str(), status.get()), eager_.delete_op);
  if (ok() && !node.device.empty())
    eager_.set_device(op.get(), std::string(node.device).c_str(), status.get());
  // Attrs come first, so that none is inferred from the inputs.
  for (const auto& [name, value] : node.attrs) {
    if (ok())
      eager_.set_attr(op.get(), std::string(name).c_str(), value.data(), value.size(),
                      status.get());
  }
  for (const Handle& input : inputs) {
    if (ok()) eager_.add_input(op.get(), input.get(), status.get());
  }
  std::vector<TfHandle*> outputs(output_count);
  if (ok()) eager_.execute(op.get(), outputs.data(), &output_count, status.get());

  Result result{ReadStatus(api_, status.get())};
  for (int i = 0; i < output_count && result.status.ok(); ++i)
    result.outputs.emplace_back(outputs[i], eager_.delete_handle);
  return result;
}

std::vector<Device> Eager::Devices(TfContext* context) const {
  const auto status = NewStatus(api_);
  const auto list = Own(eager_.list_devices(context, status.get()), api_.delete_device_list);
  return list ? ReadDevices(api_, list.get()) : std::vector<Device>{};
}

}  // namespace tfreplay::abi
