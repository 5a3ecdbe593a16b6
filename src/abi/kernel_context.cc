#include "abi/kernel_context.h"

#include <algorithm>
#include <array>
#include <map>

#include <span>
#include "abi/probing.h"
#include "core/proto_fields.h"
#include "core/tap_events.h"

namespace tfreplay::abi {
namespace {

constexpr size_t kContextWords = 128;
// Among the parameters, the step container comes six words after the kernel.
constexpr ptrdiff_t kKernelToContainer = 48;
constexpr ptrdiff_t kKernelToDevice = 8;
constexpr ptrdiff_t kLatestKernelOffset = 64;

constexpr uint32_t kTensorDType = 1, kTensorShape = 2, kContent = 4, kShapeDimension = 2,
                   kDimensionSize = 1;
constexpr uint32_t kVariantTypeName = 1, kVariantMetadata = 2, kVariantTensors = 3;

// A tensor's bytes are TensorFlow's tensor_content, for every dtype.
std::string ProtoOf(const Tensor& tensor) {
  std::string proto;
  AppendIntegerField(proto, kTensorDType, static_cast<uint64_t>(tensor.dtype()));
  AppendBytesField(proto, kTensorShape, EncodeShape(tensor.shape()));
  AppendBytesField(proto, kContent, tensor.bytes());
  return proto;
}

Tensor ReadEncoded(const KernelApi& api, const void* tensor) {
  if (tensor == nullptr) return {};
  Tensor read = api.tensors.Read(tensor);
  if (read.dtype() != DType::kVariant || read.has_value()) return read;
  const Message proto(api.library, "TensorProto", "");
  api.to_proto(tensor, proto.get());
  const std::string bytes = api.tensor_proto.Serialise(proto.get());
  return {DType::kVariant, read.shape(), Bytes::Own(std::string(BytesField(bytes, kContent)))};
}

// A Variant holds its value in place, or in old versions behind a pointer.
bool HoldsDataset(const KernelApi& api, const void* tensor) {
  if (tensor == nullptr || api.tensors.ReadType(tensor).dtype() != DType::kVariant) return false;
  const void* variant = TensorReader::ElementsOf(tensor);
  return std::ranges::any_of(std::array{variant, Follow(variant)}, [](const void* value) {
    return ClassNameOf(value).find("DatasetVariantWrapper") != std::string_view::npos;
  });
}

// Gathers the ordinary tensors inside a variant, however deeply they are nested.
class VariantContents {
 public:
  explicit VariantContents(const KernelApi& api) : api_(api) {}

  void Add(const void* tensor) {
    if (HoldsDataset(api_, tensor)) return;
    const Tensor read = ReadEncoded(api_, tensor);
    if (read.dtype() == DType::kVariant) return AddEncoded(read);
    if (!read.has_value() || IsHandle(read.dtype())) return;
    shapes_.push_back(std::ssize(read.shape()));
    shapes_.insert(shapes_.end(), read.shape().begin(), read.shape().end());
    Elements& elements = by_dtype_[read.dtype()];
    elements.count += read.element_count();
    if (read.dtype() != DType::kString) elements.bytes += read.bytes();
    for (const std::string_view text : read.Strings()) elements.texts.emplace_back(text);
  }

  // The shapes come last. Empty if the variant held no tensor.
  std::vector<Tensor> Take() {
    std::vector<Tensor> vectors;
    for (auto& [dtype, elements] : by_dtype_) {
      const std::vector<std::string_view> texts(elements.texts.begin(), elements.texts.end());
      vectors.push_back(dtype == DType::kString ? Tensor::FromStrings({elements.count}, texts)
                                                : Tensor(dtype, {elements.count},
                                                         Bytes::Own(std::move(elements.bytes))));
    }
    if (vectors.empty()) return vectors;
    const std::string_view shapes(reinterpret_cast<const char*>(shapes_.data()),
                                  shapes_.size() * sizeof(int64_t));
    vectors.emplace_back(DType::kInt64, Shape{std::ssize(shapes_)},
                         Bytes::Own(std::string(shapes)));
    return vectors;
  }

 private:
  struct Elements {
    int64_t count = 0;
    std::string bytes;
    std::vector<std::string> texts;
  };

  // The encoding is that of a tensor of strings, each of which is a VariantTensorDataProto.
  void AddEncoded(const Tensor& variants) {
    const Tensor encodings(DType::kString, variants.shape(), variants.storage());
    for (const std::string_view encoding : encodings.Strings()) {
      for (const std::string_view proto : RepeatedField(encoding, kVariantTensors)) AddProto(proto);
    }
  }

  void AddProto(std::string_view bytes) {
    const Message proto(api_.library, "TensorProto", bytes);
    alignas(8) std::array<char, kTensorSize> storage{};
    api_.make_tensor(storage.data());
    const auto tensor = Own(static_cast<void*>(storage.data()), api_.destroy_tensor);
    if (api_.from_proto(tensor.get(), proto.get())) Add(tensor.get());
  }

  const KernelApi& api_;
  std::map<DType, Elements> by_dtype_;
  std::vector<int64_t> shapes_;  // Each is a rank, and then that many sizes.
};

}  // namespace

// Each of these calls a getter of the C API on a fake context, in which every word encodes its own
// offset. So the getter's result is the offset that it read.
ptrdiff_t KernelApi::MeasureParametersOffset() const {
  std::array<int64_t, kContextWords> step_ids{};
  std::array<const int64_t*, kContextWords> context{};
  for (size_t word = 0; word < kContextWords; ++word) {
    step_ids[word] = static_cast<int64_t>(word * sizeof(void*));
    context[word] = &step_ids[word];
  }
  return Function<int64_t(void*)>(library, "TF_StepId")(context.data());
}

ptrdiff_t KernelApi::MeasureOutputsOffset() const {
  std::array<size_t, kContextWords> context{};
  for (size_t word = 0; word < kContextWords; ++word) context[word] = 2 * word * sizeof(void*);
  return output_count(context.data());
}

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
    VariantContents contents(api_);
    contents.Add(api_.input(context_, i));
    const std::vector<Tensor> vectors = contents.Take();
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

// Asking a dataset for its encoding would put an error in the program's log.
Tensor ReadToFeed(const KernelApi& api, const void* tensor) {
  return HoldsDataset(api, tensor) ? EncodeOptional({}) : ReadEncoded(api, tensor);
}

bool ReplaceTensor(const KernelApi& api, void* tensor, const Tensor& value) {
  return api.from_proto(tensor, Message(api.library, "TensorProto", ProtoOf(value)).get());
}

std::string EncodeShape(const Shape& shape) {
  std::string proto;
  for (const int64_t size : shape) {
    std::string dimension;
    AppendIntegerField(dimension, kDimensionSize, size);
    AppendBytesField(proto, kShapeDimension, dimension);
  }
  return proto;
}

Tensor EncodeOptional(const std::vector<Tensor>& contents) {
  std::string data;
  AppendBytesField(data, kVariantTypeName, "tensorflow::data::Optional");
  AppendBytesField(data, kVariantMetadata, std::string(1, contents.empty() ? '\0' : '\1'));
  for (const Tensor& tensor : contents) {
    if (!tensor.has_value()) return Tensor::Opaque(DType::kVariant, {});
    AppendBytesField(data, kVariantTensors, ProtoOf(tensor));
  }
  return Tensor::FromStrings({}, {{data}}, DType::kVariant);
}

std::vector<Tensor> Owned(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    if (tensor.has_value() && !tensor.storage().owner)
      tensor = {tensor.dtype(), tensor.shape(), Bytes::Own(std::string(tensor.bytes()))};
  }
  return tensors;
}

}  // namespace tfreplay::abi
