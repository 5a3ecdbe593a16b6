// Encodes the messages between our programs, since the hook and the worker cannot link protobuf.
// Both ends are of one build and on one machine, so the encoding has no tags and no versions.
//
// To be sent, a struct needs a `Fields(message, visit)` overload that lists its members.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "tfreplay/call.h"
#include "tfreplay/outside_value.h"

namespace tfreplay::ipc {

class Sink {
 public:
  virtual ~Sink() = default;
  virtual void Put(std::string_view bytes) = 0;
};

// Supplies a Decoder's bytes. Both methods throw Error if too few are left.
class Source {
 public:
  virtual ~Source() = default;
  void Get(char* out, size_t count) {
    if (count > unread_.size()) return GetBeyondUnread(out, count);
    std::copy_n(unread_.data(), count, out);
    unread_.remove_prefix(count);
  }
  virtual Bytes Take(size_t count) = 0;

 protected:
  virtual void GetBeyondUnread(char* out, size_t count) = 0;

  std::string_view unread_;  // The bytes that are at hand.
};

// Decoded tensors borrow from `bytes`.
class MemorySource : public Source {
 public:
  explicit MemorySource(std::string_view bytes) { unread_ = bytes; }
  Bytes Take(size_t count) override;

 private:
  void GetBeyondUnread(char* /*out*/, size_t count) override { Take(count); }
};

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

// Matches `Struct` and `const Struct`.
template <typename T, typename Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

void Fields(Is<Status> auto& m, auto& visit) { visit(m.code, m.message); }
void Fields(Is<Device> auto& m, auto& visit) { visit(m.name, m.type, m.memory_bytes); }
void Fields(Is<Request> auto& m, auto& visit) {
  visit(m.kind, m.session, m.handle, m.target, m.config, m.graph, m.run_options, m.callable_options,
        m.feed_names, m.fetch_names, m.targets, m.feeds, m.wants_metadata, m.feed_handles,
        m.output_count, m.first_output, m.switches, m.kept_outputs, m.places);
}
void Fields(Is<OutsideValue> auto& m, auto& visit) {
  visit(m.kind, m.node, m.op, m.token, m.direct, m.iteration, m.status, m.inputs, m.outputs,
        m.draws, m.is_optional, m.frame);
}
void Fields(Is<Response> auto& m, auto& visit) {
  visit(m.status, m.outputs, m.run_metadata, m.devices, m.rival_errors, m.kernel_order);
}

// Is encoded as a Variant that holds `value` would be, without moving the value into one.
template <typename Variant, typename T>
struct AsVariant {
  const T& value;
};
template <typename... All, typename T>
void Fields(const AsVariant<std::variant<All...>, T>& m, auto& visit) {
  static_assert((std::same_as<All, T> || ...));
  size_t index = 0;
  constexpr std::array kMatches = {std::same_as<All, T>...};
  while (!kMatches[index]) ++index;
  visit(index, m.value);
}

// Buffers small fields, since a call to the sink costs more than copying them.
class Encoder {
 public:
  static void Encode(const auto& message, Sink& sink) {
    Encoder encoder(sink);
    encoder(message);
    encoder.Flush();
  }

  void operator()(const auto&... values) { (Write(values), ...); }

 private:
  explicit Encoder(Sink& sink) : sink_(sink) {}

  void Flush();
  void Put(const void* bytes, size_t count) {
    if (count > gathered_.size() - size_) Flush();
    if (count > gathered_.size()) return sink_.Put({static_cast<const char*>(bytes), count});
    std::memcpy(gathered_.data() + size_, bytes, count);
    size_ += count;
  }

  void Write(std::string_view text) {
    Write(text.size());
    if (!text.empty()) Put(text.data(), text.size());
  }
  void Write(const std::string& text) { Write(std::string_view(text)); }
  void Write(const Bytes& bytes) { Write(bytes.view); }
  void Write(const Tensor& tensor);

  template <typename T>
  void Write(const T& value) {
    if constexpr (Scalar<T>) {
      Put(&value, sizeof(value));
    } else {
      Fields(value, *this);
    }
  }
  template <typename T>
  void Write(const std::vector<T>& values) {
    Write(values.size());
    for (const T& value : values) Write(value);
  }
  template <typename K, typename V>
  void Write(const std::map<K, V>& entries) {
    Write(entries.size());
    for (const auto& [key, value] : entries) (*this)(key, value);
  }
  template <typename T>
  void Write(const std::optional<T>& value) {
    Write(value.has_value());
    if (value) Write(*value);
  }
  template <typename... T>
  void Write(const std::variant<T...>& value) {
    Write(value.index());
    std::visit(*this, value);
  }

  Sink& sink_;
  size_t size_ = 0;
  std::array<char, 512> gathered_;
};

// Containers grow as their elements arrive, so a wrong count cannot claim much memory.
class Decoder {
 public:
  explicit Decoder(Source& source) : source_(source) {}

  void operator()(auto&... values) { (Read(values), ...); }

  template <typename T>
  T Next() {
    T value{};
    Read(value);
    return value;
  }

 private:
  void Read(bool& value) { value = Next<uint8_t>() != 0; }
  void Read(std::string& text);
  void Read(Bytes& bytes) { bytes = source_.Take(Next<size_t>()); }
  void Read(Tensor& tensor);

  template <typename T>
  void Read(T& value) {
    if constexpr (Scalar<T>) {
      source_.Get(reinterpret_cast<char*>(&value), sizeof(value));
    } else {
      Fields(value, *this);
    }
  }
  template <typename T>
  void Read(std::vector<T>& values) {
    for (auto left = Next<size_t>(); left > 0; --left) Read(values.emplace_back());
  }
  template <typename K, typename V>
  void Read(std::map<K, V>& entries) {
    for (auto left = Next<size_t>(); left > 0; --left) Read(entries[Next<K>()]);
  }
  template <typename T>
  void Read(std::optional<T>& value) {
    if (Next<bool>()) Read(value.emplace());
  }
  template <typename... T>
  void Read(std::variant<T...>& value) {
    const auto index = Next<size_t>();
    if (index >= sizeof...(T)) throw Error("a message of an unknown kind arrived");
    size_t candidate = 0;
    ((candidate++ == index ? Read(value.template emplace<T>()) : void()), ...);
  }

  Source& source_;
};

}  // namespace tfreplay::ipc
