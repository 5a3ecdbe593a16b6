#include "converted/layer_table.h"

#include <deque>

#include "converted/converted_culprit.h"
#include "converted/fidelity.h"
#include "core/dtype.h"
#include "explain/laboratory.h"
#include "tensor/numbers.h"

namespace tfreplay {
namespace {

struct PairedLayer {
  int value = 0;
  Counterpart counterpart;
  std::vector<int> nodes;
  std::map<uint64_t, int> inputs;  // The model's values, by the hashes of their counterparts.
  Region region;
  Tensor converted;  // Its output, in TensorFlow's terms.
  Tensor alone;      // What TensorFlow makes of its inputs.
};

LayerNoise::Saturation SaturationOf(const Tensor& needed, const Quantization& quantization,
                                    DType dtype) {
  const auto [least, greatest] = RangeOf(quantization, dtype);
  const TensorSummary summary = SummaryOf(needed);
  const Numbers numbers(needed);
  const double step = quantization.scales.front();
  double outside = 0;
  for (int64_t i = 0; i < numbers.size(); ++i)
    outside += numbers[i] < least - step || numbers[i] > greatest + step ? 1 : 0;
  return {least, greatest, summary.min, summary.max,
          outside / static_cast<double>(std::max<int64_t>(numbers.size(), 1))};
}

// Inside a model, a few channels that are small by chance say nothing.
const NoiseRatio::Part& WorstPart(const NoiseRatio& ratio) {
  return ratio.worst_thin.channels.empty() && ratio.worst_thin.decibels < ratio.worst.decibels
             ? ratio.worst_thin
             : ratio.worst;
}

class LayerMeter {
 public:
  LayerMeter(const TappedModel& model, ReferenceRun& reference, const ExplainOptions& options)
      : model_(model),
        graph_(model.graph()),
        reference_(reference),
        likeness_(reference),
        laboratory_(reference.graph(), options, Laboratory::Sides::kOwnOnly, options.scratch) {}

  std::vector<LayerNoise> Measure(const std::vector<Counterpart>& results,
                                  std::optional<size_t> judged) {
    for (size_t i = 0; i < results.size(); ++i) results_[model_.results()[i]] = results[i];
    PairValues();
    RunLayersAlone();
    std::vector<LayerNoise> table;
    table.reserve(layers_.size());
    for (const PairedLayer& layer : layers_) table.push_back(RowOf(layer));
    if (judged) MeasureEffects(results[*judged].place, table);
    return table;
  }

 private:
  void PairValues() {
    for (const ModelPort& input : graph_.inputs) {
      const std::vector<Counterpart> ranked = likeness_.Ranked(model_.RealAt(input.value));
      const auto first = std::ranges::find_if(
          ranked, [&](const Counterpart& one) { return !reference_.At(one.place).works; });
      if (first != ranked.end()) pairs_[input.value] = *first;
    }
    // A float that is only rounded next is no layer's output: the rounding is part of that layer.
    std::set<int> used_unrounded;
    for (const int node : model_.nodes()) {
      const ModelNode& own = graph_.nodes[node];
      if (own.role != ModelNode::Role::kQuantizes)
        used_unrounded.insert(own.inputs.begin(), own.inputs.end());
    }
    for (const int node : model_.nodes()) {
      for (const int value : graph_.nodes[node].outputs) {
        const bool ends_layer = results_.contains(value) || used_unrounded.contains(value) ||
                                graph_.values[value].quantization.is_set();
        if (ends_layer && model_.IsData(value) && HoldsRealValues(model_.RawAt(value))) Pair(value);
      }
    }
  }

  [[nodiscard]] PairedLayer LayerEndingIn(int value) const {
    PairedLayer layer{value};
    std::set<int> nodes;
    for (std::deque<int> waiting = {value}; !waiting.empty(); waiting.pop_front()) {
      const int node = graph_.values[waiting.front()].producer;
      if (node == -1 || !nodes.insert(node).second) continue;
      for (const int input : graph_.nodes[node].inputs) {
        const auto paired = pairs_.find(input);
        if (paired != pairs_.end()) layer.inputs[reference_.At(paired->second.place).hash] = input;
        if (paired == pairs_.end() && model_.IsData(input)) waiting.push_back(input);
      }
    }
    layer.nodes.assign(nodes.begin(), nodes.end());
    return layer;
  }

  // Returns whether TensorFlow makes the counterpart from just the layer's inputs.
  bool FindRegion(PairedLayer& layer) {
    const auto is_input = [&](ValueId id) {
      return layer.inputs.contains(reference_.At(reference_.PlaceOf(id)).hash);
    };
    const auto is_at_hand = [&](ValueId id) {
      const ReferenceValue& value = reference_.At(reference_.PlaceOf(id));
      return value.is_numeric() && (!value.is_data || is_input(id));
    };
    layer.region = RegionOf(reference_.evidence().flow(), reference_.At(layer.counterpart.place).id,
                            is_at_hand);
    return std::ranges::all_of(layer.region.inputs, [&](ValueId id) {
      return !reference_.At(reference_.PlaceOf(id)).is_data || is_input(id);
    });
  }

  void Pair(int value) {
    constexpr size_t kMostTried = 6;
    constexpr double kLargestError = 0.9, kWorthOfName = 0.5;
    const Tensor tensor = model_.RealAt(value);
    const bool is_result = results_.contains(value);
    std::vector<Counterpart> ranked =
        is_result ? std::vector{results_[value]} : likeness_.Ranked(tensor);
    std::erase_if(ranked, [&](const Counterpart& one) {
      return !is_result && (!reference_.At(one.place).is_data || tensor.element_count() == 1);
    });
    for (Counterpart& one : ranked) {
      if (reference_.IsNamedIn(one.place, graph_.values[value].name))
        one.error = kWorthOfName * std::min(one.error, 1.0);
    }
    std::ranges::stable_sort(ranked, {}, &Counterpart::error);
    ranked.resize(std::min(ranked.size(), kMostTried));
    PairedLayer layer = LayerEndingIn(value);
    const auto has_role = [&](ModelNode::Role role) {
      return std::ranges::any_of(layer.nodes,
                                 [&](int node) { return graph_.nodes[node].role == role; });
    };
    for (const Counterpart& one : ranked) {
      const ReferenceValue& own = reference_.At(one.place);
      if (one.error > kLargestError || own.type.element_count() != tensor.element_count()) return;
      layer.counterpart = one;
      const auto same = layer.inputs.find(own.hash);
      if (same != layer.inputs.end()) {
        // Rounding a value again belongs to the layer that needs it so, if there is one.
        if (!has_role(ModelNode::Role::kQuantizes) || !(is_result || model_.IsGiven(same->second)))
          return;
        layer.region = {own.id, {}, {}, {own.id}};
      } else if (!FindRegion(layer)) {
        layer.region.can_run_alone = false;
        if (!is_result) continue;
      }
      pairs_[value] = one;
      layer.converted = likeness_.InReferenceTerms(one, tensor);
      if (has_role(ModelNode::Role::kComputes) || has_role(ModelNode::Role::kQuantizes))
        layers_.push_back(std::move(layer));
      return;
    }
  }

  Tensor ConvertedInput(const PairedLayer& layer, ValueId id) {
    const ReferenceValue& own = reference_.At(reference_.PlaceOf(id));
    const int value = layer.inputs.at(own.hash);
    return Reshaped(likeness_.InReferenceTerms(pairs_.at(value), model_.RealAt(value)),
                    own.type.shape());
  }

  void RunLayersAlone() {
    std::vector<Fragment> fragments;
    std::vector<PairedLayer*> waiting;
    for (PairedLayer& layer : layers_) {
      if (layer.region.can_run_alone && layer.region.steps.empty())
        layer.alone = ConvertedInput(layer, layer.region.result);
      if (!layer.region.can_run_alone || layer.region.steps.empty()) continue;
      Fragment& fragment =
          fragments.emplace_back(BuildFragment(reference_.evidence(), layer.region));
      for (size_t i = 0; const ValueId input : layer.region.inputs) {
        if (reference_.At(reference_.PlaceOf(input)).is_data)
          fragment.run.feeds[i] = ConvertedInput(layer, input);
        ++i;
      }
      waiting.push_back(&layer);
    }
    for (size_t i = 0;
         const Outcome& outcome : laboratory_.RunOn(reference_.setup(), fragments, "layers"))
      waiting[i++]->alone = ResultOf(outcome);
  }

  static bool HasRunAlone(const PairedLayer& layer) {
    return HoldsRealValues(layer.alone) && layer.alone.shape() == layer.converted.shape();
  }

  LayerNoise RowOf(const PairedLayer& layer) {
    std::vector<int> places = {layer.counterpart.place};
    for (const ValueId id : layer.region.interior)
      places.insert(places.end() - 1, reference_.PlaceOf(id));
    const Tensor expected = reference_.Load(layer.counterpart.place);
    LayerNoise row{
        CulpritAmong(reference_, places, graph_, layer.nodes),
        WorstPart(NoiseRatioOf(expected, layer.converted, NoiseTally::Use::kLayer)).decibels};
    row.layer.converted.value().blame = ConvertedPart::Blame::kPrecision;
    if (HasRunAlone(layer)) {
      const NoiseRatio ratio = NoiseRatioOf(layer.alone, layer.converted, NoiseTally::Use::kLayer);
      row.own = WorstPart(ratio).decibels;
      row.worst_part = PartName(WorstPart(ratio), expected.shape().size());
    }
    const Quantization& quantization = graph_.values[layer.value].quantization;
    if (const DType dtype = model_.RawAt(layer.value).dtype();
        quantization.scales.size() == 1 && !IsFloating(dtype))
      row.saturation =
          SaturationOf(HasRunAlone(layer) ? layer.alone : expected, quantization, dtype);
    return row;
  }

  // TensorFlow's value, with just this layer's own error.
  Tensor WithOwnError(const PairedLayer& layer) {
    const Tensor exact = reference_.Load(layer.counterpart.place);
    if (!IsFloating(exact.dtype())) return layer.converted;
    const Numbers base(exact), converted(layer.converted), alone(layer.alone);
    std::vector<double> numbers(base.size());
    for (int64_t i = 0; i < base.size(); ++i)
      numbers[i] = base[i] + (converted[i] == alone[i] ? 0 : converted[i] - alone[i]);
    return Cast(Tensor::FromValues(DType::kFloat64, exact.shape(), numbers), exact.dtype());
  }

  // The rest of TensorFlow's graph, from the layer on. Nothing if it cannot run alone.
  std::optional<Fragment> RestAfter(const PairedLayer& layer, int result) {
    const uint64_t hash = reference_.At(layer.counterpart.place).hash;
    std::vector<bool> is_after(reference_.values().size());
    for (int place = 0; const ReferenceValue& value : reference_.values())
      is_after[place++] = value.hash == hash || std::ranges::any_of(value.inputs, [&](int input) {
                            return is_after[input];
                          });
    const Region rest =
        RegionOf(reference_.evidence().flow(), reference_.At(result).id, [&](ValueId id) {
          const int place = reference_.PlaceOf(id);
          return reference_.At(place).is_numeric() &&
                 (!is_after[place] || reference_.At(place).hash == hash);
        });
    if (!rest.can_run_alone || rest.steps.empty()) return std::nullopt;
    Fragment fragment = BuildFragment(reference_.evidence(), rest);
    const Tensor changed = WithOwnError(layer);
    for (size_t i = 0; const ValueId input : rest.inputs) {
      const int place = reference_.PlaceOf(input);
      if (reference_.At(place).is_data)
        fragment.run.feeds[i] = reference_.At(place).hash == hash
                                    ? Reshaped(changed, reference_.At(place).type.shape())
                                    : reference_.Load(place);
      ++i;
    }
    return fragment;
  }

  // A layer's noise may die out before the output, so its own ratio alone accuses nothing.
  void MeasureEffects(int result, std::vector<LayerNoise>& table) {
    constexpr size_t kMostMeasured = 12;
    std::multimap<double, size_t> worst;
    for (size_t i = 0; i < table.size(); ++i) {
      if (const std::optional<double> own = table[i].own) worst.emplace(*own, i);
    }
    const Tensor expected = reference_.Load(result);
    for (size_t measured = 0; const auto& [own, i] : worst) {
      if (measured++ == kMostMeasured) break;
      Tensor output;
      if (reference_.At(layers_[i].counterpart.place).hash == reference_.At(result).hash) {
        output = Reshaped(WithOwnError(layers_[i]), expected.shape());
      } else if (const std::optional<Fragment> rest = RestAfter(layers_[i], result)) {
        output = ResultOf(laboratory_.RunOn(reference_.setup(), {&*rest, 1}, "rest").front());
      }
      if (HoldsRealValues(output) && output.shape() == expected.shape())
        table[i].effect = NoiseRatioOf(expected, output).lowest();
    }
  }

  const TappedModel& model_;
  const ModelGraph& graph_;
  ReferenceRun& reference_;
  Likeness likeness_;
  Laboratory laboratory_;
  std::map<int, Counterpart> results_;
  std::map<int, Counterpart> pairs_;
  std::vector<PairedLayer> layers_;
};

}  // namespace

std::vector<LayerNoise> MeasureLayers(const TappedModel& model, ReferenceRun& reference,
                                      const std::vector<Counterpart>& results,
                                      std::optional<size_t> judged, const ExplainOptions& options) {
  return LayerMeter(model, reference, options).Measure(results, judged);
}

}  // namespace tfreplay
