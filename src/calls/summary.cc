#include "calls/summary.h"

#include "calls/call_range.h"
#include "calls/summariser.h"

namespace tfreplay {
namespace {

Summary ReadRest(Recording& source, const CallRange& range, const std::vector<ProcessBegin>& known,
                 const std::function<void(const WholeCall&)>& visit) {
  Summariser summariser(range);
  for (const ProcessBegin& process : known) summariser.Add(process);
  CallPairer pairer([&](const WholeCall& call) {
    if (range.Contains(call.begin.id)) visit(call);
  });
  while (auto event = source.Next()) {
    summariser.Add(*event);
    if (visit) pairer.Take(*event);
  }
  pairer.Finish();
  return summariser.Finish();
}

std::optional<Summary> ReadByIndex(Recording& source, const CallRange& range,
                                   const std::function<void(const WholeCall&)>& visit) {
  auto* indexed = dynamic_cast<IndexedSource*>(&source);
  const bool is_whole = range == CallRange{};
  auto summary =
      indexed != nullptr && !(is_whole && visit) ? indexed->StoredSummary() : std::nullopt;
  if (!summary || is_whole) return summary;
  indexed->Seek(range);
  const Summary part = ReadRest(source, range, summary->processes, visit);
  static_cast<CallTotals&>(*summary) = static_cast<const CallTotals&>(part);
  summary->losses.insert(summary->losses.end(), part.losses.begin(), part.losses.end());
  return summary;
}

}  // namespace

int64_t AddedNodes(const WholeCall& call) {
  return call.failed() ? 0 : NodesIn(call.begin.request);
}

Summary Summarise(Recording& source, const CallRange& range, Reading reading,
                  const std::function<void(const WholeCall&)>& visit) {
  auto summary = reading == Reading::kByIndex ? ReadByIndex(source, range, visit) : std::nullopt;
  if (!summary) {
    source.Rewind(TensorValues::kRead);
    summary = ReadRest(source, range, {}, visit);
  }
  CheckRange(range, summary->last_call);
  summary->kind = source.kind();
  return std::move(*summary);
}

}  // namespace tfreplay
