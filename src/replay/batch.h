// Replays many sources on one setup, several at a time. The workers are forked from a pool, so the
// sources share the cost of loading TensorFlow.
#pragma once

#include "replay/stored_rules.h"
#include "source/source.h"
#include "tfreplay/replay.h"

namespace tfreplay {

struct BatchItem {
  fs::path source;
  std::optional<ReplayResult> result;  // Nothing if it could not be read, or was not reached.
  std::string error;
  double seconds = 0;
  std::optional<StoredRules> rules;  // From its own folder.

  // An item with no result is unverifiable.
  [[nodiscard]] Verdict verdict() const {
    return result ? result->verdict : Verdict::kUnverifiable;
  }
};

struct BatchOptions {
  ReplayOptions replay;  // With `fail_fast`, no source is begun after one has failed.
  ModelOptions model;
  size_t jobs = 1;
  // Receives the number of finished sources. It is called on one thread at a time.
  std::function<void(size_t)> on_progress;
};

// Returns one item for each source, in order. Throws Error only for bad options. The names in
// `tolerance_by_output` may be patterns, and each source takes the rules that are stored beside it.
std::vector<BatchItem> ReplayAll(const std::vector<fs::path>& sources, BatchOptions options);

}  // namespace tfreplay
