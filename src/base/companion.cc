#include "base/companion.h"

#include <cstdlib>

#include "tfreplay/status.h"

namespace tfreplay {

fs::path FindCompanion(const std::string& name) {
  std::error_code ignored;
  const char* chosen = std::getenv("TFREPLAY_LIBEXEC");
  const fs::path beside_us =
      fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib/tfreplay";
  fs::path expected = (chosen != nullptr ? fs::absolute(chosen) : beside_us) / name;
  if (fs::exists(expected, ignored)) return expected;
  if (fs::path built = fs::path(TFREPLAY_BUILT_LIBEXEC) / name;
      chosen == nullptr && fs::exists(built, ignored)) {
    return built;
  }
  throw Error(expected.string() + " is missing; run `make build`, or set TFREPLAY_LIBEXEC");
}

}  // namespace tfreplay
