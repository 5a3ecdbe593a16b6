#include "compare/call_pairs.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "calls/whole_calls.h"
#include "graph/tensor_name.h"
#include "pairing/alignment.h"

namespace tfreplay {
namespace {

using Step = CallPairs::Step;

AlignmentKey KeyOf(const WholeCall& call) {
  const Request& request = call.begin.request;
  const std::hash<std::string> hash;
  const size_t form = request.feeds.size() * 65537 + call.signature->fetches.size();
  if (request.kind == CallKind::kExecute) {
    // A function's name ends in a serial number.
    std::string op = NameAt(request.targets, 0);
    if (!op.starts_with("__")) return {hash(op), hash(op)};
    op.erase(op.find_last_not_of("0123456789") + 1);
    return {hash(op), form};
  }
  std::vector<std::string> names;
  for (const auto* list : {&call.signature->fetches, &call.signature->targets}) {
    for (const std::string& name : *list) names.push_back(TensorName::Parse(name).ToString());
  }
  std::ranges::sort(names);
  return {hash(Join(names, " ")), form};
}

std::vector<AlignmentKey> KeysOf(Recording& source, CallPairs& pairs) {
  std::vector<AlignmentKey> keys;
  std::map<ProcessId, int64_t> last_ends;
  pairs.last_call = 0;
  ForEachCall(
      source, TensorValues::kSkip,
      [&](const WholeCall& call) {
        pairs.last_call = std::max(pairs.last_call, Number(call.begin.id));
        if (!RunsGraph(call.begin.request.kind)) return;
        keys.push_back(KeyOf(call));
        int64_t& last_end = last_ends[call.begin.process];
        pairs.has_overlaps |= call.begin.time_ns < last_end;
        if (call.end) last_end = call.end->time_ns;
      },
      [](const Event& /*event*/) {});
  return keys;
}

// The places of the inference calls that are cut into other batches than their partners.
std::array<std::set<size_t>, 2> FindRegrouped(const RunPairs& runs) {
  std::array<std::set<size_t>, 2> places;
  const auto add_series = [](const Outline& run, size_t start, std::set<size_t>& series) {
    const auto add = [&](size_t place) {
      const Sketch& call = run.calls[place];
      if (!call.computes()) return true;
      return call.role() == Role::kInference && call.weights == run.calls[start].weights &&
             series.insert(place).second;
    };
    for (size_t place = start; place < run.calls.size() && add(place);) ++place;
    for (size_t place = start; place > 0 && add(place - 1);) --place;
  };
  for (const CallPair& pair : runs.calls) {
    const Sketch& a = runs.First(pair);
    const Sketch& b = runs.Second(pair);
    if (a.role() != Role::kInference || b.role() != Role::kInference || a.rows == b.rows ||
        a.rows == 0 || b.rows == 0)
      continue;
    add_series(runs.first, pair.first, places[0]);
    add_series(runs.second, pair.second, places[1]);
  }
  return places;
}

std::vector<Step> StepsOf(const RunPairs& runs, IndexPairs pairs,
                          const std::array<std::set<size_t>, 2>& regrouped) {
  std::erase_if(pairs, [&](const auto& pair) {
    return regrouped[0].contains(pair.first) || regrouped[1].contains(pair.second);
  });
  pairs.emplace_back(runs.first.calls.size(), runs.second.calls.size());
  std::vector<Step> steps;
  size_t i = 0;
  size_t j = 0;
  for (const auto& [first, second] : pairs) {
    // The file that is behind in its rows goes first, so that few rows wait.
    for (int64_t lead = 0; i < first || j < second;) {
      if (j == second || (i < first && lead <= 0)) {
        const bool has_rows = regrouped[0].contains(i);
        steps.push_back(has_rows ? Step::kRowsOfFirst : Step::kFirstOnly);
        lead += has_rows ? runs.first.calls[i].rows : 0;
        ++i;
      } else {
        const bool has_rows = regrouped[1].contains(j);
        steps.push_back(has_rows ? Step::kRowsOfSecond : Step::kSecondOnly);
        lead -= has_rows ? runs.second.calls[j].rows : 0;
        ++j;
      }
    }
    steps.push_back(Step::kBoth);
    ++i;
    ++j;
  }
  steps.pop_back();
  return steps;
}

// A Session's calls are known by the names that they fetch.
bool CanGoByMeaning(const Outline& run) {
  return std::ranges::all_of(run.calls, &Sketch::is_eager) &&
         std::ranges::any_of(run.calls,
                             [](const Sketch& call) { return call.role() >= Role::kInference; });
}

}  // namespace

CallPairs PairCalls(const RunPairs& runs, Recording& first, Recording& second) {
  CallPairs pairs;
  const std::vector<AlignmentKey> b = KeysOf(second, pairs);
  const std::vector<AlignmentKey> a = KeysOf(first, pairs);
  pairs.is_by_meaning = CanGoByMeaning(runs.first) && CanGoByMeaning(runs.second) &&
                        !std::ranges::equal(a, b, {}, &AlignmentKey::exact, &AlignmentKey::exact);
  if (!pairs.is_by_meaning) {
    pairs.steps = StepsOf(runs, Align(a, b), {});
    return pairs;
  }
  IndexPairs places;
  for (const CallPair& pair : runs.calls) places.emplace_back(pair.first, pair.second);
  pairs.steps = StepsOf(runs, std::move(places), FindRegrouped(runs));
  return pairs;
}

}  // namespace tfreplay
