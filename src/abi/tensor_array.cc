#include "abi/tensor_array.h"

#include <utility>

#include "abi/objects.h"
#include "core/varint.h"

namespace tfreplay::abi {
namespace {

// The old C encoding: an offset for each element, then each as a length and its bytes.
std::string WithOffsetTable(const std::vector<std::string_view>& elements) {
  const size_t table_size = elements.size() * sizeof(uint64_t);
  std::string bytes(table_size, '\0');
  for (size_t i = 0; i < elements.size(); ++i) {
    const uint64_t offset = bytes.size() - table_size;
    std::memcpy(&bytes[i * sizeof(offset)], &offset, sizeof(offset));
    AppendVarint(bytes, elements[i].size());
    bytes += elements[i];
  }
  return bytes;
}

std::vector<std::string_view> DecodeStrings(const Layout& layout, std::string_view bytes,
                                            size_t count) {
  std::vector<std::string_view> elements(count);
  if (layout.c_api_encodes_strings) bytes.remove_prefix(count * sizeof(uint64_t));
  for (size_t i = 0; i < count; ++i) {
    elements[i] = layout.c_api_encodes_strings ? TakeDelimited(bytes).value_or("")
                                               : ReadTString(&bytes[i * abi::kTStringSize]);
  }
  return elements;
}

}  // namespace

TensorArray::TensorArray(const CApi& api, const Layout& layout, size_t count)
    : api_(api), layout_(layout), tensors_(count) {}

TensorArray::TensorArray(const CApi& api, const Layout& layout, const std::vector<Tensor>& feeds)
    : TensorArray(api, layout, feeds.size()) {
  for (size_t i = 0; i < feeds.size(); ++i) tensors_[i] = Make(feeds[i]);
}

TensorArray::~TensorArray() {
  for (TfTensor* tensor : tensors_) {
    if (tensor != nullptr) api_.delete_tensor(tensor);
  }
}

std::vector<Tensor> TensorArray::Release() {
  std::vector<Tensor> tensors;
  tensors.reserve(tensors_.size());
  for (TfTensor*& tensor : tensors_) tensors.push_back(Adopt(std::exchange(tensor, nullptr)));
  return tensors;
}

Bytes TensorArray::EncodeStrings(const Tensor& tensor) const {
  const std::vector<std::string_view> elements = tensor.Strings();
  if (layout_.c_api_encodes_strings) return Bytes::Own(WithOffsetTable(elements));

  // Each TF_TString must own its characters: a copy of a mere view, kept in a variable or a
  // queue, would outlive the feed.
  char* tstrings = nullptr;
  const Bytes storage = Bytes::Allocate(elements.size() * abi::kTStringSize, &tstrings);
  for (size_t i = 0; i < elements.size(); ++i) {
    InitTString(tstrings + i * abi::kTStringSize, elements[i]);
  }
  const auto release = [storage, count = elements.size()](char* first) {
    for (size_t i = 0; i < count; ++i) FreeTString(first + i * abi::kTStringSize);
  };
  return {storage.view, std::shared_ptr<char>(tstrings, release)};
}

TfTensor* TensorArray::Make(const Tensor& tensor) const {
  const bool is_resource = tensor.dtype() == DType::kResource;
  if (!tensor.has_value() || (is_resource && !tensor.shape().empty())) {
    throw Error("a " + TypeText(tensor) + " cannot be fed from outside TensorFlow");
  }
  auto bytes = std::make_unique<Bytes>(tensor.storage());
  if (tensor.dtype() == DType::kString) *bytes = EncodeStrings(tensor);
  if (is_resource) bytes->view = tensor.Strings().front();
  const std::string_view view = bytes->view;
  TfTensor* made = api_.new_tensor(
      tensor.dtype(), tensor.shape().data(), static_cast<int>(tensor.shape().size()),
      const_cast<char*>(view.data()), view.size(),
      [](void* /*data*/, size_t /*size*/, void* owner) { delete static_cast<Bytes*>(owner); },
      bytes.release());
  if (made == nullptr) throw Error("TensorFlow refuses a " + TypeText(tensor));
  return made;
}

Tensor TensorArray::Adopt(TfTensor* tensor) const {
  const std::shared_ptr<TfTensor> owner(tensor, api_.delete_tensor);
  const DType dtype = api_.tensor_type(tensor);
  Shape shape(api_.num_dims(tensor));
  for (int i = 0; int64_t & size : shape) size = api_.dim(tensor, i++);
  const auto count = static_cast<size_t>(ElementCount(shape));
  if (count == 0) return Tensor::Opaque(dtype, shape);

  const std::string_view bytes(api_.tensor_data(tensor), api_.tensor_byte_size(tensor));
  if (const size_t width = DTypeSize(dtype); width > 0) {
    return {dtype, shape, {bytes.substr(0, count * width), owner}};
  }
  if (dtype == DType::kString)
    return Tensor::FromStrings(shape, DecodeStrings(layout_, bytes, count));
  if (dtype == DType::kResource && count == 1) {
    // Old versions give a serialised proto, which starts with a tag. New ones give the object,
    // which starts with an aligned pointer.
    const bool is_serialised = bytes.empty() || bytes.front() % alignof(void*) != 0;
    const std::string handle =
        is_serialised ? std::string(bytes) : ReadResource(api_, layout_, bytes.data());
    return Tensor::FromStrings(shape, {{handle}}, dtype);
  }
  return Tensor::Opaque(dtype, shape);
}

}  // namespace tfreplay::abi
