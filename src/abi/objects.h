// Reads and makes TensorFlow's C++ objects without its headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "abi/c_api.h"
#include "abi/layout.h"

namespace tfreplay::abi {

template <typename Field>
Field FieldAt(const void* object, ptrdiff_t offset) {
  Field field;
  std::memcpy(&field, static_cast<const char*>(object) + offset, sizeof(Field));
  return field;
}

// Has the layout of a libstdc++ std::vector, whatever its element type.
struct RawVector {
  char* first = nullptr;
  char* last = nullptr;
  char* capacity = nullptr;

  struct Cursor {
    const char* element;
    size_t size;

    const char* operator*() const { return element; }
    void operator++() { element += size; }
    bool operator!=(const char* end) const { return element < end; }
  };
  struct Range {
    Cursor first;
    const char* last;

    [[nodiscard]] Cursor begin() const { return first; }
    [[nodiscard]] const char* end() const { return last; }
  };

  // Lets a range-based for loop visit the address of each element.
  [[nodiscard]] Range Elements(size_t element_size) const { return {{first, element_size}, last}; }
};

// ReadString and ReadTString return views of TensorFlow's own characters.
std::string_view ReadString(const Layout& layout, const void* string);
std::vector<std::string> ReadStrings(const Layout& layout, const RawVector& strings);
std::string_view ReadTString(const char* tstring);
// Makes a TF_TString that owns a copy of `text`. TensorFlow may replace that copy in place. Free it
// with FreeTString.
void InitTString(char* tstring, std::string_view text);
void FreeTString(char* tstring);

// Serialises a tensorflow::ResourceHandle.
std::string ReadResource(const CApi& api, const Layout& layout, const void* resource);

// One class of TensorFlow's protocol buffers, such as "GraphDef".
class MessageClass {
 public:
  MessageClass(const Library& library, std::string_view name);

  [[nodiscard]] size_t SizeOf(const void* message) const { return byte_size_(message); }
  // Throws Error if the message is over protobuf's 2 GiB.
  [[nodiscard]] std::string Serialise(const void* message) const;

 private:
  Function<size_t(const void*)> byte_size_;
  Function<bool(const void*, void*, int)> serialise_;
};

// Replaces what one of TensorFlow's protocol buffers holds. Returns whether `bytes` parse.
bool ParseInto(const Library& library, void* message, std::string_view bytes);

// An instance of one of TensorFlow's protocol buffers, made with its own constructor.
class Message {
 public:
  // Throws Error if `bytes` do not parse.
  Message(const Library& library, std::string_view class_name, std::string_view bytes);
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;
  ~Message() { destroy_(storage_.data()); }

  [[nodiscard]] const void* get() const { return storage_.data(); }
  [[nodiscard]] void* get() { return storage_.data(); }

 private:
  Function<void(void*)> destroy_;
  alignas(16) std::array<char, 1024> storage_{};  // Several times the largest that we make.
};

// Reads tensorflow::Tensor objects. The constructor's arguments must outlive it. Thread-safe.
class TensorReader {
 public:
  TensorReader(const CApi& api, const Layout& layout);

  // The tensor must be in host memory. The result borrows its numbers, and copies its strings. A
  // variant is opaque.
  [[nodiscard]] Tensor Read(const void* tensor) const;
  // Both are null if it has no buffer.
  static void* BufferOf(const void* tensor) { return FieldAt<void*>(tensor, 24); }
  static const char* ElementsOf(const void* tensor);
  // Returns an opaque tensor. It reads no element, so the tensor may be on any device.
  [[nodiscard]] Tensor ReadType(const void* tensor) const;

 private:
  static DType DTypeOf(const void* tensor);
  [[nodiscard]] Shape ShapeOf(const void* tensor) const;

  const CApi& api_;
  const Layout& layout_;
  Function<int64_t(const void*, int)> dim_size_;
};

}  // namespace tfreplay::abi
