// Reads a .tflite file.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "core/dtype.h"
#include "core/foreign_dtypes.h"
#include "core/limits.h"
#include "core/op_names.h"
#include "interchange/converted_file.h"
#include "interchange/flatbuffer.h"
#include "interchange/litert_cut.h"
#include "interchange/litert_schema.h"

namespace tfreplay {
namespace {

ModelNode::Role RoleOfLiteOp(std::string_view op) {
  using enum ModelNode::Role;
  if (IsOneOf(op, {"RESHAPE", "TRANSPOSE", "SQUEEZE", "EXPAND_DIMS", "CAST", "DEQUANTIZE"}))
    return kMoves;
  if (op == "QUANTIZE") return kQuantizes;
  if (IsOneOf(op, {"SHAPE", "RANK", "ZEROS_LIKE"})) return kMeasures;
  return op.starts_with("RANDOM") || op == "MULTINOMIAL" ? kDraws : kComputes;
}

ModelValue ValueOfTensor(const FlatTable& tensor) {
  ModelValue value{tensor.Text(lite::kName),
                   DTypeAt(kLiteFileDTypes, tensor.Number<uint8_t>(lite::kType))};
  std::vector<int32_t> sizes = tensor.Numbers<int32_t>(lite::kShapeSignature);
  if (sizes.empty()) sizes = tensor.Numbers<int32_t>(lite::kShape);
  if (sizes.size() > kMostDimensions) throw Error(value.name + " has too many dimensions");
  value.shape.emplace(sizes.begin(), sizes.end());
  const FlatTable quantization = tensor.Table(lite::kQuantization);
  value.quantization = {quantization.Numbers<float>(lite::kScales),
                        quantization.Numbers<int64_t>(lite::kZeroPoints),
                        quantization.Number<int32_t>(lite::kAxis)};
  if (IsFloating(value.dtype)) value.quantization = {};
  value.precision = value.quantization.is_set() ? Precision::kQuantized : PrecisionOf(value.dtype);
  value.can_be_shown = DTypeSize(value.dtype) > 0;
  return value;
}

template <typename Item>
const Item& Indexed(const std::vector<Item>& items, int64_t index, const char* what) {
  if (index < 0 || index >= std::ssize(items))
    throw Error(std::string("it names ") + what + " that it does not have");
  return items[index];
}

class LiteRtFile final : public ConvertedFile {
 public:
  LiteRtFile(std::string bytes, const std::string& wanted)
      : file_(std::move(bytes)),
        bytes_(file_),
        model_(FlatTable::Root(bytes_)),
        buffers_(model_.Tables(lite::kBuffers)) {
    for (const FlatTable& buffer : buffers_) static_cast<void>(DataOf(buffer));
    for (const FlatTable& code : model_.Tables(lite::kCodes)) {
      const std::string custom = code.Text(lite::kCustomName);
      const int number = std::max<int>(code.Number<int8_t>(lite::kShortCode),
                                       code.Number<int32_t>(lite::kLongCode));
      op_names_.push_back(custom.empty() ? lite::OpName(number) : Abridged(custom, 100));
    }
    const FlatTable signature = ChooseSignature(wanted);
    graph_.signature = signature.Text(lite::kKey);
    subgraph_ = signature.Number<uint32_t>(lite::kSubgraph);
    const std::vector<FlatTable> subgraphs = model_.Tables(lite::kSubgraphs);
    const FlatTable& main = Indexed(subgraphs, static_cast<int64_t>(subgraph_), "a subgraph");
    std::set<size_t> entries = {subgraph_};
    for (const FlatTable& other : model_.Tables(lite::kSignatures))
      entries.insert(other.Number<uint32_t>(lite::kSubgraph));
    for (size_t i = 0; i < subgraphs.size(); ++i) Survey(subgraphs[i], !entries.contains(i));
    tensors_ = main.Tables(lite::kTensors);
    for (const FlatTable& tensor : tensors_) graph_.values.push_back(ValueOfTensor(tensor));
    graph_.inputs = PortsOf(signature.Tables(lite::kSignatureInputs),
                            main.Numbers<int32_t>(lite::kGraphInputs));
    graph_.outputs = PortsOf(signature.Tables(lite::kSignatureOutputs),
                             main.Numbers<int32_t>(lite::kGraphOutputs));
    for (const FlatTable& op : main.Tables(lite::kOperators)) AddNode(op);
    graph_.Link();
  }

  [[nodiscard]] Product product() const override { return Product::kLiteRt; }

  [[nodiscard]] Tensor ConstantAt(int index) const override {
    const ModelValue& value = graph_.values[index];
    const auto buffer = tensors_[index].Number<uint32_t>(lite::kBuffer);
    const std::string_view data = buffer < buffers_.size() ? DataOf(buffers_[buffer]) : "";
    try {
      if (DTypeSize(value.dtype) == 0) return {};
      return {value.dtype, value.shape.value_or(Shape{}), Bytes::Own(std::string(data))};
    } catch (const Error&) {
      return {};  // It is sparse, or holds a state.
    }
  }

  RunnableModel Write(const Cut& cut, const fs::path& path) const override {
    return WriteLiteRtCut({file_, subgraph_, graph_}, cut, path);
  }

  RunnableModel Whole(const fs::path& /*own*/, const fs::path& spare) const override {
    return WriteWholeLiteRtModel({file_, subgraph_, graph_}, spare);
  }

 private:
  [[nodiscard]] std::string_view DataOf(const FlatTable& buffer) const {
    const auto offset = buffer.Number<uint64_t>(lite::kOffset);
    return offset > 1 ? bytes_.Range(offset, buffer.Number<uint64_t>(lite::kSize))
                      : buffer.List(lite::kData, 1);
  }

  [[nodiscard]] FlatTable ChooseSignature(const std::string& wanted) const {
    const std::vector<FlatTable> signatures = model_.Tables(lite::kSignatures);
    std::vector<std::string> keys;
    for (const FlatTable& signature : signatures) {
      if (keys.emplace_back(signature.Text(lite::kKey)) ==
          (wanted.empty() ? "serving_default" : wanted))
        return signature;
    }
    if (!wanted.empty())
      throw UnsuitableFile(
          "has no signature " + wanted +
          (keys.empty() ? "; drop --converted-signature" : Suggestion(wanted, keys)));
    if (keys.size() > 1)
      throw UnsuitableFile("has several signatures; pass --converted-signature with one of: " +
                           JoinSome(keys, 20));
    return keys.empty() ? FlatTable(bytes_, 0) : signatures.front();
  }

  [[nodiscard]] const std::string& OpOf(const FlatTable& op) const {
    return Indexed(op_names_, op.Number<uint32_t>(lite::kCode), "an op");
  }

  // Notes what holds for the whole file.
  void Survey(const FlatTable& subgraph, bool is_body) {
    for (const FlatTable& tensor : subgraph.Tables(lite::kTensors)) {
      graph_.keeps_state |= tensor.Number<uint8_t>(lite::kIsVariable) != 0;
      if (is_body) of_bodies_ = std::max(of_bodies_, ValueOfTensor(tensor).precision);
    }
    std::map<int32_t, std::string> variables;
    for (const FlatTable& op : subgraph.Tables(lite::kOperators)) {
      const std::vector<int32_t> inputs = op.Numbers<int32_t>(lite::kInputs);
      NoteHandle(op, variables);
      if (OpOf(op) != "ASSIGN_VARIABLE" || inputs.empty()) continue;
      // A handle that a loop's body is given may be any variable's.
      if (variables.contains(inputs[0])) {
        assigned_.insert(variables[inputs[0]]);
      } else {
        may_assign_any_ = true;
      }
    }
  }

  void NoteHandle(const FlatTable& op, std::map<int32_t, std::string>& variables) const {
    if (OpOf(op) != "VAR_HANDLE") return;
    for (const int32_t output : op.Numbers<int32_t>(lite::kOutputs))
      variables[output] = op.Table(lite::kOptions).Text(lite::kSharedName);
  }

  [[nodiscard]] std::vector<ModelPort> PortsOf(const std::vector<FlatTable>& named,
                                               const std::vector<int32_t>& plain) const {
    std::vector<ModelPort> ports;
    for (const FlatTable& port : named) {
      ports.push_back({port.Text(lite::kPortKey), port.Number<int32_t>(lite::kPortTensor)});
      Indexed(graph_.values, ports.back().value, "a tensor");
    }
    if (!graph_.signature.empty()) return ports;
    ports.clear();
    for (const int32_t value : plain) {
      const std::string& name = Indexed(graph_.values, value, "a tensor").name;
      bytes_.Charge(name.size());
      ports.push_back({name, value});
    }
    return ports;
  }

  void AddNode(const FlatTable& op) {
    ModelNode node{.op = OpOf(op),
                   .role = RoleOfLiteOp(OpOf(op)),
                   .inputs = op.Numbers<int32_t>(lite::kInputs),
                   .outputs = op.Numbers<int32_t>(lite::kOutputs),
                   .place = static_cast<int>(graph_.nodes.size())};
    for (std::vector<int>* values : {&node.inputs, &node.outputs}) {
      std::erase(*values, -1);
      for (const int value : *values) Indexed(graph_.values, value, "a tensor");
    }
    // An op has no name of its own.
    node.name = node.outputs.empty() ? node.op : graph_.values[node.outputs.front()].name;
    bytes_.Charge(node.name.size());
    if (node.op == "WHILE" || node.op == "IF" || node.op.starts_with("builtin"))
      node.precision = of_bodies_;
    NoteHandle(op, variables_);
    if (node.op == "READ_VARIABLE" && !node.inputs.empty() && !may_assign_any_ &&
        variables_.contains(node.inputs[0]) && !assigned_.contains(variables_[node.inputs[0]]))
      node.role = ModelNode::Role::kReadsUnsetVariable;
    graph_.nodes.push_back(std::move(node));
  }

  const std::string file_;
  const FlatBytes bytes_;
  const FlatTable model_;
  const std::vector<FlatTable> buffers_;
  std::vector<std::string> op_names_;
  size_t subgraph_ = 0;
  std::vector<FlatTable> tensors_;
  std::map<int32_t, std::string> variables_;  // Of the main graph, by their handles.
  std::set<std::string> assigned_;
  Precision of_bodies_ = Precision::kFull;  // Of the subgraphs that only ops call.
  bool may_assign_any_ = false;
};

}  // namespace

std::unique_ptr<ConvertedFile> ParseLiteRt(std::string bytes, const std::string& signature) {
  return std::make_unique<LiteRtFile>(std::move(bytes), signature);
}

}  // namespace tfreplay
