#include "runtime/machine.h"

#include <fcntl.h>

#include "base/descriptor.h"
#include "base/process.h"
#include "base/text.h"

namespace tfreplay {
std::string KernelFile(const std::string& path) {
  return ReadToEnd(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

std::string FirstValue(const std::string& text, const std::string& key) {
  const size_t colon = text.find(':', ("\n" + text).find("\n" + key));
  const size_t start = text.find_first_not_of(": \t", colon);
  return start == std::string::npos ? "" : text.substr(start, text.find('\n', start) - start);
}

Machine ThisMachine() {
  const std::string cpuinfo = KernelFile("/proc/cpuinfo");
  Machine machine{.cpu_model = FirstValue(cpuinfo, "model name")};
  for (const std::string& flag : Split(FirstValue(cpuinfo, "flags"), ' ')) {
    if (flag.starts_with("avx") || flag.starts_with("amx") || flag.starts_with("sse4") ||
        flag == "fma" || flag == "f16c") {
      machine.cpu_features.push_back(flag);
    }
  }
  machine.cores = UsableCores();
  return machine;
}

}  // namespace tfreplay
