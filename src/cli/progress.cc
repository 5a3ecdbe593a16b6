#include "cli/progress.h"

#include <unistd.h>

#include <utility>
#include "base/descriptor.h"
#include "base/text.h"
#include "cli/terminal.h"

namespace tfreplay::cli {

constexpr const char* kEraseLine = "\r\x1b[K";

Progress::Progress()
    : is_terminal_(isatty(STDERR_FILENO) != 0), next_(After(Seconds(is_terminal_ ? 0.5 : 5))) {}

void Progress::Show(const std::string& text) {
  if (!is_due()) return;
  next_ = After(Seconds(is_terminal_ ? 0.2 : 5));
  if (!is_terminal_) return Tell(text);
  WriteAll(STDERR_FILENO, kEraseLine + ("tfreplay: " + Printable(text)));
  is_showing_ = true;
}

void Progress::Clear() {
  if (std::exchange(is_showing_, false)) WriteAll(STDERR_FILENO, kEraseLine);
}

}  // namespace tfreplay::cli
