#include "graph/batch_norm_functions.h"

#include <fmt/core.h>

#include <bit>
#include <map>

#include "core/op_names.h"
#include "core/runtime_values.h"
#include "graph/new_nodes.h"
#include "proto/graph.pb.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

// Adds nodes on float64 tensors to a function's body. Each method returns its node's output.
class Float64Formula {
 public:
  using Value = std::string;

  Value Constant(const Tensor& value) {
    tf::NodeDef& node = Add("Const", {{"dtype", value.dtype()}}, {});
    FillProto(value, *(*node.mutable_attr())["value"].mutable_tensor());
    return node.name() + ":output:0";
  }
  Value Number(double value) { return Constant(Tensor::FromValues<double>(kType, {}, {value})); }
  Value Integers(const std::vector<int32_t>& values) {
    return Constant(Tensor::FromValues(DType::kInt32, {std::ssize(values)}, values));
  }
  Value Cast(const Value& x, DType from, DType to) {
    return Add("Cast", {{"SrcT", from}, {"DstT", to}}, {x}).name() + ":y:0";
  }
  Value Size(const Value& x) {
    return Cast(Add("Size", {{"T", kType}, {"out_type", DType::kInt64}}, {x}).name() + ":output:0",
                DType::kInt64, kType);
  }
  Value Rsqrt(const Value& x) { return Add("Rsqrt", {{"T", kType}}, {x}).name() + ":y:0"; }
  Value Binary(const char* op, const Value& x, const Value& y) {
    return Add(op, {{"T", kType}}, {x, y}).name() + ":z:0";
  }
  Value Reshape(const Value& x, const std::vector<int32_t>& shape) {
    return Add("Reshape", {{"T", kType}, {"Tshape", DType::kInt32}}, {x, Integers(shape)}).name() +
           ":output:0";
  }
  // Keeps the axes, with a size of 1.
  Value Reduce(const char* op, const Value& x, const std::vector<int32_t>& axes) {
    tf::NodeDef& node = Add(op, {{"T", kType}, {"Tidx", DType::kInt32}}, {x, Integers(axes)});
    (*node.mutable_attr())["keep_dims"].set_b(true);
    return node.name() + ":output:0";
  }

  void MoveTo(tf::FunctionDef& function) {
    function.mutable_node_def()->Swap(body_.mutable_node());
  }

  static constexpr DType kType = DType::kFloat64;

 private:
  tf::NodeDef& Add(const char* op, TypeAttrs types, std::initializer_list<std::string> inputs) {
    return AddNode(body_, fmt::format("tfreplay_{}", body_.node_size()), op, types, inputs);
  }

  tf::GraphDef body_;
};

// Makes the function for one node.
class BatchNormFunction : private Float64Formula {
 public:
  BatchNormFunction(const tf::NodeDef& node, const tf::OpDef& op)
      : op_(op),
        inputs_(InputPorts(node, op)),
        outputs_(OutputPorts(node, op)),
        format_(AttrOrDefault(node, op, "data_format").s()),
        is_training_(AttrOrDefault(node, op, "is_training").b()),
        epsilon_(AttrOrDefault(node, op, "epsilon").f()) {
    if (FindAttrDef(op, "exponential_avg_factor") != nullptr)
      factor_ = AttrOrDefault(node, op, "exponential_avg_factor").f();
    for (int32_t axis = 0; axis < std::ssize(format_); ++axis) {
      channel_shape_.push_back(format_[axis] == 'C' ? -1 : 1);
      if (format_[axis] != 'C') other_axes_.push_back(axis);
    }
  }

  [[nodiscard]] std::string name() const {
    return fmt::format("{}_{}_{}_{}_{:x}_{:x}", op_.name(), DTypeName(inputs_[0].dtype), format_,
                       is_training_ ? "training" : "inference", std::bit_cast<uint32_t>(epsilon_),
                       std::bit_cast<uint32_t>(factor_));
  }

  tf::FunctionDef Build() {
    tf::FunctionDef function;
    tf::OpDef& signature = *function.mutable_signature();
    signature.set_name(name());
    const auto declare = [](tf::OpDef::ArgDef& argument, const std::string& name, Port port) {
      argument.set_name(name);
      argument.set_type(static_cast<tf::DataType>(port.dtype));
    };
    for (int i = 0; i < op_.input_arg_size(); ++i)
      declare(*signature.add_input_arg(), op_.input_arg(i).name(), inputs_[i]);
    std::vector<Value> results = IsOneOf(op_.name(), {"FusedBatchNorm"}) ? Forward() : Gradient();
    for (int i = 0; i < op_.output_arg_size(); ++i) {
      const std::string& name = op_.output_arg(i).name();
      declare(*signature.add_output_arg(), name, outputs_[i]);
      (*function.mutable_ret())[name] = Cast(results[i], kType, outputs_[i].dtype);
    }
    MoveTo(function);
    return function;
  }

 private:
  struct Moments {
    Value mean;
    Value variance;
    Value scaling;  // The reciprocal of the standard deviation.
    Value normalised;
  };

  Value Input(int index) { return Cast(op_.input_arg(index).name(), inputs_[index].dtype, kType); }
  Value ChannelInput(int index) { return Reshape(Input(index), channel_shape_); }
  Value Flat(const Value& channels) { return Reshape(channels, {-1}); }
  Value Mean(const Value& x) { return Reduce("Mean", x, other_axes_); }
  Value Plus(const Value& x, const Value& y) { return Binary("Add", x, y); }
  Value Minus(const Value& x, const Value& y) { return Binary("Sub", x, y); }
  Value Times(const Value& x, const Value& y) { return Binary("Mul", x, y); }

  // In training, the gradient works them out again: each device saves them in a form of its own.
  Moments MomentsOf(const Value& x) {
    constexpr int kMean = 3, kVariance = 4;
    const Value mean = is_training_ ? Mean(x) : ChannelInput(kMean);
    const Value centred = Minus(x, mean);
    const Value variance = is_training_ ? Mean(Times(centred, centred)) : ChannelInput(kVariance);
    const Value scaling = Rsqrt(Plus(variance, Number(epsilon_)));
    return {mean, variance, scaling, Times(centred, scaling)};
  }

  // With a factor of 1, the old average may be an empty tensor.
  Value MovingAverage(int old_average, const Value& batch) {
    if (factor_ == 1) return batch;
    return Plus(Times(Number(1.0 - factor_), Input(old_average)), Times(Number(factor_), batch));
  }

  // The inputs are x, scale, offset, mean and variance.
  std::vector<Value> Forward() {
    const Value x = Input(0);
    const Moments moments = MomentsOf(x);
    const Value scaled = Times(moments.normalised, ChannelInput(1));
    const Value y = Plus(scaled, ChannelInput(2));
    const Value mean = Flat(moments.mean), variance = Flat(moments.variance);
    if (!is_training_) return {y, mean, variance, mean, variance, Number(0)};
    const Value size = Size(x), one = Number(1);
    const Value count = Binary("RealDiv", size, Size(mean));
    const Value unbiased =
        Binary("RealDiv", Times(variance, count), Binary("Maximum", Minus(count, one), one));
    return {y, MovingAverage(3, mean), MovingAverage(4, unbiased), mean, variance, Number(0)};
  }

  // The inputs are the gradient of y, x, scale, mean and variance.
  std::vector<Value> Gradient() {
    const Value dy = Input(0);
    const Moments moments = MomentsOf(Input(1));
    const Value weighted = Times(dy, moments.normalised);
    Value dx = dy;
    if (is_training_) {
      dx = Minus(dy, Mean(dy));
      dx = Minus(dx, Times(moments.normalised, Mean(weighted)));
    }
    const Value empty = Constant(Tensor::FromValues<double>(kType, {0}, {}));
    return {Times(dx, Times(ChannelInput(2), moments.scaling)),
            Flat(Reduce("Sum", weighted, other_axes_)), Flat(Reduce("Sum", dy, other_axes_)), empty,
            empty};
  }

  const tf::OpDef& op_;
  const std::vector<Port> inputs_;
  const std::vector<Port> outputs_;
  const std::string format_;
  const bool is_training_;
  const float epsilon_;
  float factor_ = 1;
  std::vector<int32_t> channel_shape_;  // Broadcasts a vector of channels.
  std::vector<int32_t> other_axes_;
};

}  // namespace

void ExpandBatchNorms(tf::GraphDef& graph, const OpTable& ops) {
  std::map<std::string, tf::FunctionDef> functions;
  ForEachNode(graph, [&](tf::NodeDef& node) {
    if (!IsOneOf(node.op(), {"FusedBatchNorm", "FusedBatchNormGrad"})) return;
    const tf::OpDef* op = ops.Find(node.op());
    if (op == nullptr || FindAttr(node, kInvocationMark) != nullptr) return;
    BatchNormFunction function(node, *op);
    node.set_op(function.name());
    if (!functions.contains(node.op())) functions[node.op()] = function.Build();
    for (const tf::OpDef::AttrDef& attr : op->attr()) node.mutable_attr()->erase(attr.name());
  });
  for (auto& [name, function] : functions)
    *graph.mutable_library()->add_function() = std::move(function);
}

}  // namespace tfreplay
