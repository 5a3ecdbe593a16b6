#include "abi/tensor_encoding.h"

#include <algorithm>
#include <array>
#include <map>

#include "abi/probing.h"
#include "core/proto_fields.h"

namespace tfreplay::abi {
namespace {

constexpr uint32_t kTensorDType = 1, kTensorShape = 2, kContent = 4, kShapeDimension = 2,
                   kDimensionSize = 1;
constexpr uint32_t kVariantTypeName = 1, kVariantMetadata = 2, kVariantTensors = 3;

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

std::vector<Tensor> UnpackVariant(const KernelApi& api, const void* tensor) {
  VariantContents contents(api);
  contents.Add(tensor);
  return contents.Take();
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
