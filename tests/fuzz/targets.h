// Every parser of ours, as a function of bytes. libFuzzer drives them under sanitizers (make fuzz),
// and the unit tests with seeded changes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tfreplay::fuzz {

struct Target {
  std::string_view name;
  // May throw Error. Anything else, a crash or a hang is a fault.
  void (*parse)(std::string_view bytes);
  // Sound inputs, from our own writers.
  std::vector<std::string> (*seeds)();
};

const std::vector<Target>& Targets();

}  // namespace tfreplay::fuzz
