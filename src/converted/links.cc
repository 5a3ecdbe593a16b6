#include "converted/links.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/dtype.h"
#include "graph/tensor_name.h"
#include "tensor/layout.h"

namespace tfreplay {
namespace {

bool IsCalled(const CallPort& port, const std::string& name) {
  return std::ranges::count(port.keys, name) + std::ranges::count(port.aliases, name) > 0 ||
         TensorName::Parse(port.tensor) == TensorName::Parse(name);
}

bool IsCalled(const ModelGraph& graph, const ModelPort& port, const std::string& name) {
  return port.key == name || graph.values[port.value].name == name;
}

// Converters add or drop ":0" and a signature's name, and TensorFlow puts a function's arguments in
// lower case.
std::string PlainName(std::string_view name) {
  constexpr std::string_view kPrefix = "serving_default_";
  if (name.ends_with(":0")) name.remove_suffix(2);
  if (name.starts_with(kPrefix)) name.remove_prefix(kPrefix.size());
  std::string plain(name);
  for (char& c : plain) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return plain;
}

// 0 for the same type, 1 for one that converters often change it to, 2 for any other number.
std::optional<int> TypeDistance(DType ours, const ModelValue& theirs) {
  if (ours == theirs.dtype) return 0;
  if (DTypeSize(ours) == 0 || DTypeSize(theirs.dtype) == 0) return std::nullopt;
  return IsFloating(ours) == (IsFloating(theirs.dtype) || theirs.quantization.is_set()) ? 1 : 2;
}

bool Holds(const Links& links, size_t place, size_t Link::*side) {
  return std::ranges::count(links, place, side) > 0;
}

}  // namespace

std::optional<Shape> ShapeToFeed(const Shape& shape, const ModelValue& input,
                                 bool is_channels_first) {
  if (is_channels_first && shape.size() < 3) return std::nullopt;
  Shape fed = is_channels_first ? Reordered(shape, ChannelsFirst(shape.size())) : shape;
  if (!input.shape) return fed;
  const Shape& wanted = *input.shape;
  // Keras adds or drops a last size of 1 by itself.
  if (fed.size() + 1 == wanted.size() && wanted.back() == 1) fed.push_back(1);
  if (fed.size() == wanted.size() + 1 && fed.back() == 1) fed.pop_back();
  if (fed.size() != wanted.size()) return std::nullopt;
  for (size_t axis = 1; axis < fed.size(); ++axis) {
    if (wanted[axis] >= 0 && wanted[axis] != fed[axis]) return std::nullopt;
  }
  return fed;
}

std::string PortText(const ModelGraph& graph, const ModelPort& port) {
  const ModelValue& value = graph.values[port.value];
  return port.key + ": " + DTypeName(value.dtype) + (value.shape ? ShapeText(*value.shape) : "");
}

Linker::Linker(const ModelGraph& graph, const ConvertedOptions& options,
               const std::vector<CallForm>& forms)
    : graph_(graph), options_(options) {
  for (const auto& [ours, theirs] : options.map) {
    const auto is_theirs = [&, name = theirs](const ModelPort& port) {
      return IsCalled(graph, port, name);
    };
    const bool is_input = std::ranges::any_of(graph.inputs, is_theirs);
    std::vector<std::string> known;
    if (!is_input && std::ranges::none_of(graph.outputs, is_theirs)) {
      for (const auto* ports : {&graph.inputs, &graph.outputs})
        std::ranges::transform(*ports, std::back_inserter(known), &ModelPort::key);
      throw Error(fmt::format("--map {}={}: the converted model has no input or output {}{}", ours,
                              theirs, theirs, Suggestion(theirs, known)));
    }
    bool is_known = false;
    for (const CallForm& form : forms) {
      for (const CallPort& port : is_input ? form.inputs : form.outputs) {
        is_known |= IsCalled(port, ours);
        if (form.computes && std::ranges::count(known, port.label()) == 0)
          known.push_back(port.label());
      }
    }
    if (!is_known)
      throw Error(fmt::format("--map {}={}: no call has an {} {}{}", ours, theirs,
                              is_input ? "input" : "output", ours, Suggestion(ours, known)));
  }
}

bool Linker::AreJoined(const CallPort& ours, const ModelPort& theirs, LinkBasis basis) const {
  if (basis == LinkBasis::kMap) {
    return std::ranges::any_of(options_.map, [&](const auto& pair) {
      return IsCalled(ours, pair.first) && IsCalled(graph_, theirs, pair.second);
    });
  }
  if (basis == LinkBasis::kSignature) return std::ranges::count(ours.keys, theirs.key) > 0;
  const auto is_theirs = [&](const std::string& name) {
    return PlainName(name) == PlainName(theirs.key) ||
           PlainName(name) == PlainName(graph_.values[theirs.value].name);
  };
  // A function's outputs are only numbered, and each wrapper around it numbers them anew.
  const bool is_numbered = ours.tensor.find("PartitionedCall") != std::string::npos;
  return (!is_numbered && is_theirs(ours.tensor)) || std::ranges::any_of(ours.keys, is_theirs);
}

Links Linker::Named(const std::vector<CallPort>& ours, const std::vector<ModelPort>& theirs) const {
  Links links;
  for (const LinkBasis basis : {LinkBasis::kMap, LinkBasis::kSignature, LinkBasis::kName}) {
    for (size_t j = 0; j < theirs.size(); ++j) {
      for (size_t i = 0; i < ours.size() && !Holds(links, j, &Link::theirs); ++i) {
        if ((basis == LinkBasis::kMap || !Holds(links, i, &Link::ours)) &&
            AreJoined(ours[i], theirs[j], basis))
          links.push_back({i, j, basis});
      }
    }
  }
  return links;
}

Links Linker::OptionsFor(size_t input, const Links& named, const std::vector<Tensor>& types) const {
  const ModelValue& value = graph_.values[graph_.inputs[input].value];
  const auto fixed = std::ranges::find(named, input, &Link::theirs);
  std::multimap<int, Link> by_distance;
  for (size_t i = 0; i < types.size(); ++i) {
    if (fixed != named.end() ? fixed->ours != i : Holds(named, i, &Link::ours)) continue;
    const std::optional<int> distance = TypeDistance(types[i].dtype(), value);
    for (const bool is_first : {false, true}) {
      const auto shape = ShapeToFeed(types[i].shape(), value, is_first);
      if (!distance || !shape || (is_first && types[i].holds_strings())) continue;
      // Where both layouts fit, a transposition that agrees may as well be the converter's mistake.
      const bool has_channels = value.shape && value.shape->size() > 1 && (*value.shape)[1] >= 0;
      if (is_first && has_channels && ShapeToFeed(types[i].shape(), value, false)) continue;
      const bool is_split = value.shape && !shape->empty() && value.shape->front() >= 0 &&
                            value.shape->front() != shape->front();
      by_distance.emplace(
          4 * *distance + (is_split ? 2 : 0) + (is_first ? 1 : 0),
          Link{i, input, fixed != named.end() ? fixed->basis : LinkBasis::kShape, is_first});
    }
  }
  Links options;
  for (const auto& [distance, link] : by_distance) options.push_back(link);
  return options;
}

std::vector<Links> Linker::InputChoices(const CallForm& form) const {
  constexpr size_t kMostChoices = 128;
  const Links named = Named(form.inputs, graph_.inputs);
  for (const std::vector<Tensor>& types : form.input_types) {
    std::vector<Links> choices = {{}};
    for (size_t input = 0; input < graph_.inputs.size(); ++input) {
      const Links options = OptionsFor(input, named, types);
      for (const Links& start : std::exchange(choices, {})) {
        for (const Link& link : options) {
          if (choices.size() < kMostChoices &&
              (link.basis == LinkBasis::kMap || !Holds(start, link.ours, &Link::ours)))
            choices.emplace_back(start).push_back(link);
        }
      }
    }
    if (!choices.empty()) return choices;
  }
  return {};
}

}  // namespace tfreplay
