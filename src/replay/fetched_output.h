// Describes an output of one of the program's calls, for the collectors behind ImpactWatch.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "tfreplay/call.h"

namespace tfreplay {

// Both tensors hold real floats of one dtype and shape. It borrows them for one call.
struct FetchedOutput {
  CallId call = CallId::kNone;
  const std::string& name;
  const Tensor& expected;
  const Tensor& actual;
  bool is_identical = false;
  // What the same output is called in every step: TensorFlow numbers the traces of a function, and
  // a stretch of eager code numbers the ops of one type.
  std::string family;
  std::string eager_op;  // The op that made it, unless a function or a Session did.
  bool is_from_function = false;
  bool reads_variables = false;
  size_t updated_variables = 0;  // By its call.

  // Whether its name holds one of these lower-case words, in any case.
  [[nodiscard]] bool NameHas(std::initializer_list<std::string_view> words) const;
};

}  // namespace tfreplay
