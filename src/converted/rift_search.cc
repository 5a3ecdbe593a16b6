#include "converted/rift_search.h"

namespace tfreplay {
namespace {

constexpr size_t kLargestRegion = 128;

class RiftFinder {
 public:
  explicit RiftFinder(const RiftSubject& subject)
      : subject_(subject),
        model_(subject.model),
        graph_(model_.graph()),
        reference_(subject.reference),
        likeness_(subject.likeness),
        shared_(model_, reference_, likeness_) {}

  Rift Find() {
    size_t result = 0;
    while (!subject_.IsFaulty(result)) ++result;
    const int last = model_.results()[result];
    const Counterpart& wanted = subject_.results[result];
    for (const auto& [value, lone] : Suspects(last)) {
      if (const std::optional<Counterpart> counterpart = BestCounterpart(value, lone))
        return RiftAt(value, *counterpart);
    }
    return RiftAt(last, wanted);
  }

 private:
  // The lone values behind `last` that have been computed, or whose node is stuck. Those with the
  // least before them come first.
  std::vector<std::pair<int, LoneRegion>> Suspects(int last) {
    std::vector<std::pair<int, LoneRegion>> suspects;
    for (const int node :
         shared_.IsShared(last) ? std::vector<int>() : shared_.InModel(last, SIZE_MAX).members) {
      for (const int value : graph_.nodes[node].outputs) {
        if (shared_.IsShared(value) ||
            (!HoldsRealValues(model_.RawAt(value)) && node != model_.stuck_node()))
          continue;
        if (LoneRegion lone = shared_.InModel(value, kLargestRegion); !lone.is_cut_short)
          suspects.emplace_back(value, std::move(lone));
      }
    }
    std::ranges::stable_sort(suspects, {}, [](const auto& one) { return one.second.work; });
    return suspects;
  }

  int WorkBefore(int place) {
    const auto [entry, is_new] = work_.try_emplace(place);
    if (is_new && !shared_.HasTwin(place))
      entry->second = shared_.InReference(place, kLargestRegion).work;
    return entry->second;
  }

  [[nodiscard]] bool IsNamedAfter(int place, int value) const {
    return reference_.IsNamedIn(place, graph_.values[value].name) ||
           reference_.IsNamedIn(place, graph_.nodes[graph_.values[value].producer].name);
  }

  // Those that the value would be if its shape were right, or if it had been computed at all.
  std::vector<Counterpart> OfOtherShapes(int value, const std::set<int>& before) {
    constexpr int kLittleWork = 2;
    const Tensor& own = model_.RawAt(value);
    std::vector<Counterpart> found;
    for (int place = 0; place < std::ssize(reference_.values()); ++place) {
      const Tensor& type = reference_.At(place).type;
      if (!reference_.At(place).is_numeric() || reference_.At(place).is_fixed ||
          shared_.HasTwin(place) ||
          (own.has_value() && (own.element_count() == type.element_count() ||
                               own.shape().size() != type.shape().size())))
        continue;
      const bool is_named = IsNamedAfter(place, value);
      if (!is_named && (own.has_value() || WorkBefore(place) > kLittleWork ||
                        !FollowsClosely(reference_, place, before)))
        continue;
      found.push_back({place, {}, is_named ? 0 : kGrossError});
      if (type.shape().size() >= 4)
        found.push_back({place, ChannelsFirst(type.shape().size()), found.back().error});
    }
    std::ranges::stable_sort(found, {}, &Counterpart::error);
    return found;
  }

  // The few nearest in value and the few nearest in the graph, with the earliest first.
  std::vector<Counterpart> CounterpartsOf(int value, const LoneRegion& lone) {
    constexpr size_t kFew = 3;
    const std::set<int> before = shared_.TwinsOfAll(lone.bounds);
    std::vector<Counterpart> ranked = likeness_.Ranked(model_.RealAt(value));
    std::set<std::pair<uint64_t, AxisOrder>> seen;
    std::erase_if(ranked, [&](const Counterpart& one) {
      return !seen.emplace(reference_.At(one.place).hash, one.order).second;
    });
    std::vector<Counterpart> chosen(
        ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(std::min(kFew, ranked.size())));
    std::vector<Counterpart> rest(ranked.begin() + std::ssize(chosen), ranked.end());
    std::erase_if(rest, [&](const Counterpart& one) {
      return !IsNamedAfter(one.place, value) && !FollowsClosely(reference_, one.place, before);
    });
    std::ranges::stable_sort(rest, {}, [&](const Counterpart& one) {
      return std::pair(!IsNamedAfter(one.place, value), WorkBefore(one.place));
    });
    for (const std::vector<Counterpart>& more : {rest, OfOtherShapes(value, before)})
      std::copy_n(more.begin(), std::min(2 * kFew, more.size()), std::back_inserter(chosen));
    std::ranges::stable_sort(chosen, {},
                             [&](const Counterpart& one) { return WorkBefore(one.place); });
    return chosen;
  }

  Tensor ReplacementFor(int value, const Counterpart& counterpart) {
    return likeness_.InConvertedTerms(counterpart, model_.RawAt(value));
  }

  // Whether `tensor`, in place of the model's present `value`, is a later one of TensorFlow's.
  bool IsProgress(int value, const Tensor& tensor, const Counterpart& given) {
    constexpr double kNear = 1e-3, kMuchNearer = 4;
    if (!HoldsRealValues(tensor) || shared_.IsShared(value)) return false;
    const bool is_plain = IsPlain(tensor);
    return std::ranges::any_of(likeness_.Twins(tensor, kNear), [&](const Counterpart& twin) {
      return twin.place > given.place && !shared_.HasTwin(twin.place) &&
             reference_.At(twin.place).hash != reference_.At(given.place).hash &&
             (!is_plain || FollowsClosely(reference_, twin.place, {given.place})) &&
             kMuchNearer * twin.error <
                 LargestError(Transposed(reference_.Load(twin.place), twin.order),
                              model_.RealAt(value));
    });
  }

  [[nodiscard]] bool IsMendedResult(int value, const Tensor& tensor) const {
    for (size_t i = 0; i < model_.results().size(); ++i) {
      if (model_.results()[i] == value && subject_.IsFaulty(i) && !subject_.shows_fault(i, tensor))
        return true;
    }
    return false;
  }

  // How many of the next `reach` values become TensorFlow's if the counterpart replaces the value.
  int CountMended(int value, const Counterpart& counterpart, size_t reach) {
    const Tensor replacement = ReplacementFor(value, counterpart);
    if (!replacement.has_value()) return 0;
    int mended = IsMendedResult(value, replacement) ? 1 : 0;
    std::vector<int> after = model_.ValuesAfter(value);
    after.resize(std::min(after.size(), reach));
    std::set<int> computed;  // Not only moved from the replacement.
    for (size_t i = 0; const Tensor& tensor : after.empty()
                                                  ? std::vector<Tensor>()
                                                  : model_.RunPart(after, {{value, replacement}})) {
      const int later = after[i++];
      const ModelNode& node = graph_.nodes[graph_.values[later].producer];
      if (node.role == ModelNode::Role::kComputes ||
          std::ranges::any_of(node.inputs, [&](int input) { return computed.contains(input); }))
        computed.insert(later);
      mended += IsMendedResult(later, tensor) ||
                        (computed.contains(later) && IsProgress(later, tensor, counterpart))
                    ? 1
                    : 0;
    }
    return mended;
  }

  std::optional<Counterpart> BestCounterpart(int value, const LoneRegion& lone) {
    // A short run is quick, and does not reach the next node that is stuck.
    constexpr size_t kShortReach = 4, kLongReach = 48;
    // A wrong mask or count may mend much of the model too, so those are all tried, and in full.
    const bool is_plain = HoldsRealValues(model_.RawAt(value)) && IsPlain(model_.RawAt(value));
    std::optional<Counterpart> best;
    int most = 0;
    for (const Counterpart& counterpart :
         trials_left_ > 0 ? CounterpartsOf(value, lone) : std::vector<Counterpart>()) {
      --trials_left_;
      int mended = CountMended(value, counterpart, kShortReach);
      if (mended == 0 || is_plain) mended += CountMended(value, counterpart, kLongReach);
      if (mended > most) std::tie(best, most) = std::tie(counterpart, mended);
      if (best && !is_plain) break;
    }
    return best;
  }

  bool AgreesWith(const Rift& rift, const std::map<int, Tensor>& inputs) {
    const std::vector<Tensor> alone = model_.RunPart({rift.value}, inputs);
    return !alone.empty() &&
           LargestError(rift.replacement, alone.front()) <= shared_.AllowedAfter({});
  }

  bool OnlyAmplifies(const Rift& rift) {
    std::map<int, Tensor> exact;
    for (const int bound : rift.in_model.bounds) {
      if (shared_.TwinsOf(bound).empty()) continue;
      const Counterpart twin = std::ranges::min(shared_.TwinsOf(bound), {}, &Counterpart::error);
      if (const Tensor tensor = ReplacementFor(bound, twin); twin.error > 0 && tensor.has_value())
        exact[bound] = tensor;
    }
    return !exact.empty() && AgreesWith(rift, exact);
  }

  // If the model's nodes are right once they get another of TensorFlow's values, they are innocent.
  int FindLeftOut(const Rift& rift) {
    int trials = 12;
    for (const int bound : rift.in_model.bounds) {
      std::vector<Counterpart> others = likeness_.Ranked(model_.RealAt(bound));
      std::ranges::stable_sort(others, {}, &Counterpart::place);
      for (const Counterpart& other : others) {
        if (other.place == rift.counterpart.place || !reference_.At(other.place).works ||
            !std::ranges::binary_search(rift.in_reference.members, other.place))
          continue;
        const Tensor tensor = ReplacementFor(bound, other);
        if (tensor.has_value() && trials-- > 0 && AgreesWith(rift, {{bound, tensor}}))
          return other.place;
      }
    }
    return -1;
  }

  // A node that only moves numbers, or changes none, may have passed for right: its result is one
  // of TensorFlow's in some layout. So those around the rift belong to it.
  void AddIdleNeighbours(Rift& rift) const {
    std::set<int> nodes(rift.in_model.members.begin(), rift.in_model.members.end());
    for (std::vector<int> waiting = rift.in_model.bounds; !waiting.empty();) {
      const int value = waiting.back();
      waiting.pop_back();
      const int producer = graph_.values[value].producer;
      if (producer == -1 || model_.IsGiven(value) || graph_.nodes[producer].inputs.empty())
        continue;
      const int input = graph_.nodes[producer].inputs.front();
      const std::set<int> before = shared_.TwinsOfAll({input});
      const auto is_unchanged = [&](const Counterpart& twin) {
        return before.contains(twin.place);
      };
      if (std::ranges::any_of(shared_.TwinsOf(value), is_unchanged) &&
          nodes.insert(producer).second)
        waiting.push_back(input);
    }
    std::set<int> moved = {rift.value};
    for (const int index : model_.nodes()) {
      const ModelNode& node = graph_.nodes[index];
      if (node.role != ModelNode::Role::kMoves || node.inputs.empty() ||
          !moved.contains(node.inputs.front()))
        continue;
      nodes.insert(index);
      moved.insert(node.outputs.begin(), node.outputs.end());
    }
    rift.in_model.members.assign(nodes.begin(), nodes.end());
  }

  // The model has TensorFlow's value, and then spoils it. So that value's own op is innocent, and
  // the nodes stand for the op whose name they have, or else for the one that needs the value.
  int OpServedBy(const Rift& rift) {
    constexpr int kNearby = 32;
    const int place = rift.counterpart.place;
    int reader = -1;
    for (int later = place;
         later < std::min<int>(place + kNearby, static_cast<int>(reference_.values().size()));
         ++later) {
      const auto is_named = [&](int node) {
        return reference_.IsNamedIn(later, graph_.nodes[node].name);
      };
      if (!FollowsClosely(reference_, later, {place})) continue;
      if (std::ranges::any_of(rift.in_model.members, is_named)) return later;
      if (reader == -1 && later != place && reference_.At(later).works) reader = later;
    }
    return reader != -1 ? reader : place;
  }

  Rift RiftAt(int value, const Counterpart& counterpart) {
    Rift rift{value, counterpart, ReplacementFor(value, counterpart),
              shared_.InModel(value, kLargestRegion),
              shared_.InReference(counterpart.place, kLargestRegion)};
    rift.error = LargestError(rift.replacement, model_.RealAt(value));
    // The result is one of TensorFlow's earlier values.
    if (shared_.IsShared(value)) {
      rift.left_out = counterpart.place;
      rift.in_model = {.work = rift.in_reference.work};
      if (const int producer = graph_.values[value].producer; producer != -1)
        rift.in_model.members = {producer};
    } else if (model_.RawAt(value).has_value() && rift.is_narrow()) {
      rift.only_amplifies = OnlyAmplifies(rift);
      if (!rift.only_amplifies) rift.left_out = FindLeftOut(rift);
      if (rift.left_out != -1) {
        rift.in_reference = shared_.InReference(rift.left_out, kLargestRegion);
        for (const int bound : rift.in_model.bounds) {
          if (const int producer = graph_.values[bound].producer; producer != -1)
            rift.in_model.members.insert(rift.in_model.members.begin(), producer);
        }
      }
    }
    if (!shared_.IsShared(value) && shared_.HasTwin(counterpart.place) && rift.left_out == -1)
      rift.in_reference = {{OpServedBy(rift)}, {}, 1};
    AddIdleNeighbours(rift);
    return rift;
  }

  const RiftSubject& subject_;
  TappedModel& model_;
  const ModelGraph& graph_;
  ReferenceRun& reference_;
  Likeness& likeness_;
  const SharedValues shared_;
  std::map<int, int> work_;
  int trials_left_ = 96;
};

}  // namespace

bool RiftSubject::IsFaulty(size_t result) const {
  return shows_fault(result, model.RealAt(model.results()[result]));
}

bool RiftSubject::IsAnyFaulty() const {
  for (size_t result = 0; result < results.size(); ++result) {
    if (IsFaulty(result)) return true;
  }
  return false;
}

Rift FindRift(const RiftSubject& subject) { return RiftFinder(subject).Find(); }

}  // namespace tfreplay
