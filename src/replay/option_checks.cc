#include "replay/option_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "base/text.h"
#include "graph/tensor_name.h"
#include "replay/tolerances.h"
#include "runtime/cluster_launcher.h"

namespace tfreplay {

void CheckOptions(const ReplayOptions& options) {
  const auto check = [](const ToleranceChoice& choice) {
    for (const double value : {choice.rtol.value_or(0), choice.atol.value_or(0)}) {
      if (!std::isfinite(value) || value < 0)
        throw Error(fmt::format(
            "{} is not a valid tolerance; give a number from 0 up, such as 1e-4", value));
    }
  };
  const StoredTolerances& stored = options.stored_tolerances;
  check(options.tolerance);
  check(stored.tolerance);
  for (const NamedTolerances* named : {&options.tolerance_by_output, &options.tolerance_by_pattern,
                                       &stored.by_output, &stored.by_pattern}) {
    for (const auto& [name, choice] : *named) check(choice);
  }
  if (!(options.timeout_seconds.value_or(1) > 0))
    throw Error("--timeout must be more than 0 seconds");
  for (const auto& [flag, paths] : {std::pair("--allow-read", &options.allow_read),
                                    std::pair("--load-library", &options.load_libraries)}) {
    for (const fs::path& path : *paths) {
      if (std::error_code ignored; !fs::exists(path, ignored))
        throw Error(fmt::format("{} {} does not exist; check the path", flag, path.native()));
    }
  }
  if (!options.target.empty()) {
    CheckCluster(options.target, options.setup);
  } else if (options.target_uses_files) {
    throw Error("--target-files needs --target, which names the cluster");
  }
}

std::vector<std::string> UnusedTolerances(const ReplayOptions& options,
                                          const std::set<std::string>& outputs) {
  std::vector<std::string> unused;
  const auto add_unused = [&](const NamedTolerances& named, const auto& matches) {
    for (const auto& entry : named) {
      const auto is_match = [&](const std::string& output) { return matches(entry.first, output); };
      if (std::ranges::none_of(outputs, is_match)) unused.push_back(entry.first);
    }
  };
  add_unused(options.tolerance_by_output, NamesOutput);
  add_unused(options.tolerance_by_pattern, PatternMatchesOutput);
  return unused;
}

void CheckOutputNames(const ReplayOptions& options, const std::set<std::string>& outputs) {
  for (const std::string& name : UnusedTolerances(options, outputs)) {
    const std::string full = TensorName::Parse(name).ToString();
    if (!options.on_unused_tolerance)
      throw Error(fmt::format("a tolerance is given for {}, which no call fetches{}", name,
                              Suggestion(full, {outputs.begin(), outputs.end()})));
    options.on_unused_tolerance(name);
  }
}

}  // namespace tfreplay
