#include "interchange/litert_cut.h"

#include <algorithm>
#include <set>

#include "core/foreign_dtypes.h"
#include "interchange/flatbuffer.h"
#include "interchange/litert_schema.h"

namespace tfreplay {
namespace {

using Flat = FlatPrefix;

std::vector<FlatPlace> PlacesOf(const std::vector<FlatTable>& tables) {
  std::vector<FlatPlace> places(tables.size());
  std::ranges::transform(tables, places.begin(), &FlatTable::place);
  return places;
}

class LiteRtCutter {
 public:
  explicit LiteRtCutter(const LiteRtSource& source)
      : file_(source.file),
        graph_(source.graph),
        bytes_(file_),
        model_(FlatTable::Root(bytes_)),
        subgraph_(source.subgraph),
        subgraphs_(model_.Tables(lite::kSubgraphs)),
        tensors_(subgraphs_[subgraph_].Tables(lite::kTensors)),
        operators_(subgraphs_[subgraph_].Tables(lite::kOperators)),
        new_tensors_(PlacesOf(tensors_)),
        codes_(PlacesOf(model_.Tables(lite::kCodes))) {}

  RunnableModel WritePart(const Cut& cut, const fs::path& path) {
    const CutExtent extent = ExtentOf(graph_, cut);
    RunnableModel part{path, {.kind = CallKind::kRun}};
    std::vector<int32_t> inputs;
    for (const int value : extent.fed) {
      AddFeed(value, part.run.feeds.emplace_back(cut.fed.at(value)));
      inputs.push_back(feeds_.at(value));
    }
    for (const int node : extent.nodes)
      new_operators_.push_back(Rewired(operators_[graph_.nodes[node].place]));
    DropUnusedCodes();
    // The metadata may refer to ops by their places.
    Finish(inputs, cut.outputs, 0, part);
    return part;
  }

  RunnableModel WriteWhole(const fs::path& path) {
    const auto values_of = [](const std::vector<ModelPort>& ports) {
      std::vector<int32_t> values(ports.size());
      std::ranges::transform(ports, values.begin(), &ModelPort::value);
      return values;
    };
    RunnableModel whole{path, {.kind = CallKind::kRun}};
    new_operators_ = PlacesOf(operators_);
    Finish(values_of(graph_.inputs), values_of(graph_.outputs), model_.Target(lite::kMetadata),
           whole);
    return whole;
  }

 private:
  void Finish(const std::vector<int32_t>& inputs, std::vector<int32_t> outputs, FlatPlace metadata,
              RunnableModel& model) {
    constexpr int kCast = 53;
    codes_.push_back(out_.AddTable(
        {Flat::Number(lite::kShortCode, kCast), Flat::Number(lite::kLongCode, kCast)}));
    for (int32_t& output : outputs)
      output = graph_.values[output].can_be_shown ? AddCopyOf(output) : output;
    std::vector<FlatPlace> subgraphs = PlacesOf(subgraphs_);
    subgraphs[subgraph_] =
        out_.AddTable({Flat::Place(lite::kTensors, out_.AddTables(new_tensors_)),
                       Flat::Place(lite::kGraphInputs, out_.AddIntegers(inputs)),
                       Flat::Place(lite::kGraphOutputs, out_.AddIntegers(outputs)),
                       Flat::Place(lite::kOperators, out_.AddTables(new_operators_))});
    const FlatPlace signature = out_.AddTable(
        {Flat::Place(lite::kSignatureInputs, AddPorts(inputs, model.run.feed_names)),
         Flat::Place(lite::kSignatureOutputs, AddPorts(outputs, model.run.fetch_names)),
         Flat::Place(lite::kKey, out_.AddText("run")),
         Flat::Number(lite::kSubgraph, static_cast<int64_t>(subgraph_))});
    const FlatPlace root =
        out_.AddTable({Flat::Number(lite::kVersion, model_.Number<uint32_t>(lite::kVersion)),
                       Flat::Place(lite::kCodes, out_.AddTables(codes_)),
                       Flat::Place(lite::kSubgraphs, out_.AddTables(subgraphs)),
                       Flat::Place(lite::kBuffers, model_.Target(lite::kBuffers)),
                       Flat::Place(lite::kMetadata, metadata),
                       Flat::Place(lite::kSignatures, out_.AddTables({signature}))});
    const std::string prefix = out_.Finish(root, lite::kIdentifier);
    for (const FlatTable& subgraph : subgraphs_) {
      for (const FlatTable& tensor : subgraph.Tables(lite::kTensors)) {
        if (tensor.Number<uint8_t>(lite::kIsVariable) != 0)
          model.state_marks.push_back(prefix.size() + tensor.FieldAt(lite::kIsVariable));
      }
    }
    WriteBehind(prefix, model.path);
  }

  // By a CAST to its own type, whose code is the last.
  int32_t AddCopyOf(int32_t value) {
    const FlatTable& like = tensors_[value];
    const auto copy = static_cast<int32_t>(new_tensors_.size());
    new_tensors_.push_back(
        out_.AddTable({Flat::Place(lite::kShape, like.Target(lite::kShape)),
                       Flat::Number(lite::kType, like.Number<uint8_t>(lite::kType)),
                       Flat::Place(lite::kName, out_.AddText("copy " + std::to_string(copy))),
                       Flat::Number(lite::kHasRank, 1)}));
    new_operators_.push_back(
        out_.AddTable({Flat::Number(lite::kCode, std::ssize(codes_) - 1),
                       Flat::Place(lite::kInputs, out_.AddIntegers({value})),
                       Flat::Place(lite::kOutputs, out_.AddIntegers({copy}))}));
    return copy;
  }

  // A fed value gets a tensor of its own, so that its producer can still run.
  void AddFeed(int value, const Tensor& tensor) {
    const Shape& shape = tensor.shape();
    feeds_[value] = static_cast<int32_t>(new_tensors_.size());
    new_tensors_.push_back(out_.AddTable(
        {Flat::Place(lite::kShape, out_.AddIntegers({shape.begin(), shape.end()})),
         Flat::Number(lite::kType, NumberIn(kLiteFileDTypes, tensor.dtype())),
         Flat::Place(lite::kName, out_.AddText("fed " + std::to_string(value))),
         Flat::Place(lite::kQuantization, tensors_[value].Target(lite::kQuantization)),
         Flat::Number(lite::kHasRank, 1)}));
  }

  FlatPlace Rewired(const FlatTable& op) {
    used_codes_.insert(op.Number<uint32_t>(lite::kCode));
    std::vector<int32_t> inputs = op.Numbers<int32_t>(lite::kInputs);
    if (std::ranges::none_of(inputs, [&](int input) { return feeds_.contains(input); }))
      return op.place();
    for (int32_t& input : inputs) input = feeds_.contains(input) ? feeds_[input] : input;
    std::vector fields = {Flat::Number(lite::kCode, op.Number<uint32_t>(lite::kCode)),
                          Flat::Place(lite::kInputs, out_.AddIntegers(inputs))};
    for (const int slot : {lite::kOptionsType, lite::kCustomFormat, lite::kLaterOptionsType})
      fields.push_back(Flat::Number(slot, op.Number<uint8_t>(slot)));
    for (const int slot : {lite::kOutputs, lite::kOptions, lite::kCustomOptions,
                           lite::kMutatedInputs, lite::kIntermediates, lite::kLaterOptions})
      fields.push_back(Flat::Place(slot, op.Target(slot)));
    return out_.AddTable(fields);
  }

  FlatPlace AddPorts(const std::vector<int32_t>& tensors, std::vector<std::string>& keys) {
    std::vector<FlatPlace> ports;
    ports.reserve(tensors.size());
    for (const int32_t tensor : tensors) {
      ports.push_back(out_.AddTable(
          {Flat::Place(lite::kPortKey, out_.AddText(keys.emplace_back(std::to_string(tensor)))),
           Flat::Number(lite::kPortTensor, tensor)}));
    }
    return out_.AddTables(ports);
  }

  // LiteRT refuses a file that lists an unknown op, even if no node has it. An empty code is ADD's.
  void DropUnusedCodes() {
    for (size_t i = 0; i < subgraphs_.size(); ++i) {
      if (i == subgraph_) continue;
      for (const FlatTable& op : subgraphs_[i].Tables(lite::kOperators))
        used_codes_.insert(op.Number<uint32_t>(lite::kCode));
    }
    for (size_t i = 0; i < codes_.size(); ++i) {
      if (!used_codes_.contains(i)) codes_[i] = out_.AddTable({});
    }
  }

  // The offsets of buffers count from the start of the file, so they move.
  void WriteBehind(const std::string& prefix, const fs::path& path) const {
    std::set<size_t> offsets;
    for (const FlatTable& buffer : model_.Tables(lite::kBuffers)) {
      if (buffer.Number<uint64_t>(lite::kOffset) > 1) offsets.insert(buffer.FieldAt(lite::kOffset));
    }
    const auto output = OutputFile::Create(path, Overwrite::kAllow);
    output->Append(prefix);
    size_t written = 0;
    for (const size_t field : offsets) {
      if (field < written) continue;
      const uint64_t moved = bytes_.At<uint64_t>(field) + prefix.size();
      output->Append(file_.substr(written, field - written));
      output->Append({reinterpret_cast<const char*>(&moved), sizeof moved});
      written = field + sizeof moved;
    }
    output->Append(file_.substr(written));
  }

  std::string_view file_;
  const ModelGraph& graph_;
  FlatBytes bytes_;
  FlatTable model_;
  size_t subgraph_;
  std::vector<FlatTable> subgraphs_;
  std::vector<FlatTable> tensors_;
  std::vector<FlatTable> operators_;
  std::vector<FlatPlace> new_tensors_;
  std::vector<FlatPlace> new_operators_;
  std::vector<FlatPlace> codes_;
  std::map<int, int32_t> feeds_;  // Each fed value's new tensor.
  std::set<size_t> used_codes_;
  Flat out_;
};

}  // namespace

RunnableModel WriteLiteRtCut(const LiteRtSource& source, const Cut& cut, const fs::path& path) {
  return LiteRtCutter(source).WritePart(cut, path);
}

RunnableModel WriteWholeLiteRtModel(const LiteRtSource& source, const fs::path& path) {
  return LiteRtCutter(source).WriteWhole(path);
}

std::string TrialLiteRtModel() {
  constexpr int kSchemaVersion = 3;
  Flat out;
  const auto tensor = [&](const char* name) {
    return out.AddTable({Flat::Place(lite::kShape, out.AddIntegers({4})),
                         Flat::Place(lite::kName, out.AddText(name))});
  };
  const FlatPlace add = out.AddTable({Flat::Place(lite::kInputs, out.AddIntegers({0, 0})),
                                      Flat::Place(lite::kOutputs, out.AddIntegers({1}))});
  const FlatPlace graph =
      out.AddTable({Flat::Place(lite::kTensors, out.AddTables({tensor("x"), tensor("y")})),
                    Flat::Place(lite::kGraphInputs, out.AddIntegers({0})),
                    Flat::Place(lite::kGraphOutputs, out.AddIntegers({1})),
                    Flat::Place(lite::kOperators, out.AddTables({add}))});
  return out.Finish(out.AddTable({Flat::Number(lite::kVersion, kSchemaVersion),
                                  Flat::Place(lite::kCodes, out.AddTables({out.AddTable({})})),
                                  Flat::Place(lite::kSubgraphs, out.AddTables({graph})),
                                  Flat::Place(lite::kBuffers, out.AddTables({out.AddTable({})}))}),
                    lite::kIdentifier);
}

}  // namespace tfreplay
