#pragma once

#include <google/protobuf/text_format.h>

#include <string>
#include <vector>

#include "base/file.h"
#include "tfreplay/status.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

template <typename Message>
std::string Serialised(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message))
    throw Error("bad test proto: " + text);
  return message.SerializeAsString();
}

inline Tensor Floats(const std::vector<float>& values) {
  return Tensor::FromValues(DType::kFloat32, {static_cast<int64_t>(values.size())}, values);
}

class MemoryInput : public InputFile {
 public:
  explicit MemoryInput(std::string bytes) : bytes_(std::move(bytes)) {}
  [[nodiscard]] uint64_t size() const override { return bytes_.size(); }
  void ReadInto(uint64_t offset, char* out, size_t count) const override {
    if (count > 0 && bytes_.copy(out, count, offset) != count)
      throw std::logic_error("read past the end");
  }

 private:
  std::string bytes_;
};

// Like a disk with room for `capacity` bytes.
class MemoryOutput : public OutputFile {
 public:
  explicit MemoryOutput(std::string& bytes, size_t capacity = SIZE_MAX)
      : bytes_(bytes), capacity_(capacity) {}
  void Append(std::string_view more) override {
    const size_t room = capacity_ - bytes_.size();
    bytes_ += more.substr(0, room);
    if (more.size() > room) throw Error("the disk is full");
  }

 private:
  std::string& bytes_;
  size_t capacity_;
};

}  // namespace tfreplay
