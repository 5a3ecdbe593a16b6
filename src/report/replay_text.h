// Renders a replay's result as text. `compare`, `diff` and `explain` reuse the parts, each with its
// own word for the expected results.
#pragma once

#include <algorithm>
#include <string>

#include "report/text_writer.h"
#include "tfreplay/replay.h"

namespace tfreplay {

enum class Detail { kBrief, kFull };

// How many of a list's `count` items a report shows.
inline size_t CountShown(size_t count, size_t most_if_brief, Detail detail) {
  return detail == Detail::kFull ? count : std::min(count, most_if_brief);
}

// The words with which a report refers to the expected results.
struct Wording {
  const char* before_value;
  const char* after_value;
  const char* reference_column;
  const char* own_column;
};
constexpr Wording kRecordingWording{"was ", "", "recorded", "replayed"};
constexpr Wording kBaseWording{"", " on the base", "base", "this one"};
constexpr Wording kFirstFileWording{"", " in the first file", "first", "second"};

// "x[0] is 1, and was 2".
std::string DifferenceLine(const Difference& difference, const Wording& wording);
// Writes that line and its details. It names the difference's call, unless that is `said_call`.
void WriteDifference(const Difference& difference, CallId said_call, const Wording& wording,
                     TextWriter& out);

// The parts of a verdict's report. The references must outlive it.
class ReplayWriter {
 public:
  ReplayWriter(const ReplayResult& result, const Wording& wording, Detail detail, TextWriter& out)
      : result_(result), wording_(wording), detail_(detail), out_(out) {}

  void Headline(std::string_view ending) const;
  void Totals() const;
  // The part of Totals that the verdict does not speak for: recorded values, and the ledger.
  void NotComputed() const;
  void Findings() const;
  void Impact() const;
  void Setups() const;
  void Notes() const;

 private:
  void Rounding() const;
  void WriteFinding(const Finding& finding) const;
  void WriteList(std::string_view title, const std::vector<std::string>& lines) const;

  const ReplayResult& result_;
  const Wording& wording_;
  Detail detail_;
  TextWriter& out_;
};

// The verdict, then each finding, then how the setups differ.
StyledText ReplayText(const ReplayResult& result, Detail detail);

// For a headline: ", on the CPU alone (recorded on 1 GPU)", or nothing.
std::string GpuClause(const ReplayResult& result);

}  // namespace tfreplay
