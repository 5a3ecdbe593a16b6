// Runs one stream of calls on two setups, as `tfreplay compare` and `tfreplay explain` do.
#pragma once

#include "tfreplay/replay.h"

namespace tfreplay {

// Each call starts from the base's variables. Where the result says "recorded", read "on the base".
// If the base names no TensorFlow it has the options' own, which must then be the recorded version.
// Both functions need a source that can be reopened, as a file can, and throw Error as Replay does.
ReplayResult Compare(const Recording& source, const ReplayOptions& options, const Setup& base);

struct Diagnosis {
  // The op at which the first difference begins.
  struct Op {
    CallId call = CallId::kNone;
    std::string node;
    std::string op;
    std::string source_line;  // "app.py:14". Empty if it is not known.
  };

  ReplayResult replay;  // Of the search for the first call that differs.
  std::optional<Op> culprit;
  std::string cause;     // The settings that remove it, such as "grappler.remapping=off".
  std::string obstacle;  // Why there is no culprit, although the verdict is no pass.
};

Diagnosis Explain(const Recording& source, const ReplayOptions& options, const Setup& base);

}  // namespace tfreplay
