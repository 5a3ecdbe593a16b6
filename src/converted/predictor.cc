#include "converted/predictor.h"

#include <fmt/core.h>

#include "core/dtype.h"
#include "pairing/call_inputs.h"
#include "tensor/elements.h"
#include "tensor/layout.h"

namespace tfreplay {
namespace {

Tensor AsInput(const Tensor& given, const Link& link, const ModelGraph& graph) {
  const ModelPort& port = graph.inputs[link.theirs];
  const ModelValue& input = graph.values[port.value];
  if (!given.has_value()) throw Error("the source lacks the value for " + port.key);
  const std::optional<Shape> shape = ShapeToFeed(given.shape(), input, link.is_channels_first);
  if (!shape)
    throw Error(fmt::format("it has a {} for {}", TypeText(given), PortText(graph, port)));
  const Tensor tensor = Reshaped(
      Transposed(given, link.is_channels_first ? ChannelsFirst(given.shape().size()) : AxisOrder{}),
      *shape);
  const bool is_quantized = input.quantization.scales.size() == 1 &&
                            tensor.dtype() != input.dtype && DTypeSize(tensor.dtype()) > 0 &&
                            !IsFloating(input.dtype);
  return is_quantized ? Quantized(tensor, input.quantization, input.dtype)
                      : Cast(tensor, input.dtype);
}

// The last part repeats the last row.
Tensor PartOf(const Tensor& tensor, int64_t first, int64_t count) {
  const int64_t rows = tensor.shape().front();
  std::vector<Tensor> pieces = {RowsOf(tensor, first, std::min(first + count, rows))};
  if (first + count > rows) pieces.resize(1 + first + count - rows, RowsOf(tensor, rows - 1, rows));
  return JoinedRows(pieces);
}

}  // namespace

Feeding FeedingOf(const ModelGraph& graph, const Links& links, const std::vector<Tensor>& inputs) {
  Feeding feeding;
  std::vector<Tensor> whole;
  std::vector<int64_t> fixed_rows;  // -1 if the model takes any number.
  for (const Link& link : links) {
    const Tensor& tensor = whole.emplace_back(AsInput(inputs[link.ours], link, graph));
    const std::optional<Shape>& shape = graph.values[graph.inputs[link.theirs].value].shape;
    const int64_t fixed = fixed_rows.emplace_back(shape && !shape->empty() ? shape->front() : -1);
    if (fixed < 0 || fixed == tensor.shape().front()) continue;
    const int64_t rows = tensor.shape().front();
    // Padding must not make a small call huge.
    constexpr int64_t kLargestPart = 1 << 16;
    if (rows == 0 || fixed == 0 || fixed > kLargestPart ||
        (feeding.rows > 0 && (feeding.rows != rows || feeding.part_rows != fixed)))
      throw Error(fmt::format("it has a {} for {}", TypeText(inputs[link.ours]),
                              PortText(graph, graph.inputs[link.theirs])));
    feeding.rows = rows;
    feeding.part_rows = fixed;
  }
  if (feeding.rows == 0) return {{whole}};
  for (int64_t first = 0; first < feeding.rows; first += feeding.part_rows) {
    std::vector<Tensor>& part = feeding.parts.emplace_back(whole);
    for (size_t i = 0; i < part.size(); ++i) {
      if (!part[i].shape().empty() && part[i].shape().front() == feeding.rows &&
          fixed_rows[i] != feeding.rows)
        part[i] = PartOf(part[i], first, feeding.part_rows);
    }
  }
  return feeding;
}

Tensor InTensorFlowsTerms(const Tensor& output, const Link& link, const Tensor& like) {
  if (!output.has_value() || DTypeSize(output.dtype()) == 0) return output;
  const size_t rank = output.shape().size();
  Tensor tensor = Transposed(
      output, link.is_channels_first && rank >= 3 ? Inverse(ChannelsFirst(rank)) : AxisOrder{});
  try {
    return Cast(tensor, like.dtype());
  } catch (const Error&) {
    return tensor;  // The two then differ in their types.
  }
}

Predictor::Predictor(const ConvertedFile& file, const fs::path& path, ModelRuntime& runtime,
                     const ModelSettings& settings)
    : graph_(file.graph()),
      model_(file.Whole(path, runtime.FreshPath("whole"))),
      runtime_(runtime),
      settings_(settings),
      load_status_(runtime.Load(model_, settings)) {}

Request Predictor::RequestFor(const std::vector<Tensor>& part) const {
  Request run = model_.run;
  run.feeds = part;
  return run;
}

Prediction Predictor::Predict(const Feeding& feeding) {
  Prediction prediction{load_status_};
  std::vector<std::vector<Tensor>> parts(graph_.outputs.size());
  for (const std::vector<Tensor>& part : feeding.parts) {
    if (prediction.status.ok() && !is_fresh_) prediction.status = runtime_.Load(model_, settings_);
    if (!prediction.status.ok()) return prediction;
    const RuntimeReply reply = runtime_.Run(RequestFor(part));
    prediction.status = reply.response.status;
    prediction.duration_ns += reply.duration_ns;
    is_fresh_ = !graph_.keeps_state && prediction.status.ok();
    for (size_t i = 0; i < std::min(parts.size(), reply.response.outputs.size()); ++i)
      parts[i].push_back(Dequantized(reply.response.outputs[i],
                                     graph_.values[graph_.outputs[i].value].quantization));
  }
  if (!prediction.status.ok()) return prediction;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Tensor& first = parts[i].at(0);
    if (feeding.rows == 0 || !first.has_value()) {
      prediction.outputs.push_back(first);
    } else if (first.shape().empty() || first.shape().front() != feeding.part_rows) {
      throw Error(fmt::format(
          "it has {} rows, the model takes {} at a time, and its output {} has no row for each",
          feeding.rows, feeding.part_rows, graph_.outputs[i].key));
    } else {
      prediction.outputs.push_back(RowsOf(JoinedRows(parts[i]), 0, feeding.rows));
    }
  }
  return prediction;
}

}  // namespace tfreplay
