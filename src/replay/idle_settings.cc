#include "replay/idle_settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/switch_names.h"
#include "runtime/gpus.h"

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
  const bool needs_graph = key.starts_with("grappler") || (key == "xla" && is_on);
  if (needs_graph && survey.runs_eager_ops && !survey.runs_function_or_graph)
    return {"only eager ops ran, and no function or graph",
            "leave the setting out, or put the code in a tf.function"};
  const auto whole = setup.settings.find("grappler");
  if (key.starts_with("grappler.") && is_on && whole != setup.settings.end() &&
      whole->second == "off")
    return {"grappler=off turns every pass off"};
  if (key.starts_with("grappler") && whole == setup.settings.end() && survey.has_grappler_off &&
      !survey.has_grappler_on)
    return {"the program had turned Grappler off",
            "add --set grappler=on, or leave the setting out"};
  return {};
}

Idleness WhyIdle(const std::string& key, bool is_on, const Activity& activity) {
  if (key == "precision" && !activity.float64.has_widened)
    return {activity.float64.narrow_ops.empty()
                ? "nothing was computed in float16, bfloat16, float32 or complex64"
                : "TensorFlow can run none of the ops in float64"};
  if (key == kTf32 && !activity.may_have_gpu)
    return {"only a GPU has TensorFloat-32", "leave the setting out, or replay on a GPU"};
  if (!is_on) return {};
  if (key == "xla" && activity.hides_kernels)
    return {"as far as this build shows, XLA compiled nothing",
            "use a build that `tfreplay doctor` says can be recorded"};
  if (key == "xla" && !activity.ran_xla_cluster)
    return {"no XLA cluster ran",
            "leave the setting out, or let XLA cluster fewer than 4 ops with --set "
            "env.TF_XLA_FLAGS=--tf_xla_min_cluster_size=1"};
  if ((key == "grappler.auto_mixed_precision" || key == "grappler.pin_to_host_optimization") &&
      !activity.may_have_gpu)
    return {"that pass needs a GPU", "leave the setting out, or replay on a GPU"};
  return {};
}

// Of two reasons for one setting, the first stands.
template <typename... Evidence>
void ReportEachIdle(const Setup& setup, Findings& findings, const Evidence&... evidence) {
  for (const auto& [key, value] : setup.settings) {
    const auto [reason, remedy] = WhyIdle(key, value == "on", evidence...);
    if (reason == nullptr) continue;
    findings.BlameFile(findings.Add(FindingCode::kIdleSetting,
                                    fmt::format("{}={} had no effect: {}", key, value, reason),
                                    remedy, key));
  }
}

}  // namespace

void Activity::Note(const RuntimeInfo& runtime, const RuntimeReply& reply, bool is_judged) {
  ran_xla_cluster |= reply.ran_xla_cluster && is_judged;
  hides_kernels |= !runtime.known_layout;
  may_have_gpu |= !runtime.place.empty() || CountGpus(reply.response.devices) > 0;
  if (!is_judged) return;
  float64.has_widened |= reply.float64.has_widened;
  float64.narrow_ops.insert(reply.float64.narrow_ops.begin(), reply.float64.narrow_ops.end());
}

std::optional<std::string> Activity::NoteOnNarrowOps() const {
  if (float64.narrow_ops.empty()) return std::nullopt;
  return "precision=float64 could not widen these ops, so their rounding does not show: " +
         JoinSome({float64.narrow_ops.begin(), float64.narrow_ops.end()}, 8);
}

bool TurnsOn(const Setup& setup, const std::string& key) {
  const auto found = setup.settings.find(key);
  return found != setup.settings.end() && found->second == "on";
}

void ReportIdleSettings(const Setup& setup, const Survey& survey, const RuntimeInfo& runtime,
                        Findings& findings) {
  ReportEachIdle(setup, findings, setup, survey, runtime);
}

void ReportIdleSettings(const Setup& setup, const Activity& activity, Findings& findings) {
  ReportEachIdle(setup, findings, activity);
}

void ReportIdleBase(const Setup& setup, const Setup& base, const Activity& activity,
                    Findings& findings) {
  const auto gpus = base.settings.find("gpus");
  if (gpus == base.settings.end() || gpus->second != "0" || setup.settings.contains("gpus") ||
      activity.may_have_gpu)
    return;
  findings.BlameFile(findings.Add(FindingCode::kIdleSetting,
                                  "gpus=0 on the base had no effect: this setup has no GPU either",
                                  "use a TensorFlow that finds the GPU (`tfreplay doctor` lists "
                                  "its devices), or leave the setting out",
                                  "gpus"));
}

}  // namespace tfreplay
