// The two ways in which something fails.
//
// `Status` is what TensorFlow said about a call, or that it crashed or hung: a result like any
// other. `Error` is thrown for bad input or a broken environment.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tfreplay {

// TensorFlow's error codes, with its numbers.
enum class Code : int32_t {
  kOk = 0,
  kCancelled = 1,
  kUnknown = 2,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

// "OK", "InvalidArgument", and so on.
std::string_view CodeName(Code code);

struct Status {
  Code code = Code::kOk;
  std::string message;

  [[nodiscard]] bool ok() const { return code == Code::kOk; }
  [[nodiscard]] std::string ToString() const;
};

// The message says what went wrong and what to do about it, and is fit to show to a user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tfreplay
