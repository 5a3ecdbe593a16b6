#include "compare/call_pairs.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "base/text.h"
#include "calls/whole_calls.h"
#include "graph/tensor_name.h"

namespace tfreplay {
namespace {

using Step = CallPairs::Step;

struct Key {
  size_t names;
  size_t form;
};
using Keys = std::span<const Key>;

Key KeyOf(const WholeCall& call) {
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

std::vector<Key> KeysOf(Recording& source, CallPairs& pairs) {
  std::vector<Key> keys;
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

// Returns how many keys to skip in each list to reach a match, skipping as few as possible in all.
std::pair<size_t, size_t> NextMatch(Keys a, Keys b, size_t Key::*part) {
  std::unordered_map<size_t, size_t> in_a;
  std::unordered_map<size_t, size_t> in_b;
  std::pair best(a.size(), b.size());
  const auto offer = [&](size_t i, size_t j) {
    if (i + j < best.first + best.second) best = {i, j};
  };
  for (size_t n = 0; n < std::max(a.size(), b.size()) && n < best.first + best.second; ++n) {
    if (n < a.size()) in_a.try_emplace(a[n].*part, n);
    if (n < b.size()) in_b.try_emplace(b[n].*part, n);
    if (n < a.size() && in_b.contains(a[n].*part)) offer(n, in_b[a[n].*part]);
    if (n < b.size() && in_a.contains(b[n].*part)) offer(in_a[b[n].*part], n);
  }
  return best;
}

void Align(Keys a, Keys b, size_t Key::*part, std::vector<Step>& steps) {
  while (true) {
    const auto [i, j] = NextMatch(a, b, part);
    if (part == &Key::names && i > 0 && j > 0) {
      Align(a.first(i), b.first(j), &Key::form, steps);
    } else {
      steps.insert(steps.end(), i, Step::kFirstOnly);
      steps.insert(steps.end(), j, Step::kSecondOnly);
    }
    if (i == a.size() || j == b.size()) return;
    steps.push_back(Step::kBoth);
    a = a.subspan(i + 1);
    b = b.subspan(j + 1);
  }
}

}  // namespace

CallPairs PairCalls(Recording& first, Recording& second) {
  CallPairs pairs;
  const std::vector<Key> b = KeysOf(second, pairs);
  const std::vector<Key> a = KeysOf(first, pairs);
  Align(a, b, &Key::names, pairs.steps);
  return pairs;
}

}  // namespace tfreplay
