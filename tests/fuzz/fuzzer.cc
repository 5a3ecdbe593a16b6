// libFuzzer's entry points. $TARGET names the parser. Without it, this writes each target's seeds
// into a folder of that name, and ends.
#include <google/protobuf/stubs/logging.h>

#include <algorithm>
#include <cstdlib>

#include "base/file.h"
#include "targets.h"
#include "tfreplay/status.h"

namespace tfreplay::fuzz {
namespace {

const Target* chosen = nullptr;

void WriteSeeds(const Target& target) {
  fs::create_directory(target.name);
  for (int i = 0; const std::string& seed : target.seeds())
    WriteFile(fs::path(target.name) / std::to_string(i++), seed, Overwrite::kAllow);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  google::protobuf::SetLogHandler(nullptr);
  const char* name = std::getenv("TARGET");
  for (const Target& target : Targets()) {
    if (name == nullptr) WriteSeeds(target);
    if (name != nullptr && target.name == name) chosen = &target;
  }
  if (chosen == nullptr) std::exit(name == nullptr ? 0 : 2);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  try {
    chosen->parse({bytes, size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

}  // namespace tfreplay::fuzz
