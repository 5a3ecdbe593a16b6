// One of the two files of a diff: its calls that run graphs, and what comes between them.
#pragma once

#include "compare/handed_out.h"
#include "compare/row_queue.h"
#include "compare/variable_readings.h"
#include "compare/weight_names.h"
#include "pairing/outline.h"

namespace tfreplay {

// The source and its outline must outlive it. Not thread-safe.
struct DiffedFile {
  DiffedFile(Recording& source, const Outline& own_outline)
      : outline(own_outline),
        reader(source, TensorValues::kRead, [this](const Event& event) { Note(event); }),
        omissions(source) {}

  void Advance(FileOmissions::Chosen chosen);
  // Of `call`.
  [[nodiscard]] const Sketch& sketch() const { return outline.calls[calls_read - 1]; }

  const Outline& outline;
  CallReader reader;
  std::optional<CallReader::Call> call;
  size_t calls_read = 0;
  HandedOut handed_out;
  std::vector<OutsideValue> written;  // By `call`.
  FileOmissions omissions;
  VariableReadings variables{omissions};
  RowQueue rows;
  std::vector<CallId> other_calls;
  uint64_t failed_other_calls = 0;
  std::map<std::string, FindingCode> losses;
  std::string ending;  // The program's. A stock log does not tell it.
  // Set if the calls are paired by meaning. Unnamed slots, counters and metrics are then passed
  // over.
  std::optional<WeightNames> weight_names;

 private:
  void Note(const Event& event);
  void NoteSnapshot(Snapshot snapshot);
};

}  // namespace tfreplay
