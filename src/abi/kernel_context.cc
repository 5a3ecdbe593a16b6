#include "abi/kernel_context.h"

#include <algorithm>
#include <array>

#include <span>
#include "abi/probing.h"
#include "core/proto_fields.h"
#include "core/tap_events.h"

namespace tfreplay::abi {
namespace {

// Among the parameters, the step container comes six words after the kernel.
constexpr ptrdiff_t kKernelToContainer = 48;
constexpr ptrdiff_t kKernelToDevice = 8;
constexpr ptrdiff_t kLatestKernelOffset = 64;

}  // namespace

// A kernel's first member points to its NodeDef, or to NodeProperties, which hold a pointer and
// then the NodeDef. The search runs backwards, as in container_offset.
std::string NodeNameIn(const KernelApi& api, const void* context) {
  constexpr ptrdiff_t kWord = sizeof(void*);
  constexpr uint32_t kNodeName = 1;
  const void* parameters = Follow(context, api.parameters_offset);
  for (ptrdiff_t offset = kLatestKernelOffset; offset > 0; offset -= kWord) {
    const auto* node = static_cast<const char*>(Follow(Follow(parameters, offset), kWord));
    if (node != nullptr && api.layout.kernels.creates_from_properties) node += kWord;
    if (ClassNameOf(node) == "N10tensorflow7NodeDefE")
      return std::string(BytesField(api.node_def.Serialise(node), kNodeName));
  }
  return "";
}

Status KernelContext::status() const { return ReadStatus(api_.api, status_box()); }

KernelContext::LoopPosition KernelContext::loop_position() const {
  if (api_.iteration != nullptr && api_.frame != nullptr)
    return {api_.frame(context_), api_.iteration(context_)};
  const ptrdiff_t container = container_offset();
  if (container == 0) return {};
  const ptrdiff_t frame = container + (1 + api_.layout.kernels.words_before_frame) * sizeof(void*) +
                          api_.layout.string_size();
  return {FieldAt<uint64_t>(parameters(), frame),
          FieldAt<int64_t>(parameters(), frame + sizeof(uint64_t))};
}

int64_t KernelContext::step_id() const { return FieldAt<int64_t>(parameters(), 0); }

uintptr_t KernelContext::step_container() const {
  const ptrdiff_t offset = container_offset();
  return offset != 0 ? FieldAt<uintptr_t>(parameters(), offset) : 0;
}

ptrdiff_t KernelContext::container_offset() const {
  // The kernel's own address marks the place. The search runs backwards, since an unset deadline
  // before it may hold any value.
  for (ptrdiff_t offset = kLatestKernelOffset; offset > 0; offset -= sizeof(void*)) {
    if (FieldAt<const void*>(parameters(), offset) == kernel_) return offset + kKernelToContainer;
  }
  return 0;
}

const DeviceMemory& KernelContext::gpu_memory() const {
  if (!api_.device_memory) throw Error(kCannotReadGpu);
  return *api_.device_memory;
}

void* KernelContext::device() const {
  const ptrdiff_t container = container_offset();
  return container != 0
             ? FieldAt<void*>(parameters(), container - kKernelToContainer + kKernelToDevice)
             : nullptr;
}

Tensor KernelContext::ReadFromGpu(const void* tensor, bool is_declared_on_host) const {
  if (tensor == nullptr) return {};
  const DeviceMemory& memory = gpu_memory();
  Tensor type = api_.tensors.ReadType(tensor);
  // Strings, handles and the variants' own boxes are always on the host.
  if (DTypeSize(type.dtype()) == 0 || type.element_count() == 0 ||
      memory.IsOnHost(tensor).value_or(is_declared_on_host))
    return api_.tensors.Read(tensor);
  return device() != nullptr ? memory.CopyOut(device(), tensor, api_.tensors) : type;
}

Tensor KernelContext::ReadOutput(size_t index,
                                 Tensor (*read_on_host)(const KernelApi&, const void*)) const {
  const void* tensor = OutputObjects()[index].tensor;
  if (is_on_host_) return read_on_host(api_, tensor);
  return ReadFromGpu(tensor, gpu_memory().DeclaresOutputOnHost(context_, static_cast<int>(index)));
}

bool KernelContext::Fill(void* tensor, size_t index, const Tensor& value) const {
  if (is_on_host_ || gpu_memory().DeclaresOutputOnHost(context_, static_cast<int>(index)))
    return ReplaceTensor(api_, tensor, value);
  const Message proto(api_.library, "TensorProto", ProtoOf(value));
  return device() != nullptr && gpu_memory().CopyIn(device(), proto.get(), tensor);
}

std::vector<Tensor> KernelContext::InputsFrom(int first) const {
  std::vector<Tensor> inputs;
  for (int i = first; i < api_.input_count(context_); ++i) {
    const void* input = api_.input(context_, i);
    inputs.push_back(is_on_host_
                         ? api_.tensors.Read(input)
                         : ReadFromGpu(input, gpu_memory().DeclaresInputOnHost(context_, i)));
  }
  return inputs;
}

std::vector<std::string> KernelContext::ResourceInputs() const {
  std::vector<std::string> handles;
  for (int i = 0; i < api_.input_count(context_); ++i) {
    const void* input = api_.input(context_, i);
    if (api_.tensors.ReadType(input).dtype() != DType::kResource) continue;
    const Tensor read = api_.tensors.Read(input);
    for (const std::string_view handle : read.Strings()) handles.emplace_back(handle);
  }
  return handles;
}

std::vector<Tensor> KernelContext::UnpackedInputs() const {
  std::vector<Tensor> inputs = InputsFrom(0);
  for (int i = 0; is_on_host_ && i < api_.input_count(context_); ++i) {
    if (inputs[i].dtype() != DType::kVariant || inputs[i].has_value()) continue;
    const std::vector<Tensor> vectors = UnpackVariant(api_, api_.input(context_, i));
    if (vectors.empty()) continue;
    inputs[i] = vectors.front();
    inputs.insert(inputs.end(), vectors.begin() + 1, vectors.end());
  }
  return inputs;
}

std::span<const KernelContext::Output> KernelContext::OutputObjects() const {
  // The outputs are an InlinedVector. Its first word is twice its size, plus one if its elements
  // are on the heap.
  const char* vector = static_cast<const char*>(context_) + api_.outputs_offset;
  const auto tag = FieldAt<size_t>(vector, 0);

  const char* elements = vector + sizeof(tag);
  if (tag % 2 != 0) {
    // Builds differ in whether the pointer or the capacity comes first.
    elements = std::max(FieldAt<const char*>(elements, 0), FieldAt<const char*>(elements, 8));
  }
  return {reinterpret_cast<const Output*>(elements), tag / 2};
}

std::vector<Tensor> KernelContext::OutputTypes() const {
  std::vector<Tensor> types;
  for (const auto& [mutex, tensor] : OutputObjects())
    types.push_back(mutex == nullptr && tensor != nullptr ? api_.tensors.ReadType(tensor)
                                                          : Tensor());
  return types;
}

Tensor KernelContext::OutputAt(size_t index) const {
  return IsHandle(OutputDType(index)) ? api_.tensors.ReadType(OutputObjects()[index].tensor)
                                      : ReadOutput(index, ReadEncoded);
}

DType KernelContext::OutputDType(size_t index) const {
  const void* tensor = OutputObjects()[index].tensor;
  return tensor != nullptr ? api_.tensors.ReadType(tensor).dtype() : DType::kInvalid;
}

bool KernelContext::ReplaceOutput(size_t index, const Tensor& value) const {
  const auto [mutex, tensor] = OutputObjects()[index];
  return mutex == nullptr && Fill(const_cast<void*>(tensor), index, value);
}

std::vector<Tensor> KernelContext::Outputs() const {
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < output_count(); ++i) outputs.push_back(ReadOutput(i, ReadEncoded));
  return outputs;
}

std::optional<std::vector<Tensor>> KernelContext::OptionalContents() const {
  const std::span<const Output> objects = OutputObjects();
  if (objects.size() != 1 || objects[0].tensor == nullptr || !api_.layout.has_tstring)
    return std::nullopt;
  const Tensor type = api_.tensors.ReadType(objects[0].tensor);
  if (type.dtype() != DType::kVariant || !type.shape().empty()) return std::nullopt;
  // A Variant holds its value in place: a virtual table and then, for an Optional, a shared_ptr to
  // a vector. make_shared puts the vector just after the reference counts. Unless the two pointers
  // show that layout, neither is followed.
  const char* variant = TensorReader::ElementsOf(objects[0].tensor);
  const auto* contents = FieldAt<const char*>(variant, 8);
  const auto counts = FieldAt<uintptr_t>(variant, 16);
  // On the host, an empty one is read in TensorFlow's own encoding.
  if (!is_on_host_ && contents == nullptr && counts == 0) return std::vector<Tensor>();
  if (counts == 0 || reinterpret_cast<uintptr_t>(contents) != counts + 16) return std::nullopt;
  std::vector<Tensor> tensors;
  for (const char* tensor : FieldAt<RawVector>(contents, 0).Elements(kTensorSize))
    tensors.push_back(is_on_host_ ? ReadEncoded(api_, tensor) : ReadFromGpu(tensor, false));
  return tensors;
}

std::vector<Tensor> KernelContext::OutputsToFeed() const {
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < output_count(); ++i) outputs.push_back(ReadOutput(i, ReadToFeed));
  return outputs;
}

void KernelContext::Fail(const Status& status) const {
  api_.set_status(status_box(), status.code, status.message.c_str());
}

void KernelContext::SetOutputs(const std::vector<Tensor>& outputs) const {
  if (outputs.size() != static_cast<size_t>(api_.output_count(context_)))
    throw Error("it has another number of outputs");
  for (int index = 0; const Tensor& output : outputs) {
    alignas(8) std::array<char, kTensorSize> tensor{};
    api_.make_tensor(tensor.data());
    const bool is_made = output.has_value() && Fill(tensor.data(), index, output);
    if (is_made) api_.set_output(context_, index++, tensor.data());
    api_.destroy_tensor(tensor.data());
    if (!is_made) throw Error("its " + TypeText(output) + " cannot be made again");
  }
}

}  // namespace tfreplay::abi
