#include "upgrade/transplanted_stream.h"

#include "explain/pinned_stream.h"
#include "graph/tensor_name.h"
#include "pairing/run_inputs.h"
#include "pairing/same_draws.h"
#include "proto/graph.pb.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

// Gives the second run's calls the first one's inputs, as InputsOf lists them.
class InputDonor {
 public:
  explicit InputDonor(const TwoRuns& runs)
      : pairs_(runs.pairs), first_(runs.first()), second_(runs.second()) {}

  // Calls begin in another order than they end in, so some are prepared early.
  std::deque<Tensor> For(CallId call) {
    for (; !prepared_.contains(call) && next_ < pairs_.calls.size(); ++next_) {
      const CallPair& pair = pairs_.calls[next_];
      if (!pairs_.Second(pair).computes()) continue;
      if (pairs_.TakeOtherTensors(pair)) {
        prepared_.try_emplace(pairs_.Second(pair).id);
        continue;
      }
      std::vector<Tensor> own = second_inputs_.Of(pairs_.Second(pair));
      const std::vector<Tensor> given = Regrouped(first_inputs_.Of(pairs_.First(pair)), own);
      for (const auto& [i, j] : PairInputs(given, own, pairs_.OrderIn(pair)))
        own[j] = FittedTo(own[j], given[i]);
      prepared_[pairs_.Second(pair).id] = {own.begin(), own.end()};
    }
    auto entry = prepared_.extract(call);
    return entry ? std::move(entry.mapped()) : std::deque<Tensor>();
  }

 private:
  const RunPairs& pairs_;
  std::unique_ptr<Recording> first_;
  std::unique_ptr<Recording> second_;
  RunInputs first_inputs_{*first_};
  RunInputs second_inputs_{*second_};
  size_t next_ = 0;
  std::map<CallId, std::deque<Tensor>> prepared_;
};

// Whether a call makes a random weight and uses it at once. No variable can then be set in between.
bool DrawsWeightsInside(const Sketch& call) {
  return std::ranges::any_of(*call.weights, [](const Weight& weight) {
    return weight.is_assigned_inside && weight.held->origin == Origin::kDrawn;
  });
}

class TransplantedStream final : public Recording {
 public:
  TransplantedStream(const TwoRuns& runs, TwoRuns::Run run)
      : runs_(runs),
        is_second_(run == TwoRuns::Run::kSecond),
        outline_(is_second_ ? runs.pairs.second : runs.pairs.first),
        source_(is_second_ ? runs.second() : runs.first()) {
    for (const Sketch& call : outline_.calls) {
      if (!call.flow->initial_draws.empty()) initialisers_[call.id] = &call;
    }
    for (const CallPair& pair : runs.pairs.calls) {
      const Sketch& call = is_second_ ? runs.pairs.Second(pair) : runs.pairs.First(pair);
      if (call.computes()) paired_[call.id] = &call;
      redraws_weights_ |=
          DrawsWeightsInside(runs.pairs.First(pair)) || DrawsWeightsInside(runs.pairs.Second(pair));
    }
  }

  [[nodiscard]] SourceKind kind() const override { return source_->kind(); }
  [[nodiscard]] uint32_t format_version() const override { return source_->format_version(); }
  [[nodiscard]] std::vector<fs::path> own_folders() const override {
    return source_->own_folders();
  }

  void Rewind(TensorValues values) override {
    source_->Rewind(values);
    elements_.clear();
    draws_by_shape_.clear();
    donor_ =
        is_second_ && values == TensorValues::kRead ? std::make_unique<InputDonor>(runs_) : nullptr;
  }

  std::optional<Event> Next() override {
    while (std::optional<Event> event = source_->Next()) {
      const auto* snapshot = std::get_if<Snapshot>(&*event);
      if ((snapshot != nullptr && snapshot->use == Snapshot::Use::kCompare) ||
          std::holds_alternative<DatasetInvocation>(*event))
        continue;
      if (auto* begin = std::get_if<CallBegin>(&*event)) {
        ChangeDraws(*begin);
        ChangeFeeds(*begin);
      }
      if (auto* taken = std::get_if<ValueTaken>(&*event)) ChangeElements(*taken);
      if (const auto* end = std::get_if<CallEnd>(&*event)) elements_.erase(end->id);
      return event;
    }
    return std::nullopt;
  }

 private:
  // Weights of one shape get different seeds, or a graph that mixed them up would not show it.
  int32_t NextSeedOfWeight(const tf::NodeDef& node, const Request& stretch) {
    const auto feed =
        std::ranges::find(stretch.feed_names, TensorName::Parse(node.input(0)).ToString());
    const size_t place = feed - stretch.feed_names.begin();
    return ++draws_by_shape_[place < stretch.feeds.size() ? Preview(stretch.feeds[place], 8) : ""];
  }

  void ChangeDraws(CallBegin& call) {
    Request& request = call.request;
    const bool is_stretch = request.kind == CallKind::kEagerOps;
    const auto initialiser = initialisers_.find(call.id);
    GiveSameDraws(
        request.graph,
        [&](std::string_view function, const tf::NodeDef& node) -> std::optional<int32_t> {
          if (request.kind == CallKind::kExecute) return std::nullopt;
          const std::optional seed = runs_.seeds.Of(outline_, DrawName(function, node));
          if (!is_stretch)
            return outline_.initial_draws.contains(node.name()) ? std::nullopt : seed;
          if (initialiser != initialisers_.end() &&
              initialiser->second->flow->initial_draws.contains(node.name()))
            return redraws_weights_ ? std::optional(NextSeedOfWeight(node, request)) : std::nullopt;
          return paired_.contains(call.id) ? seed : std::nullopt;
        });
  }

  void ChangeFeeds(CallBegin& call) {
    if (!donor_ || !paired_.contains(call.id)) return;
    std::deque<Tensor>& inputs = elements_[call.id] = donor_->For(call.id);
    const std::vector<int>& feeds = paired_.at(call.id)->flow->data_feeds;
    for (auto feed = feeds.rbegin(); feed != feeds.rend() && !inputs.empty(); ++feed) {
      if (inputs.back().has_value() && !IsHandle(inputs.back().dtype())) {
        call.request.feeds[*feed] = std::move(inputs.back());
        // A large tensor that many stretches take goes by a handle.
        if (!call.request.feed_handles.empty()) call.request.feed_handles[*feed] = HandleId::kNone;
      }
      inputs.pop_back();
    }
  }

  void ChangeElements(ValueTaken& taken) {
    const auto waiting =
        taken.call == CallId::kNone ? elements_.begin() : elements_.find(taken.call);
    if (waiting == elements_.end() || !IsDataFromOutside(taken.value)) return;
    for (Tensor& output : taken.value.outputs) {
      if (waiting->second.empty()) return;
      output = std::move(waiting->second.front());
      waiting->second.pop_front();
    }
  }

  const TwoRuns& runs_;
  const bool is_second_;
  const Outline& outline_;
  std::unique_ptr<Recording> source_;
  std::map<CallId, const Sketch*> paired_;
  std::map<CallId, const Sketch*> initialisers_;
  bool redraws_weights_ = false;
  std::unique_ptr<InputDonor> donor_;
  std::map<CallId, std::deque<Tensor>> elements_;  // For the values that open calls will take.
  std::map<std::string, int32_t> draws_by_shape_;
};

}  // namespace

std::unique_ptr<Recording> TwoRuns::Transplanted(Run run) const {
  return Pinned(std::make_unique<TransplantedStream>(*this, run));
}

}  // namespace tfreplay
