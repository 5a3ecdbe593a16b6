#include "converted/runtime_checkup.h"

#include <set>

#include "converted/model_runtime.h"

namespace tfreplay {

std::vector<RuntimeCheckup> CheckModelRuntimes(const std::vector<std::string>& places) {
  std::vector<RuntimeCheckup> checkups;
  std::set<fs::path> libraries;
  for (const std::string& place : places) {
    for (const Product product : {Product::kOnnxRuntime, Product::kLiteRt}) {
      RuntimeCheckup checkup;
      try {
        checkup.installation = FindModelRuntime(product, place);
      } catch (const Error&) {
        continue;  // Most places hold neither.
      }
      if (!libraries.insert(checkup.installation.library).second) continue;
      try {
        checkup.version = ModelRuntime(checkup.installation, {},
                                       ModelSettings::Parse(product, {{"threads", "2"}}))
                              .version();
      } catch (const Error& error) {
        checkup.problem = error.what();
      }
      checkups.push_back(std::move(checkup));
    }
  }
  return checkups;
}

}  // namespace tfreplay
