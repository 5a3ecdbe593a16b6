#include "replay/idle_settings.h"

#include <fmt/core.h>

namespace tfreplay {
namespace {

struct Idleness {
  const char* reason = nullptr;
  const char* remedy = "leave the setting out";
};

Idleness WhyIdle(const std::string& key, bool is_on, const Setup& setup, const Survey& survey,
                 const RuntimeInfo& runtime) {
  if (key == "onednn" && !runtime.has_onednn_switch)
    return {"this TensorFlow has no switch for oneDNN"};
  if (key == "xla" && !is_on && survey.compiles_functions)
    return {"functions with jit_compile=True are compiled all the same",
            "leave the setting out, or record the program without jit_compile"};
  const bool needs_graph = key.starts_with("grappler") || (key == "xla" && is_on);
  if (needs_graph && survey.runs_eager_ops && !survey.runs_function_or_graph)
    return {"only eager ops ran, and no function or graph",
            "leave the setting out, or put the code in a tf.function"};
  const auto whole = setup.settings.find("grappler");
  if (key.starts_with("grappler.") && is_on && whole != setup.settings.end() &&
      whole->second == "off")
    return {"grappler=off turns every pass off"};
  return {};
}

}  // namespace

void ReportIdleSettings(const Setup& setup, const Survey& survey, const RuntimeInfo& runtime,
                        Findings& findings) {
  for (const auto& [key, value] : setup.settings) {
    const auto [reason, remedy] = WhyIdle(key, value == "on", setup, survey, runtime);
    if (reason == nullptr) continue;
    findings.BlameFile(findings.Add(FindingCode::kIdleSetting,
                                    fmt::format("{}={} had no effect: {}", key, value, reason),
                                    remedy));
  }
}

}  // namespace tfreplay
