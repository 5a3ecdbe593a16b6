// Replays many sources on one setup, several at a time.
#pragma once

#include "source/source.h"
#include "tfreplay/replay.h"

namespace tfreplay {

struct BatchItem {
  fs::path source;
  std::optional<ReplayResult> result;  // Nothing if it could not be read, or was not reached.
  std::string error;
  double seconds = 0;

  // An item with no result is unverifiable.
  [[nodiscard]] Verdict verdict() const {
    return result ? result->verdict : Verdict::kUnverifiable;
  }
};

struct BatchOptions {
  ReplayOptions replay;  // With `fail_fast`, no source is begun after one has failed.
  ModelOptions model;
  size_t jobs = 1;
  // Gets how many are done. Called on one thread at a time.
  std::function<void(size_t)> on_progress;
};

// Throws Error only for what is wrong with the options.
std::vector<BatchItem> ReplayAll(const std::vector<fs::path>& sources, const BatchOptions& options);

}  // namespace tfreplay
