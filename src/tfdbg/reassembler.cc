#include "tfdbg/reassembler.h"

#include <fmt/core.h>
#include <algorithm>
#include <utility>
#include "base/text.h"
#include "core/assertion.h"
#include "core/varint.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {

Reassembler::~Reassembler() {
  for (auto& [identity, partial] : partials_) Release(partial);
}

void Reassembler::Release(Partial& partial) {
  memory_.used -= std::exchange(partial.size, 0);
  partial.chunks.clear();
}

std::optional<Bytes> Reassembler::Add(const std::string& identity, const ChunkPlace& place,
                                      Chunk chunk) {
  TFREPLAY_ASSERT(place.index >= 0 && place.index < place.count);
  constexpr size_t kMostPartials = 4096;
  constexpr uint64_t kOverhead = 256;
  if (partials_.size() >= kMostPartials && !partials_.contains(identity))
    throw Error("thousands of other tensors on this stream are still waiting for chunks");
  Partial& partial = partials_.try_emplace(identity, Partial{place.count}).first->second;
  if (partial.is_dropped) {
    if (place.index + 1 == place.count) partials_.erase(identity);
    return std::nullopt;
  }
  if (place.count != partial.count)
    throw Error(
        fmt::format("its chunks say both that there are {} and {}", partial.count, place.count));
  if (partial.chunks.contains(place.index))
    throw Error(fmt::format("chunk {} came twice; the first is kept", place.index));

  const uint64_t size = chunk.bytes.size() + chunk.lengths.size() + identity.size() + kOverhead;
  partial.size += size;
  if ((memory_.used += size) > memory_.limit && place.count > 1) {
    Release(partial);
    partial.is_dropped = true;
    throw Error(fmt::format(
        "it does not fit in the {} for reassembling chunks, and is dropped; raise --max-memory",
        ByteText(memory_.limit)));
  }
  partial.chunks[place.index] = std::move(chunk);
  if (std::cmp_less(partial.chunks.size(), partial.count)) return std::nullopt;

  size_t total = 0;
  for (const auto& [index, part] : partial.chunks) total += part.lengths.size() + part.bytes.size();
  char* out = nullptr;
  Bytes whole = Bytes::Allocate(total, &out);
  for (const auto& [index, part] : partial.chunks)
    out += part.lengths.copy(out, part.lengths.size());
  for (auto& [index, part] : partial.chunks) out = std::exchange(part.bytes, {}).CopyTo(out);
  TFREPLAY_ASSERT(out == whole.view.data() + total);
  Release(partial);
  partials_.erase(identity);
  return whole;
}

std::optional<Tensor> Reassembler::AddTensorChunk(const std::string& identity,
                                                  const ChunkPlace& place, tf::TensorProto& chunk,
                                                  ScatteredBytes content) {
  if (place.count == 1 && content.parts.empty()) return TakeWatchedValue(chunk);
  std::string bytes = std::move(*chunk.mutable_tensor_content());
  std::string lengths;
  for (const std::string& element : chunk.string_val()) {
    AppendVarint(lengths, element.size());
    bytes += element;
  }
  auto whole =
      Add(identity, place,
          {content.parts.empty() ? ScatteredBytes::Own(std::move(bytes)) : std::move(content),
           std::move(lengths)});
  if (!whole) return std::nullopt;
  const auto dtype = static_cast<DType>(chunk.dtype());
  Shape shape = ShapeOf(chunk.tensor_shape()).value_or(Shape{});
  return IsHandle(dtype) ? Tensor::Opaque(dtype, std::move(shape))
                         : Tensor(dtype, std::move(shape), std::move(*whole));
}

std::optional<std::string> Reassembler::AddGraphChunk(const std::string& identity,
                                                      const ChunkPlace& place,
                                                      std::string_view chunk) {
  const auto whole = Add(identity, place, {ScatteredBytes::Own(std::string(chunk))});
  return whole ? std::optional(std::string(whole->view)) : std::nullopt;
}

std::vector<std::string> Reassembler::Unfinished() const {
  std::vector<std::string> sentences;
  for (const auto& [identity, partial] : partials_) {
    if (!partial.is_dropped)
      sentences.push_back(fmt::format("{} is lost: only {} of its {} chunks came",
                                      Abridged(identity, 200), partial.chunks.size(),
                                      partial.count));
  }
  return sentences;
}

}  // namespace tfreplay
