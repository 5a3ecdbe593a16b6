#include "graph/float64_body.h"

#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>

#include <set>

#include "core/kernel_order.h"
#include "graph/new_nodes.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// TensorFlow's notes on what a resource or a variant holds. They would name the old types, and it
// does without them.
constexpr int kNodeFullType = 7, kArgumentHandleData = 7, kArgumentFullType = 17;

void DropField(google::protobuf::Message& message, int number) {
  if (!message.GetReflection()->GetUnknownFields(message).empty())
    message.GetReflection()->MutableUnknownFields(&message)->DeleteByNumber(number);
}

void WidenHandleTypes(google::protobuf::Map<std::string, tf::AttrValue>& attrs) {
  if (const auto found = attrs.find("_handle_dtypes"); found != attrs.end())
    WidenTypes(found->second);
}

DType TypeIn(Precision precision, DType original) {
  return precision == Precision::kFloat64 ? Widened(original) : original;
}

class BodyWidener {
 public:
  using Nodes = google::protobuf::RepeatedPtrField<tf::NodeDef>;
  // A graph names a tensor "node:slot", and a function "node:argument:index".
  enum class Naming { kGraph, kFunction };

  BodyWidener(const Float64Rules& rules, Precision precision, Naming naming, NewNames& names)
      : rules_(rules), precision_(precision), naming_(naming), names_(names) {}

  void Add(tf::NodeDef node) {
    DropField(node, kNodeFullType);
    WidenHandleTypes(*node.mutable_attr());
    const std::vector<std::string> outputs = OutputNames(node);
    const auto [before, after, arithmetic] = rules_.Apply(node, precision_);
    for (int i = 0; i < std::min<int64_t>(std::ssize(before.inputs), node.input_size()); ++i) {
      const DType around = TypeIn(precision_, before.inputs[i]);
      if (around != after.inputs[i]) CastInput(node, i, around, after.inputs[i]);
    }
    const tf::NodeDef& added = *body_.add_node() = std::move(node);
    for (size_t slot = 0; slot < outputs.size(); ++slot) {
      const DType around = TypeIn(precision_, before.outputs[slot]);
      if (around == after.outputs[slot]) continue;
      Replace(outputs[slot], fmt::format("{}/tfreplay_output_{}", added.name(), slot),
              after.outputs[slot], around)
          .set_device(added.device());
    }
  }

  // Adds a Cast of the tensor, which all its other users take instead.
  tf::NodeDef& Replace(const std::string& tensor, const std::string& name, DType from, DType to) {
    tf::NodeDef& cast = AddCast(tensor, name, from, to);
    replacements_.insert(&cast);
    names_.Add(tensor, OutputOf(cast));
    return cast;
  }

  tf::NodeDef& AddCast(const std::string& tensor, const std::string& name, DType from, DType to) {
    return AddNode(body_, name, "Cast", {{"SrcT", from}, {"DstT", to}}, {tensor});
  }

  [[nodiscard]] std::string OutputOf(const tf::NodeDef& cast) const {
    return cast.name() + (naming_ == Naming::kFunction ? ":y:0" : ":0");
  }

  // Inputs are renamed last, since a node may come before its inputs.
  void MoveTo(Nodes& nodes) {
    for (tf::NodeDef& node : *body_.mutable_node()) {
      if (replacements_.contains(&node)) continue;
      for (std::string& input : *node.mutable_input()) input = names_.Of(input);
    }
    nodes.Swap(body_.mutable_node());
  }

 private:
  void CastInput(tf::NodeDef& node, int input, DType from, DType to) {
    tf::NodeDef& cast = AddCast(
        node.input(input), fmt::format("{}/{}{}", node.name(), kInputCastName, input), from, to);
    cast.set_device(node.device());
    // If the input is a reference, the Cast reads the variable, and must not do so any earlier.
    for (const std::string& other : node.input()) {
      if (other.starts_with('^')) cast.add_input(other);
    }
    node.set_input(input, OutputOf(cast));
  }

  [[nodiscard]] std::vector<std::string> OutputNames(const tf::NodeDef& node) const {
    const tf::OpDef* op = rules_.DefinitionOf(node);
    if (op == nullptr) return {};
    std::vector<std::string> names(OutputPorts(node, *op).size());
    int end = static_cast<int>(names.size());
    for (int i = op->output_arg_size(); i-- > 0;) {
      const std::string& argument = op->output_arg(i).name();
      const int first = FirstSlotOf(node, *op, argument);
      for (int slot = first; slot < end; ++slot) {
        names[slot] = naming_ == Naming::kFunction
                          ? fmt::format("{}:{}:{}", node.name(), argument, slot - first)
                          : fmt::format("{}:{}", node.name(), slot);
      }
      end = first;
    }
    return names;
  }

  const Float64Rules& rules_;
  const Precision precision_;
  const Naming naming_;
  NewNames& names_;
  tf::GraphDef body_;
  std::set<const tf::NodeDef*> replacements_;
};

// Returns the argument's type in the signature, and its type in the body.
std::pair<DType, DType> WidenArgument(tf::OpDef::ArgDef& argument, FunctionPrecision precision) {
  DropField(argument, kArgumentHandleData);
  DropField(argument, kArgumentFullType);
  const auto original = static_cast<DType>(argument.type());
  argument.set_type(static_cast<tf::DataType>(TypeIn(precision.signature, original)));
  return {TypeIn(precision.signature, original), TypeIn(precision.body, original)};
}

}  // namespace

std::string NewNames::Of(const std::string& tensor) const {
  auto found = names_.find(tensor);
  if (found == names_.end() && tensor.find(':') == std::string::npos)
    found = names_.find(tensor + ":0");
  return found != names_.end() ? found->second : tensor;
}

void WidenNodes(tf::GraphDef& part, const Float64Rules& rules, NewNames& names) {
  BodyWidener body(rules, Precision::kFloat64, BodyWidener::Naming::kGraph, names);
  for (tf::NodeDef& node : *part.mutable_node()) body.Add(std::move(node));
  body.MoveTo(*part.mutable_node());
}

void WidenFunction(tf::FunctionDef& function, const Float64Rules& rules,
                   FunctionPrecision precision) {
  NewNames names;
  BodyWidener body(rules, precision.body, BodyWidener::Naming::kFunction, names);
  for (auto& [index, attrs] : *function.mutable_arg_attr()) WidenHandleTypes(*attrs.mutable_attr());
  for (tf::OpDef::ArgDef& input : *function.mutable_signature()->mutable_input_arg()) {
    if (const auto [outside, inside] = WidenArgument(input, precision); outside != inside)
      body.Replace(input.name(), input.name() + "/tfreplay_argument", outside, inside);
  }
  for (tf::NodeDef& node : *function.mutable_node_def()) body.Add(std::move(node));
  for (tf::OpDef::ArgDef& output : *function.mutable_signature()->mutable_output_arg()) {
    const auto [outside, inside] = WidenArgument(output, precision);
    std::string& result = (*function.mutable_ret())[output.name()];
    result = outside == inside ? names.Of(result)
                               : body.OutputOf(body.AddCast(
                                     result, output.name() + "/tfreplay_result", inside, outside));
  }
  body.MoveTo(*function.mutable_node_def());
}

}  // namespace tfreplay
