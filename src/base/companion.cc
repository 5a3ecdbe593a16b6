#include "base/companion.h"

#include <cstdlib>

#include "tfreplay/status.h"

// A program that links the library gets this from cmake/companion_folder.cc.
extern "C" [[gnu::weak]] const char* tfreplay_companion_folder();

namespace tfreplay {

fs::path FindCompanion(const std::string& name) {
  std::error_code ignored;
  const char* chosen = std::getenv("TFREPLAY_LIBEXEC");
  const fs::path beside_us =
      fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib/tfreplay";
  fs::path expected = (chosen != nullptr ? fs::absolute(chosen) : beside_us) / name;
  if (!fs::exists(expected, ignored) && chosen == nullptr && tfreplay_companion_folder != nullptr)
    expected = fs::path(tfreplay_companion_folder()) / name;
  if (fs::exists(expected, ignored)) return expected;
  throw Error(expected.string() +
              " is missing; build or install tfreplay again, or set TFREPLAY_LIBEXEC");
}

}  // namespace tfreplay
