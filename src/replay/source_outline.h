// What the ledger must know of a source as a whole. Any pass over the events can fill it in.
#pragma once

#include <optional>

#include "calls/sample_counts.h"
#include "tfreplay/recording.h"

namespace tfreplay {

struct SourceOutline {
  SourceKind kind = SourceKind::kRecording;
  uint32_t format_version = 0;
  uint64_t last_call = 0;
  uint64_t stateless_ops = 0;  // Eager ops that the recording leaves out.
  std::optional<ProgramEnd> program_end;
  SampleCounts sample;

  void Identify(const Recording& source) {
    kind = source.kind();
    format_version = source.format_version();
  }

  void Note(const Event& event) {
    sample.Note(event);
    if (const auto* end = std::get_if<ProgramEnd>(&event)) program_end = *end;
    if (const auto* end = std::get_if<ProcessEnd>(&event)) stateless_ops += end->stateless_ops;
  }

  [[nodiscard]] bool ended_badly() const { return program_end && program_end->failed(); }
};

}  // namespace tfreplay
