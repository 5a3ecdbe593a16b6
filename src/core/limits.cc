#include "core/limits.h"

#include <unistd.h>

namespace tfreplay {

uint64_t MostBytesAtOnce() {
  static const auto memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  return std::min(kMostRecordBytes, memory / 2);
}

}  // namespace tfreplay
