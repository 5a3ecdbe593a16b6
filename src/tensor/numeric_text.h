// Finds the numbers in which two texts differ. tf.print, tf.strings.format and tf.strings.as_string
// turn floats into text, and those floats need a tolerance like any others.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace tfreplay {

struct PrintedNumbers {
  double actual = 0;
  double expected = 0;
  double last_digit = 0;  // How far apart the rounding of their last digit alone may put them.
};

// Returns the pairs of floats whose text differs. Returns nothing if the texts differ in any other
// way: in their words, in an integer, or in how one value is spelled.
std::optional<std::vector<PrintedNumbers>> PairNumbers(std::string_view actual,
                                                       std::string_view expected);

// The same for two results of tf.io.serialize_tensor. Returns nothing unless both are float32 or
// float64 tensors, of one type and shape.
std::optional<std::vector<PrintedNumbers>> PairSerialisedNumbers(std::string_view actual,
                                                                 std::string_view expected);

}  // namespace tfreplay
