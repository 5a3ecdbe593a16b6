// Makes a plain or a tracing session, as the settings say, so that a program can be traced without
// being rebuilt. Everything here is thread-safe, and nothing throws.
//
// A setting comes from the first of these that has it:
//   1. the arguments;
//   2. the environment, as TFREPLAY_ and its name in capitals;
//   3. the file $TFREPLAY_CONFIG, or else the nearest tfreplay.toml from the working folder up.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include "tfreplay/session.h"

namespace tfreplay {

struct SessionSettings {
  // A thread count that the SessionOptions give, in their setup or their config, counts as an
  // argument too.
  std::optional<int> threads;
  std::optional<int> inter_threads;
  std::optional<bool> dump_timeline;  // Chooses a TracerSession.
  // See TracerOptions.
  std::optional<std::string> output_file_name;
  std::optional<std::string> output_directory;  // In the file, it is relative to the file.
  std::optional<bool> each_time;
};

// A setting that cannot be read gives InvalidArgument.
Status MakeSession(const SessionOptions& options, const SessionSettings& settings,
                   std::unique_ptr<Session>* session);

// The process's default session. It is made from the settings alone, if there is none yet.
Status GetDefaultSession(std::shared_ptr<Session>* session);

// Makes a new default session, and closes the old one. If the new one cannot be made, the old one
// stays. `session` may be null.
Status ResetDefaultSession(const SessionOptions& options = {}, const SessionSettings& settings = {},
                           std::shared_ptr<Session>* session = nullptr);

}  // namespace tfreplay
