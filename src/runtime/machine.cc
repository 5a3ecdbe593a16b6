#include "runtime/machine.h"

#include <fcntl.h>
#include <sched.h>

#include "base/descriptor.h"
#include "base/text.h"

namespace tfreplay {
namespace {

std::string FirstValue(const std::string& cpuinfo, const std::string& key) {
  const size_t colon = cpuinfo.find(": ", cpuinfo.find("\n" + key));
  return colon == std::string::npos
             ? ""
             : cpuinfo.substr(colon + 2, cpuinfo.find('\n', colon) - colon - 2);
}

}  // namespace

Machine ThisMachine() {
  const std::string cpuinfo =
      ReadToEnd(Descriptor(open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC)).get());
  Machine machine{.cpu_model = FirstValue(cpuinfo, "model name")};
  for (const std::string& flag : Split(FirstValue(cpuinfo, "flags"), ' ')) {
    if (flag.starts_with("avx") || flag.starts_with("amx") || flag.starts_with("sse4") ||
        flag == "fma" || flag == "f16c") {
      machine.cpu_features.push_back(flag);
    }
  }
  if (cpu_set_t cpus; sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
    machine.cores = CPU_COUNT(&cpus);
  return machine;
}

}  // namespace tfreplay
