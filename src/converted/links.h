// Works out which of a call's inputs and outputs go with which of a converted model's, as far as
// names, shapes and types can tell.
#pragma once

#include "converted/converted_options.h"
#include "converted/model_calls.h"
#include "interchange/model_graph.h"

namespace tfreplay {

// What a link rests on, from the surest.
enum class LinkBasis { kMap, kSignature, kName, kShape, kValue };

struct Link {
  size_t ours = 0;  // Places among the form's ports, and among the graph's.
  size_t theirs = 0;
  LinkBasis basis = LinkBasis::kShape;
  bool is_channels_first = false;  // In the converted model, and not in TensorFlow.
};
using Links = std::vector<Link>;

// The graph and the options must outlive it.
class Linker {
 public:
  // Throws Error if --map names something that neither side has.
  Linker(const ModelGraph& graph, const ConvertedOptions& options,
         const std::vector<CallForm>& forms);

  // Every way to feed all of the graph's inputs, in their order, with the likeliest first.
  [[nodiscard]] std::vector<Links> InputChoices(const CallForm& form) const;
  // The outputs that --map, a signature or a name joins.
  [[nodiscard]] Links NamedOutputs(const CallForm& form) const {
    return Named(form.outputs, graph_.outputs);
  }

 private:
  [[nodiscard]] Links Named(const std::vector<CallPort>& ours,
                            const std::vector<ModelPort>& theirs) const;
  [[nodiscard]] bool AreJoined(const CallPort& ours, const ModelPort& theirs,
                               LinkBasis basis) const;
  [[nodiscard]] Links OptionsFor(size_t input, const Links& named,
                                 const std::vector<Tensor>& types) const;

  const ModelGraph& graph_;
  const ConvertedOptions& options_;
};

// The shape in which the input takes a tensor of this shape, or nothing if it cannot. The first
// size may differ from a fixed one, since a batch can be run in parts.
std::optional<Shape> ShapeToFeed(const Shape& shape, const ModelValue& input,
                                 bool is_channels_first);

// "x: float32[?,3]".
std::string PortText(const ModelGraph& graph, const ModelPort& port);

}  // namespace tfreplay
