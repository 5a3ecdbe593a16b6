#include "targets.h"

#include <sys/mman.h>

#include "../unit/support.h"
#include "calls/call_reader.h"
#include "calls/cut.h"
#include "calls/needless_calls.h"
#include "core/kernel_order.h"
#include "core/varint.h"
#include "format/recording_reader.h"
#include "format/recording_writer.h"
#include "format/stock_log_reader.h"
#include "format/tfrecord.h"
#include "interchange/converted_file.h"
#include "ipc/hook_messages.h"
#include "ipc/tap_messages.h"
#include "ipc/worker_messages.h"
#include "samples.h"
#include "tensor/compare.h"
#include "tensor/elements.h"
#include "tensor/npy.h"
#include "tfdbg/dump.h"
#include "tfdbg/reassembler.h"
#include "tfdbg/watched_summary.h"
#include "trace/step_trace.h"

namespace tfreplay::fuzz {
namespace {

// What commands do with a value that they have read.
void Use(const Tensor& tensor) {
  if (!tensor.has_value() || tensor.bytes().size() > 1 << 16) return;
  SummaryOf(tensor);
  Preview(tensor, 4);
  Compare(tensor, tensor, {});
}

template <typename Reader>
void ReadCalls(std::string_view file) {
  Reader source(std::make_unique<MemoryInput>(std::string(file)));
  Summarise(source, {}, Reading::kEverything, [](const WholeCall& call) {
    for (const Tensor& feed : call.begin.request.feeds) Use(feed);
    if (call.end) KernelOrder::Decode(call.end->response.kernel_order);
  });
  const NeedlessCalls needless(source, 8);
  for (CallReader calls(source, TensorValues::kSkip); calls.Next();) {
  }
  Summarise(source, {1, 3}, Reading::kByIndex, nullptr);
  std::string cut;
  RecordingWriter writer(std::make_unique<MemoryOutput>(cut));
  CopyCalls(source, {.first = 4}, writer);
}

// Checksums would stop nearly every change, so these two put sound ones around the bytes.
void ParseRecords(std::string_view bytes) {
  ReadCalls<RecordingReader>(FileOfRecords(kFileMagic, bytes));
}

void ParseStockRecords(std::string_view bytes) {
  std::string file;
  MemoryOutput output(file);
  while (const auto record = TakeDelimited(bytes)) AppendTfRecord(output, *record);
  ReadCalls<StockLogReader>(file);
}

void ParseIndex(std::string_view bytes) {
  struct : BlobReader {
    std::optional<Bytes> Load(stored::Blob& /*blob*/, Use /*use*/) override { return std::nullopt; }
  } blobs;
  DecodeIndex(std::string(bytes), blobs);
}

void ParseArray(std::string_view bytes) {
  const Tensor tensor = ParseNpy(bytes, DType::kBfloat16);
  Use(tensor);
  if (Compare(ParseNpy(FormatNpy(tensor)), tensor, {}).agreement == Agreement::kValuesDiffer)
    throw std::logic_error("an array changed on being written and read");
}

void ParseDump(std::string_view bytes) {
  const Descriptor file(memfd_create("dump", MFD_CLOEXEC));
  WriteAll(file.get(), FileOfRecords(kDumpMagic, bytes));
  const auto dump = OpenDumpFile("/proc/self/fd/" + std::to_string(file.get()));
  for (const DumpEntry& entry : dump->index().entries) {
    Use(dump->Load(entry));
    NeighboursOf(entry.tensor.key.node, dump->GraphsOf(entry.run));
  }
}

void ParseEvents(std::string_view bytes) {
  ChunkMemory memory{1 << 20};
  Reassembler chunks(memory);
  while (const auto message = TakeDelimited(bytes)) {
    tf::Event event;
    ParseAllButContent({{*message}}, event);
    if (!event.ParseFromString(std::string(*message))) continue;
    if (event.has_log_message()) ParseCoreMetadata(event.log_message().message());
    if (std::string_view graph = event.graph_def(); !graph.empty()) {
      const auto [identity, place] = PlaceOfGraphChunk(graph);
      chunks.AddGraphChunk(identity, place, graph);
    }
    for (auto& value : *event.mutable_summary()->mutable_value()) {
      const WatchKey key = ParseWatchKey(value.node_name());
      const auto whole =
          chunks.AddTensorChunk(key.node, PlaceOfTensorChunk(value), *value.mutable_tensor());
      if (whole) WatchedSummary(key, *whole);
    }
  }
}

void ParseMessage(std::string_view bytes) {
  ipc::MemorySource source(bytes);
  ipc::Decoder decoder(source);
  const int kind = decoder.Next<uint8_t>() % 4;
  if (kind == 0) decoder.Next<ipc::HookMessage>();
  if (kind == 1) decoder.Next<RuntimeCommand>();
  if (kind == 2) decoder.Next<RuntimeReply>();
  if (kind == 3) decoder.Next<TapEvent>();
}

void ParseMetadata(std::string_view bytes) {
  ForEachEdge(StepTrace::Parse(bytes, StepTrace::Keep::kDetails),
              [](size_t /*from*/, size_t /*to*/, const TensorName& /*name*/) {});
}

void ParseGraph(std::string_view bytes) {
  tf::GraphDef graph;
  if (!graph.ParseFromString(std::string(bytes))) throw Error("no graph");
  const OpTable ops;
  SessionModel model(ops);
  model.AddGraph(std::move(graph));
  const Signature signature{{"x"}, {"y:0"}};
  model.EffectsOf(signature);
  Flatten(model.graph(), ops, signature, CompiledCalls::kWhole);
}

// What `explain` does with a file that it has read.
void UseConverted(const ConvertedFile& file) {
  const ModelGraph& graph = file.graph();
  Cut cut;
  for (int value = 0; value < std::ssize(graph.values); ++value) {
    Use(Dequantized(file.ConstantAt(value), graph.values[value].quantization));
    if (graph.values[value].producer != -1) cut.outputs.push_back(value);
    if (value % 2 == 0) cut.fed[value] = Tensor::FromValues<float>(DType::kFloat32, {1}, {1});
  }
  const Descriptor part(memfd_create("part", MFD_CLOEXEC));
  if (file.data_files().empty()) file.Write(cut, "/proc/self/fd/" + std::to_string(part.get()));
}

void ParseOnnxModel(std::string_view bytes) {
  UseConverted(*ParseOnnx(std::string(bytes), "/nowhere"));
}
void ParseLiteRtModel(std::string_view bytes) {
  UseConverted(*ParseLiteRt(std::string(bytes), ""));
}

}  // namespace

const std::vector<Target>& Targets() {
  static const std::vector<Target> kAll = {
      {"recording", ReadCalls<RecordingReader>, SampleRecordings},
      {"records", ParseRecords, SampleRecords},
      {"index", ParseIndex, SampleIndexes},
      {"stock_log", ReadCalls<StockLogReader>, SampleStockLogs},
      {"stock_records", ParseStockRecords, SampleStockRecords},
      {"npy", ParseArray, SampleArrays},
      {"dump", ParseDump, SampleDumpRecords},
      {"chunks", ParseEvents, SampleEvents},
      {"messages", ParseMessage, SampleMessages},
      {"metadata", ParseMetadata, SampleMetadata},
      {"graph", ParseGraph, SampleGraphs},
      {"onnx", ParseOnnxModel, SampleOnnxModels},
      {"litert", ParseLiteRtModel, SampleLiteRtModels}};
  return kAll;
}

}  // namespace tfreplay::fuzz
