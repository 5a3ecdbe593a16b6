// Shows the progress of a long command.
#pragma once

#include <string>

#include "base/clock.h"

namespace tfreplay::cli {

// Says on standard error how far long work has come: in place on a terminal, and otherwise a line
// now and then. Not thread-safe.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Clear(); }

  // Whether Show would print now. Check this first if the text is costly to make.
  [[nodiscard]] bool is_due() const { return Clock::now() >= next_; }
  void Show(const std::string& text);
  // Erases the progress line. Call this before printing anything else.
  void Clear();

 private:
  bool is_terminal_;
  bool is_showing_ = false;
  Clock::time_point next_;
};

}  // namespace tfreplay::cli
