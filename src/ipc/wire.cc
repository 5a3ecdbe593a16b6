#include "ipc/wire.h"

namespace tfreplay::ipc {

Bytes MemorySource::Take(size_t count) {
  if (count > unread_.size()) throw Error("a message ends too early");
  const std::string_view bytes = unread_.substr(0, count);
  unread_.remove_prefix(count);
  return {bytes, nullptr};
}

void Encoder::Flush() {
  sink_.Put({gathered_.data(), size_});
  size_ = 0;
}

void Encoder::Write(const Tensor& tensor) {
  (*this)(tensor.dtype(), tensor.shape(), tensor.has_value());
  if (tensor.has_value()) Write(tensor.bytes());
}

void Decoder::Read(std::string& text) {
  if (const auto size = Next<size_t>(); size > 0) text = source_.Take(size).view;
}

void Decoder::Read(Tensor& tensor) {
  const auto dtype = Next<DType>();
  auto shape = Next<Shape>();
  tensor = Next<bool>() ? Tensor(dtype, std::move(shape), source_.Take(Next<size_t>()))
                        : Tensor::Opaque(dtype, std::move(shape));
}

}  // namespace tfreplay::ipc
