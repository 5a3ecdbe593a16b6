// Finds the line of the user's Python program that runs an eager op. Python's C API is looked up at
// run time, so in any other program, and before Python 3.9, there are no places.
#pragma once

#include <cstdint>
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

// Whether TensorFlow may be asked for a function's stack traces, for which it takes the GIL.
bool IsPythonThread() noexcept;

}  // namespace tfreplay::hook
