// Lists the fields of SessionSettings, and reads them from TFREPLAY_* variables and tfreplay.toml.
#pragma once

#include "tfreplay/session_factory.h"

namespace tfreplay {

template <typename Visit>
void ForEachSetting(SessionSettings& settings, const Visit& visit) {
  visit("threads", settings.threads);
  visit("inter_threads", settings.inter_threads);
  visit("dump_timeline", settings.dump_timeline);
  visit("output_file_name", settings.output_file_name);
  visit("output_directory", settings.output_directory);
  visit("each_time", settings.each_time);
}

// Fills in what is not set, from the environment and then from the file. Throws Error.
SessionSettings CompleteSettings(SessionSettings settings);

}  // namespace tfreplay
