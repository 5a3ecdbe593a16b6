// What a stretch of eager code needs to know of an op, as far as the op's name tells. Comparing
// names takes as long as the rest of a small op's recording, so each form of an op does it once.
#pragma once

#include <string_view>

namespace tfreplay::hook {

struct OpHabits {
  bool reads_variable = false;
  bool converts_argument = false;  // Python may run it to prepare another op's argument.
  bool takes_only_shape = false;
  bool only_rearranges = false;
  bool is_identity = false;
  bool is_gradient = false;
  bool takes_sizes = false;    // Its integer inputs give its outputs' sizes, however many they are.
  bool finds_shape = false;    // Its first output's shape depends on its inputs' values.
  bool finds_shapes = false;   // So does every other output's.
  bool keeps_scratch = false;  // What its outputs after the third hold is private to one build.
};

OpHabits HabitsOf(std::string_view op);

}  // namespace tfreplay::hook
