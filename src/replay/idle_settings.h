// Finds the settings that cannot reach what a replay runs. A pass would seem to vouch for them.
#pragma once

#include "core/runtime_values.h"
#include "replay/findings.h"
#include "replay/survey.h"

namespace tfreplay {

// What the replies have shown of how the calls ran.
struct Activity {
  bool ran_xla_cluster = false;
  bool hides_kernels = false;  // The build is one whose kernels cannot be tapped.
  bool may_have_gpu = false;
  Float64Use float64;

  void Note(const RuntimeInfo& runtime, const RuntimeReply& reply, bool is_judged);
  // Names the ops that `precision=float64` could not widen, if there were any.
  [[nodiscard]] std::optional<std::string> NoteOnNarrowOps() const;
};

bool TurnsOn(const Setup& setup, const std::string& key);

// Thread counts, `gpus` and environment variables hold for whatever runs, so they are never idle.
void ReportIdleSettings(const Setup& setup, const Survey& survey, const RuntimeInfo& runtime,
                        Findings& findings);
// Adds those that prove idle only once the calls have run.
void ReportIdleSettings(const Setup& setup, const Activity& activity, Findings& findings);

// A GPU that was to be held against the CPU may not have been there.
void ReportIdleBase(const Setup& setup, const Setup& base, const Activity& activity,
                    Findings& findings);

}  // namespace tfreplay
