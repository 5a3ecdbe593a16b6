// Reads and writes a few fields of a serialised protocol buffer, for the hook and the worker, which
// cannot link protobuf. Each read scans the whole message, and stops without an error at bytes that
// do not parse.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tfreplay {

// Every value of a string or message field. They borrow from `message`.
std::vector<std::string_view> RepeatedField(std::string_view message, uint32_t number);
// Each returns the field's last value, as protobuf does. An absent field is empty, or 0.
std::string_view BytesField(std::string_view message, uint32_t number);
uint64_t IntegerField(std::string_view message, uint32_t number);

// The message, less every value of one string or message field.
std::string WithoutField(std::string_view message, uint32_t number);

void AppendBytesField(std::string& message, uint32_t number, std::string_view bytes);
void AppendIntegerField(std::string& message, uint32_t number, uint64_t value);

}  // namespace tfreplay
