// Finds the line of the user's Python program that runs an eager op. Python's C API is looked up at
// run time, so in any other program, and before Python 3.9, there are no places.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace tfreplay::hook {

struct PythonPlace {
  std::string_view file;  // Empty if unknown. It lives as long as the process.
  int32_t line = 0;
};

// Call it while Python is building an op. TensorFlow gives up the GIL before it runs the op, and
// taking the GIL back could keep this thread waiting.
void NotePythonPlace() noexcept;
// Returns what this thread has noted since it last asked.
PythonPlace TakePythonPlace() noexcept;

// Runs the action with the GIL, or not at all if this is no Python thread.
void WithGil(const std::function<void()>& action);

}  // namespace tfreplay::hook
