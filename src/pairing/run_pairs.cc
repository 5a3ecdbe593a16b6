#include "pairing/run_pairs.h"

#include "base/text.h"
#include "pairing/alignment.h"
#include "replay/packages.h"

namespace tfreplay {
namespace {

class WeightPairer {
 public:
  WeightPairer(const RunPairs& runs, const Weights& first, const Weights& second) {
    for (const Weight& weight : first)
      left_[0].emplace(left_[0].size(), &runs.first.variables[weight.variable]);
    for (const Weight& weight : second)
      left_[1].emplace(left_[1].size(), &runs.second.variables[weight.variable]);
  }

  // Keras numbers its layers, so a name holds only if all the names of that shape have a match.
  WeightPairs Pair() {
    const auto full_names = [](const OutlinedVariable& one) { return EndOfName(one.label, 2); };
    const auto last_names = [](const OutlinedVariable& one) { return EndOfName(one.label, 1); };
    PairGroups(full_names, Needs::kAllOfShape);
    PairGroups(last_names, Needs::kEqualCounts);
    PairGroups(full_names, Needs::kEqualCounts);
    PairGroups([](const OutlinedVariable& one) { return one.shape.empty() ? one.label : ""; },
               Needs::kEqualCounts);
    for (const auto& [side, list] :
         {std::pair(0, &result_.only_first), std::pair(1, &result_.only_second)}) {
      for (const auto& [place, variable] : left_.at(side)) {
        if (!variable->shape.empty()) list->push_back(variable->label);
      }
    }
    std::ranges::sort(result_.pairs);
    return std::move(result_);
  }

 private:
  enum class Needs { kEqualCounts, kAllOfShape };
  using Group = std::array<std::vector<size_t>, 2>;

  // Within a group, the weights are paired in the order in which they were made.
  template <typename Name>
  void PairGroups(const Name& name_of, Needs needs) {
    std::map<std::pair<Shape, bool>, std::map<std::string, Group>> by_shape;
    for (const size_t side : {0, 1}) {
      for (const auto& [place, variable] : left_.at(side))
        by_shape[{variable->shape, variable->is_float}][name_of(*variable)].at(side).push_back(
            place);
    }
    const auto is_even = [](const auto& entry) {
      return entry.second[0].size() == entry.second[1].size();
    };
    for (const auto& [shape, groups] : by_shape) {
      if (needs == Needs::kAllOfShape && !std::ranges::all_of(groups, is_even)) continue;
      for (const auto& entry : groups) {
        for (size_t i = 0; is_even(entry) && i < entry.second[0].size(); ++i) {
          const auto [first, second] =
              result_.pairs.emplace_back(entry.second[0][i], entry.second[1][i]);
          left_[0].erase(first);
          left_[1].erase(second);
        }
      }
    }
  }

  std::array<std::map<size_t, const OutlinedVariable*>, 2> left_;
  WeightPairs result_;
};

// It ignores scalars, and the order of the weights.
size_t HashOfShapes(const Outline& run, const Weights& weights) {
  size_t sum = 0;
  for (const Weight& weight : weights) {
    const Shape& shape = run.variables[weight.variable].shape;
    if (!shape.empty()) sum += std::hash<std::string>()(ShapeText(shape));
  }
  return sum;
}

// Returns the keys of the calls that are not bookkeeping, and adds their places to `places`.
std::vector<AlignmentKey> KeysByMeaning(const Outline& run, std::vector<size_t>& places) {
  std::vector<AlignmentKey> keys;
  std::map<const Weights*, size_t> shapes;
  for (size_t place = 0; place < run.calls.size(); ++place) {
    const Sketch& call = run.calls[place];
    if (call.role() == Role::kBookkeeping) continue;
    const auto [entry, is_new] = shapes.try_emplace(call.weights.get());
    if (is_new) entry->second = HashOfShapes(run, *call.weights);
    const auto role = static_cast<size_t>(call.role());
    const size_t rough =
        call.role() == Role::kEvaluation ? static_cast<size_t>(Role::kInference) : role;
    keys.push_back(
        {MixHashes(role, call.role() <= Role::kCompute ? call.flow->arithmetic : entry->second),
         rough});
    places.push_back(place);
  }
  return keys;
}

// Whether the call at `places[index]` is a stretch, and so is an unpaired one next to it.
bool HasLoneNeighbour(const Outline& run, const std::vector<size_t>& places,
                      const std::vector<bool>& is_paired, size_t index) {
  const auto is_lone_stretch = [&](size_t other) {
    return other < places.size() && !is_paired[other] && run.calls[places[other]].is_stretch;
  };
  return run.calls[places[index]].is_stretch &&
         (is_lone_stretch(index - 1) || is_lone_stretch(index + 1));
}

}  // namespace

std::string EndOfName(const std::string& label, size_t parts) {
  const std::vector<std::string> all = Split(label.substr(0, label.rfind(':')), '/');
  return Join({all.end() - static_cast<ptrdiff_t>(std::min(parts, all.size())), all.end()}, "/");
}

RunPairs::RunPairs(Recording& first_source, Recording& second_source)
    : first(OutlineOf(first_source)), second(OutlineOf(second_source)) {
  std::vector<size_t> first_places;
  std::vector<size_t> second_places;
  const std::vector<AlignmentKey> first_keys = KeysByMeaning(first, first_places);
  const std::vector<AlignmentKey> second_keys = KeysByMeaning(second, second_places);
  std::map<std::pair<const Weights*, const Weights*>, std::shared_ptr<const WeightPairs>> known;
  const IndexPairs aligned = Align(first_keys, second_keys);
  std::vector<bool> first_paired(first_places.size());
  std::vector<bool> second_paired(second_places.size());
  for (const auto& [i, j] : aligned) first_paired[i] = second_paired[j] = true;
  for (const auto& [i, j] : aligned) {
    CallPair& pair = calls.emplace_back(CallPair{first_places[i], second_places[j]});
    pair.may_be_cut_otherwise = HasLoneNeighbour(first, first_places, first_paired, i) ||
                                HasLoneNeighbour(second, second_places, second_paired, j);
    const Weights& ours = *First(pair).weights;
    const Weights& theirs = *Second(pair).weights;
    auto& weights = known[{&ours, &theirs}];
    if (!weights) weights = std::make_shared<WeightPairs>(WeightPairer(*this, ours, theirs).Pair());
    pair.weights = weights;
  }
}

bool RunPairs::TakeOtherTensors(const CallPair& pair) const {
  const Sketch& a = First(pair);
  const Sketch& b = Second(pair);
  return a.role() == Role::kCompute && a.is_stretch && a.flow->arithmetic == b.flow->arithmetic &&
         a.flow->data_feeds.size() != b.flow->data_feeds.size() && a.input_layout != b.input_layout;
}

bool TakeOtherBatches(const Sketch& a, const Sketch& b) {
  return a.batches != b.batches && std::max(a.batches, b.batches) > 1 &&
         a.input_layout != b.input_layout;
}

bool RunPairs::have_same_keras() const {
  return KerasVersionIn(first.packages) == KerasVersionIn(second.packages);
}

}  // namespace tfreplay
