#include "interchange/litert_cut.h"

#include <algorithm>
#include <set>

#include "core/foreign_dtypes.h"
#include "interchange/converted_file.h"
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
  LiteRtCutter(std::string_view file, size_t subgraph)
      : file_(file),
        bytes_(file),
        model_(FlatTable::Root(bytes_)),
        subgraph_(subgraph),
        subgraphs_(model_.Tables(lite::kSubgraphs)),
        tensors_(subgraphs_[subgraph].Tables(lite::kTensors)),
        new_tensors_(PlacesOf(tensors_)) {}

  Request Write(const ModelGraph& graph, const Cut& cut, const fs::path& path) {
    const CutExtent extent = ExtentOf(graph, cut);
    Request run{.kind = CallKind::kRun};
    for (const int value : extent.fed) {
      AddFeed(value, cut.fed.at(value));
      run.feeds.push_back(cut.fed.at(value));
    }
    const std::vector<FlatTable> operators = subgraphs_[subgraph_].Tables(lite::kOperators);
    std::vector<FlatPlace> kept;
    for (const int node : extent.nodes) kept.push_back(Rewired(operators[graph.nodes[node].place]));
    std::vector<int32_t> inputs;
    for (const int value : extent.fed) inputs.push_back(feeds_.at(value));

    std::vector<FlatPlace> subgraphs = PlacesOf(subgraphs_);
    subgraphs[subgraph_] =
        out_.AddTable({Flat::Place(lite::kTensors, out_.AddTables(new_tensors_)),
                       Flat::Place(lite::kGraphInputs, out_.AddIntegers(inputs)),
                       Flat::Place(lite::kGraphOutputs, out_.AddIntegers(cut.outputs)),
                       Flat::Place(lite::kOperators, out_.AddTables(kept))});
    const FlatPlace signature =
        out_.AddTable({Flat::Place(lite::kSignatureInputs, AddPorts(inputs, run.feed_names)),
                       Flat::Place(lite::kSignatureOutputs, AddPorts(cut.outputs, run.fetch_names)),
                       Flat::Place(lite::kKey, out_.AddText("cut")),
                       Flat::Number(lite::kSubgraph, static_cast<int64_t>(subgraph_))});
    const FlatPlace root =
        out_.AddTable({Flat::Number(lite::kVersion, model_.Number<uint32_t>(lite::kVersion)),
                       Flat::Place(lite::kCodes, AddUsedCodes()),
                       Flat::Place(lite::kSubgraphs, out_.AddTables(subgraphs)),
                       Flat::Place(lite::kBuffers, model_.Target(lite::kBuffers)),
                       Flat::Place(lite::kSignatures, out_.AddTables({signature}))});
    WriteBehind(out_.Finish(root, lite::kIdentifier), path);
    return run;
  }

 private:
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
  FlatPlace AddUsedCodes() {
    for (size_t i = 0; i < subgraphs_.size(); ++i) {
      if (i == subgraph_) continue;
      for (const FlatTable& op : subgraphs_[i].Tables(lite::kOperators))
        used_codes_.insert(op.Number<uint32_t>(lite::kCode));
    }
    std::vector<FlatPlace> codes = PlacesOf(model_.Tables(lite::kCodes));
    for (size_t i = 0; i < codes.size(); ++i) {
      if (!used_codes_.contains(i)) codes[i] = out_.AddTable({});
    }
    return out_.AddTables(codes);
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
  FlatBytes bytes_;
  FlatTable model_;
  size_t subgraph_;
  std::vector<FlatTable> subgraphs_;
  std::vector<FlatTable> tensors_;
  std::vector<FlatPlace> new_tensors_;
  std::map<int, int32_t> feeds_;  // Each fed value's new tensor.
  std::set<size_t> used_codes_;
  Flat out_;
};

}  // namespace

Request WriteLiteRtCut(std::string_view file, size_t subgraph, const ModelGraph& graph,
                       const Cut& cut, const fs::path& path) {
  return LiteRtCutter(file, subgraph).Write(graph, cut, path);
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
