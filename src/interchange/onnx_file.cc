// Reads and cuts an .onnx file.
#include <set>
#include <unordered_map>

#include "core/dtype.h"
#include "core/foreign_dtypes.h"
#include "core/op_names.h"
#include "interchange/converted_file.h"
#include "interchange/onnx_arrays.h"
#include "tensor/numbers.h"
#include "tensor/resolution.h"

namespace tfreplay {
namespace {

const onnx::Attribute* AttributeOf(const onnx::Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.attributes(), name, &onnx::Attribute::name);
  return found != node.attributes().end() ? &*found : nullptr;
}

bool CastsToHalf(const onnx::Node& node) {
  const onnx::Attribute* to = node.op() == "Cast" ? AttributeOf(node, "to") : nullptr;
  return to != nullptr && ResolutionOf(DTypeAt(kOnnxDTypes, to->number())).is_half();
}

ModelNode::Role RoleOfOnnxNode(const onnx::Node& node) {
  using enum ModelNode::Role;
  const std::string& op = node.op();
  if (op == "QuantizeLinear" || CastsToHalf(node)) return kQuantizes;
  if (IsOneOf(op, {"Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Cast",
                   "DequantizeLinear", "ReorderInput", "ReorderOutput"}))
    return kMoves;
  if (op == "Shape" || op == "Size") return kMeasures;
  return op.starts_with("Random") || op == "Multinomial" || op == "Bernoulli" ? kDraws : kComputes;
}

template <typename Visit>
void ForEachBody(const onnx::Attribute& attribute, const Visit& visit) {
  if (attribute.has_graph()) visit(attribute.graph());
  for (const onnx::Graph& graph : attribute.graphs()) visit(graph);
}

// Its bodies may use any name of the graph around them.
void AddNamesUsedBy(const onnx::Node& node, std::set<std::string>& names) {
  for (const onnx::Attribute& attribute : node.attributes()) {
    ForEachBody(attribute, [&](const onnx::Graph& body) {
      for (const onnx::Value& output : body.outputs()) names.insert(output.name());
      for (const onnx::Node& inner : body.nodes()) {
        names.insert(inner.inputs().begin(), inner.inputs().end());
        AddNamesUsedBy(inner, names);
      }
    });
  }
}

void DeclareValue(onnx::Value& value, const std::string& name, DType dtype) {
  value.set_name(name);
  value.mutable_type()->mutable_tensor()->set_element(NumberIn(kOnnxDTypes, dtype));
}

class OnnxFile final : public ConvertedFile {
 public:
  OnnxFile(const std::string& bytes, fs::path folder) : folder_(std::move(folder)) {
    if (!shell_.ParseFromString(bytes) || !shell_.has_graph() || shell_.operator_sets().empty())
      throw Error("it does not parse as one");
    main_.Swap(shell_.mutable_graph());
    Survey(main_);
    for (const onnx::Function& function : shell_.functions()) {
      for (const onnx::Attribute& attribute : function.defaults()) Survey(attribute);
      for (const onnx::Node& node : function.nodes())
        of_functions_[function.name()] = std::max(of_functions_[function.name()], Survey(node));
    }
    for (const onnx::Array& array : main_.initializers()) {
      const int value = ValueNamed(array.name());
      arrays_[value] = &array;
      graph_.values[value].precision = Survey(array);
    }
    for (const onnx::SparseArray& array : main_.sparse_initializers())
      ValueNamed(array.values().name());
    // An input that has an initializer is a weight.
    for (const onnx::Value& input : main_.inputs()) {
      if (!numbers_.contains(input.name())) graph_.inputs.push_back(PortOf(input));
    }
    for (const onnx::Node& node : main_.nodes()) AddNode(node);
    for (ModelNode& node : graph_.nodes) AddInputsOfBodies(node);
    for (const onnx::Value& output : main_.outputs()) graph_.outputs.push_back(PortOf(output));
    for (const onnx::Node& node : main_.nodes()) NoteQuantization(node);
    graph_.Link();
  }

  [[nodiscard]] Product product() const override { return Product::kOnnxRuntime; }

  [[nodiscard]] std::vector<fs::path> data_files() const override {
    std::vector<fs::path> files;
    for (const fs::path& file : external_) files.push_back(folder_ / file);
    return files;
  }

  [[nodiscard]] Tensor ConstantAt(int value) const override {
    return arrays_.contains(value) ? ReadOnnxArray(*arrays_.at(value), folder_) : Tensor();
  }

  [[nodiscard]] RunnableModel Whole(const fs::path& own, const fs::path& /*spare*/) const override {
    RunnableModel whole{own, {.kind = CallKind::kRun}};
    for (const ModelPort& port : graph_.inputs) whole.run.feed_names.push_back(port.key);
    for (const ModelPort& port : graph_.outputs) whole.run.fetch_names.push_back(port.key);
    return whole;
  }

  RunnableModel Write(const Cut& cut, const fs::path& path) const override {
    const CutExtent extent = ExtentOf(graph_, cut);
    onnx::Model model = shell_;
    onnx::Graph& graph = *model.mutable_graph();
    graph.set_name("cut");
    Request run{.kind = CallKind::kRun};
    for (const int value : extent.fed) {
      const Tensor& tensor = run.feeds.emplace_back(cut.fed.at(value));
      DeclareValue(*graph.add_inputs(), run.feed_names.emplace_back(graph_.values[value].name),
                   tensor.dtype());
    }
    // A fed value keeps its name, which bodies may use, and its producer's result gets another.
    const auto result_name = [&](const std::string& name) {
      return !name.empty() && cut.fed.contains(numbers_.at(name)) ? name + " (computed)" : name;
    };
    std::set<int> used;
    for (const int index : extent.nodes) {
      const ModelNode& node = graph_.nodes[index];
      used.insert(node.inputs.begin(), node.inputs.end());
      onnx::Node& copy = *graph.add_nodes() = main_.nodes(node.place);
      for (std::string& output : *copy.mutable_outputs()) output = result_name(output);
    }
    for (const int value : extent.fed) used.erase(value);
    CopyInitializers(used, graph);
    for (const int value : cut.outputs)
      graph.add_outputs()->set_name(
          run.fetch_names.emplace_back(result_name(graph_.values[value].name)));
    WriteFile(path, model.SerializeAsString(), Overwrite::kAllow);
    // ONNX Runtime follows no link out of the model's folder.
    for (const fs::path& file : external_) {
      std::error_code error;
      fs::create_directories((path.parent_path() / file).parent_path(), error);
      fs::copy_file(folder_ / file, path.parent_path() / file, fs::copy_options::skip_existing,
                    error);
      if (error)
        throw Error("cannot copy " + file.native() + " to the scratch folder: " + error.message());
    }
    return {path, std::move(run)};
  }

 private:
  void CopyInitializers(const std::set<int>& used, onnx::Graph& graph) const {
    constexpr int kFirstWithoutWeightInputs = 4;
    for (const onnx::Array& array : main_.initializers()) {
      if (used.contains(numbers_.at(array.name()))) *graph.add_initializers() = array;
    }
    for (const onnx::SparseArray& array : main_.sparse_initializers()) {
      if (used.contains(numbers_.at(array.values().name())))
        *graph.add_sparse_initializers() = array;
    }
    for (const onnx::Value& input : main_.inputs()) {
      const int value = numbers_.at(input.name());
      if (shell_.ir_version() < kFirstWithoutWeightInputs && used.contains(value) &&
          arrays_.contains(value))
        *graph.add_inputs() = input;
    }
  }

  // These visit every array within their argument, note its external file, and return the coarsest
  // precision among them.
  Precision Survey(const onnx::Array& array) {
    if (const auto file = ExternalFileOf(array, folder_)) external_.insert(*file);
    return PrecisionOf(DTypeAt(kOnnxDTypes, array.type()));
  }

  Precision Survey(const onnx::SparseArray& array) {
    return std::max(Survey(array.values()), Survey(array.indices()));
  }

  template <typename Part>
  Precision Survey(const google::protobuf::RepeatedPtrField<Part>& parts) {
    Precision coarsest = Precision::kFull;
    for (const Part& part : parts) coarsest = std::max(coarsest, Survey(part));
    return coarsest;
  }

  Precision Survey(const onnx::Graph& graph) {
    return std::max(
        {Survey(graph.initializers()), Survey(graph.sparse_initializers()), Survey(graph.nodes())});
  }

  Precision Survey(const onnx::Attribute& attribute) {
    return std::max({Survey(attribute.array()), Survey(attribute.arrays()),
                     Survey(attribute.sparse_array()), Survey(attribute.sparse_arrays()),
                     Survey(attribute.graph()), Survey(attribute.graphs())});
  }

  Precision Survey(const onnx::Node& node) {
    const bool is_quantized =
        node.op().find("uantize") != std::string::npos ||
        StartsWithOneOf(node.op(), {"QLinear", "QGemm", "MatMulInteger", "ConvInteger",
                                    "MatMulNBits", "MatMulBnb4"});
    const auto function = of_functions_.find(node.op());
    return std::max({Survey(node.attributes()),
                     is_quantized ? Precision::kQuantized : Precision::kFull,
                     CastsToHalf(node) ? Precision::kHalf : Precision::kFull,
                     function != of_functions_.end() ? function->second : Precision::kFull});
  }

  int ValueNamed(const std::string& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, static_cast<int>(graph_.values.size()));
    if (is_new) graph_.values.push_back({name});
    return entry->second;
  }

  ModelPort PortOf(const onnx::Value& declared) {
    ModelPort port{declared.name(), ValueNamed(declared.name())};
    ModelValue& value = graph_.values[port.value];
    const onnx::Value::TensorType& type = declared.type().tensor();
    value.dtype = DTypeAt(kOnnxDTypes, type.element());
    value.precision = std::max(value.precision, PrecisionOf(value.dtype));
    if (!type.has_shape()) return port;
    Shape& shape = value.shape.emplace();
    for (const auto& dimension : type.shape().dims())
      shape.push_back(dimension.size() > 0 ? dimension.size() : -1);
    return port;
  }

  void AddNode(const onnx::Node& stored) {
    ModelNode node{.name = stored.name(),
                   .op = stored.op(),
                   .role = RoleOfOnnxNode(stored),
                   .place = static_cast<int>(graph_.nodes.size()),
                   .precision = Survey(stored)};
    for (const std::string& input : stored.inputs()) {
      if (!input.empty()) node.inputs.push_back(ValueNamed(input));
    }
    for (const std::string& output : stored.outputs()) {
      if (!output.empty()) node.outputs.push_back(ValueNamed(output));
    }
    if (node.name.empty() && !stored.outputs().empty()) node.name = stored.outputs(0);
    if (const onnx::Attribute* value = AttributeOf(stored, "value");
        value != nullptr && node.op == "Constant" && !node.outputs.empty())
      arrays_[node.outputs.front()] = &value->array();
    graph_.nodes.push_back(std::move(node));
  }

  void AddInputsOfBodies(ModelNode& node) {
    std::set<std::string> names;
    AddNamesUsedBy(main_.nodes(node.place), names);
    for (const std::string& name : names) {
      if (numbers_.contains(name) && std::ranges::count(node.outputs, numbers_[name]) == 0)
        node.inputs.push_back(numbers_[name]);
    }
  }

  // Only the nodes beside a quantised value say what its integers stand for.
  void NoteQuantization(const onnx::Node& node) {
    const auto note = [&](const std::string& name, int scale_input) {
      const auto constant = [&](int input) {
        const auto found =
            input < node.inputs_size() ? numbers_.find(node.inputs(input)) : numbers_.end();
        return found != numbers_.end() ? ConstantAt(found->second) : Tensor();
      };
      const Tensor scales = constant(scale_input), points = constant(scale_input + 1);
      if (name.empty() || !scales.has_value() ||
          TraitsOf(scales.dtype()).kind != DTypeClass::kFloat)
        return;
      const onnx::Attribute* axis = AttributeOf(node, "axis");
      Quantization& quantization = graph_.values[numbers_.at(name)].quantization = {
          Cast(scales, DType::kFloat32).Values<float>(),
          {},
          axis != nullptr ? static_cast<int>(axis->number()) : 1};
      if (points.has_value() && !IsFloating(points.dtype()))
        quantization.zero_points = Cast(points, DType::kInt64).Values<int64_t>();
    };
    if (node.inputs().empty() || node.outputs().empty()) return;
    if (node.op() == "QuantizeLinear") note(node.outputs(0), 1);
    if (node.op() == "DequantizeLinear") note(node.inputs(0), 1);
    constexpr int kOutputScale = 6;
    if (IsOneOf(node.op(), {"QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"})) {
      note(node.inputs(0), 1);
      note(node.outputs(0), kOutputScale);
    }
  }

  const fs::path folder_;
  onnx::Model shell_;  // All but its graph.
  onnx::Graph main_;
  std::unordered_map<std::string, int> numbers_;
  std::map<int, const onnx::Array*> arrays_;
  std::set<fs::path> external_;
  std::map<std::string, Precision> of_functions_;
};

}  // namespace

std::unique_ptr<ConvertedFile> ParseOnnx(const std::string& bytes, const fs::path& folder) {
  return std::make_unique<OnnxFile>(bytes, folder);
}

std::string TrialOnnxModel() {
  constexpr int kIrVersion = 7, kOperatorSet = 13;
  onnx::Model model;
  model.set_ir_version(kIrVersion);
  model.add_operator_sets()->set_version(kOperatorSet);
  onnx::Graph& graph = *model.mutable_graph();
  graph.set_name("trial");
  DeclareValue(*graph.add_inputs(), "x", DType::kFloat32);
  DeclareValue(*graph.add_outputs(), "y", DType::kFloat32);
  const auto add = [&](const char* op, std::initializer_list<const char*> inputs,
                       const char* output) {
    onnx::Node& node = *graph.add_nodes();
    node.set_op(op);
    for (const char* input : inputs) node.add_inputs(input);
    node.add_outputs(output);
  };
  add("Identity", {"x"}, "same");
  add("Add", {"same", "same"}, "y");
  return model.SerializeAsString();
}

}  // namespace tfreplay
