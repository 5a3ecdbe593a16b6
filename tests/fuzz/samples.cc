#include "samples.h"

#include "../unit/support.h"
#include "core/kernel_order.h"
#include "core/source_places.h"
#include "core/varint.h"
#include "format/recording_writer.h"
#include "format/stock_log_writer.h"
#include "format/tfrecord.h"
#include "interchange/converted_file.h"
#include "interchange/flatbuffer.h"
#include "interchange/litert_schema.h"
#include "ipc/hook_messages.h"
#include "ipc/tap_messages.h"
#include "ipc/worker_messages.h"
#include "proto/dump.pb.h"
#include "proto/graph.pb.h"
#include "proto/onnx.pb.h"
#include "proto/run_metadata.pb.h"
#include "tensor/npy.h"
#include "tfdbg/events.h"

namespace tfreplay::fuzz {
namespace {

constexpr ProcessId kProcess{1};

void AppendDelimited(std::string& all, std::string_view part) {
  AppendVarint(all, part.size());
  all += part;
}

Request RunOf(const Tensor& feed) {
  return {.kind = CallKind::kRun,
          .session = CallId{1},
          .feed_names = {"x"},
          .fetch_names = {"y:0"},
          .feeds = {feed}};
}

std::vector<Event> Events(const Tensor& feed) {
  std::vector<Event> events = {ProcessBegin{.process = kProcess, .environment = {{"a", "b"}}}};
  const std::vector<Request> requests = {
      {.kind = CallKind::kNewSession},
      {.kind = CallKind::kCreate, .session = CallId{1}, .graph = SampleGraphs().front()},
      RunOf(feed),
      RunOf(Tensor::FromString("text"))};
  for (int64_t number = 1; const Request& request : requests) {
    const auto id = static_cast<CallId>(number);
    events.emplace_back(CallBegin{id, kProcess, 1, number * 2000, request});
    events.emplace_back(CallEnd{id, number++ * 2000 + 1000, {.outputs = request.feeds}});
  }
  return events;
}

std::vector<Event> EagerEvents(const Tensor& feed) {
  const CallId context{6};
  PlaceList places;
  places.Add("y", "app.py", 3);
  const std::string graph = SampleGraphs().front();
  const KernelOrder order{{"v"}, {{"read"}, {"write", 2, 1, {0}}}, {"other"}};
  return {
      CallBegin{
          context, kProcess, 1, 0, {.kind = CallKind::kNewContext, .switches = {{"a", true}}}},
      CallEnd{context, 1, {.devices = {{"/device:GPU:0", "GPU"}}}},
      CallBegin{CallId{7},
                kProcess,
                1,
                2,
                {.kind = CallKind::kEagerOps,
                 .session = context,
                 .graph = graph,
                 .feed_names = {"x"},
                 .fetch_names = {"y:0"},
                 .feeds = {feed},
                 .feed_handles = {HandleId::kNone},
                 .places = places.bytes()}},
      ValueTaken{
          kProcess, CallId{7}, {.node = "n", .inputs = {feed}, .draws = "draws", .frame = 1}},
      CallEnd{CallId{7},
              3,
              {.outputs = {feed}, .rival_errors = {"other"}, .kernel_order = order.Encode()}},
      CallsLeftOut{kProcess, context, true},
      LibraryLoaded{kProcess, "/ops.so"},
      PackageLoaded{kProcess, "keras", "3"},
      ProcessEnd{
          .process = kProcess, .dataset_invocations = 1, .unsampled_calls = 2, .dropped_calls = 3}};
}

std::vector<Event> EventsOfEveryKind(const Tensor& feed) {
  std::vector<Event> events = Events(feed);
  events.insert(
      events.end(),
      {CallBegin{CallId{5},
                 kProcess,
                 1,
                 0,
                 {.kind = CallKind::kExecute,
                  .session = CallId{1},
                  .targets = {"Op"},
                  .feeds = {Tensor::Opaque(DType::kResource, {})},
                  .feed_handles = {HandleId{1}},
                  .output_count = 1}},
       ValueTaken{kProcess, CallId{5}, {.node = "n", .outputs = {feed}}},
       DatasetInvocation{.process = kProcess, .name = "f", .arguments = {feed}, .values = {{}}},
       Snapshot{kProcess, CallId{1}, Snapshot::Use::kCompare, false, {{"v", HandleId{1}, {feed}}}},
       HandlesReleased{kProcess, CallId{1}, {HandleId{1}}}, FileContent{1, {"content"}},
       FileSeen{1, "/a", FileSeen::Kind::kBundled, 7}, Gap{kProcess, "lost"}});
  std::ranges::move(EagerEvents(feed), std::back_inserter(events));
  events.emplace_back(ProgramEnd{});
  return events;
}

struct InlineBlobs : BlobWriter {
  void Store(std::string_view bytes, uint8_t /*width*/, stored::Blob& blob) override {
    blob.set_content(std::string(bytes));
  }
};

template <typename Variant>
std::string Message(char kind, const Variant& message) {
  struct : ipc::Sink {
    void Put(std::string_view more) override { bytes += more; }
    std::string bytes;
  } sink;
  ipc::Encoder::Encode(message, sink);
  return kind + sink.bytes;
}

}  // namespace

std::string FileOfRecords(std::string_view magic, std::string_view records) {
  const auto size = static_cast<uint32_t>(records.size());
  const BlockHeader header{
      .stored_size = size, .size = size, .checksum = ContentHash::Of(records).low};
  return FileHeader(magic) + header.Encode(kFileHeaderSize) + std::string(records);
}

std::vector<std::string> SampleRecordings() {
  std::string file;
  RecordingWriter writer(std::make_unique<MemoryOutput>(file));
  for (const Event& event : EventsOfEveryKind(Floats(std::vector<float>(2000, 3))))
    writer.Write(event);
  writer.AddIndex(0);
  return {file};
}

std::vector<std::string> SampleRecords() {
  InlineBlobs blobs;
  std::string records;
  for (const Event& event : EventsOfEveryKind(Floats({1, 2})))
    AppendDelimited(records, EncodeRecord(event, blobs));
  return {records};
}

std::vector<std::string> SampleIndexes() {
  InlineBlobs blobs;
  Summariser summariser;
  for (const Event& event : EventsOfEveryKind(Floats({1, 2}))) summariser.Add(event);
  return {EncodeIndex({{{100, {1, 2}}, {200, {3, 5}}}, summariser.Finish()}, blobs)};
}

std::vector<std::string> SampleStockLogs() {
  std::string file;
  StockLogWriter writer(std::make_unique<MemoryOutput>(file));
  for (const Event& event : Events(Floats({1, 2}))) writer.Write(event);
  writer.Flush();
  return {file};
}

std::vector<std::string> SampleStockRecords() {
  const MemoryInput file(SampleStockLogs().front());
  std::string records;
  for (uint64_t offset = 0; offset < file.size();) {
    const auto record = std::get<std::string>(ReadTfRecord(file, offset));
    AppendDelimited(records, record);
    offset += record.size() + kTfRecordOverhead;
  }
  return {records};
}

std::vector<std::string> SampleArrays() {
  std::string turned = FormatNpy(Tensor::FromValues<int32_t>(DType::kInt32, {2, 2}, {1, 2, 3, 4}));
  turned.replace(turned.find("False"), 5, "True ").replace(turned.find("<i4"), 3, ">U1");
  return {FormatNpy(Floats({1, 2})), FormatNpy(Tensor::FromString("text")), turned};
}

std::vector<std::string> SampleDumpRecords() {
  std::string records;
  for (const char* text :
       {R"(run: 1 begin { core_metadata: '{"global_step": 1, "input_names": ["x"]}' })",
        R"(run: 1 graph { device: "cpu" graph { content: "\n\003\n\001y" } })",
        R"(run: 1 tensor { node: "y" tensor { dtype: 1 shape: 1 value { content: "abcd" } } })",
        "end_of_file: true"})
    AppendDelimited(records, Serialised<stored::DumpRecord>(text));
  return {records};
}

std::vector<std::string> SampleEvents() {
  std::vector<std::string> streams;
  const std::string word(200, 'a');
  for (const Tensor& value :
       {Floats(std::vector<float>(200, 1)), Tensor::FromStrings({3}, {{word, word, word}})}) {
    std::string& stream = streams.emplace_back();
    const auto add = [&](const tf::Event& event) {
      AppendDelimited(stream, event.SerializeAsString());
    };
    add(CoreMetadataEvent(CoreMetadataJson({})));
    ForEachGraphChunk("cpu", SampleGraphs().front(), 600, add);
    ForEachChunk({.key = {"y"}, .value = value, .time_us = 1}, 600, add);
  }
  return streams;
}

std::vector<std::string> SampleMessages() {
  const Tensor feed = Floats({1, 2});
  return {Message(0, ipc::HookMessage(ipc::Began{.request = RunOf(feed)})),
          Message(0, ipc::HookMessage(ipc::Hello{.environment = {{"a", "b"}}})),
          Message(1, RuntimeCommand(RuntimeCall{.request = RunOf(Tensor::FromString("a")),
                                                .supply = Supply{{{.outputs = {feed}}}}})),
          Message(2, RuntimeReply{.response = {.outputs = {feed}}}),
          Message(3, TapEvent(TapTensor{.value = feed}))};
}

std::vector<std::string> SampleMetadata() {
  return {Serialised<tf::RunMetadata>(R"pb(step_stats {
                                             dev_stats {
                                               device: "/cpu:0"
                                               node_stats {
                                                 node_name: "x"
                                                 all_start_micros: 1
                                                 all_end_rel_micros: 2
                                                 timeline_label: "x = Const()"
                                               }
                                               node_stats {
                                                 node_name: "y"
                                                 all_start_micros: 4
                                                 all_end_rel_micros: 2
                                                 timeline_label: "y = Neg(x)"
                                               }
                                             }
                                           })pb")};
}

std::vector<std::string> SampleOnnxModels() {
  return {TrialOnnxModel(), Serialised<onnx::Model>(R"pb(
            ir_version: 3
            operator_sets { version: 13 }
            graph {
              inputs {
                name: "x"
                type {
                  tensor {
                    element: 1
                    shape { dims { size: 2 } }
                  }
                }
              }
              initializers { name: "scale" type: 1 floats: 0.5 }
              initializers { name: "w" type: 3 dims: 2 raw: "ab" }
              nodes {
                op: "Constant"
                outputs: "zero"
                attributes {
                  name: "value"
                  array { type: 3 small_numbers: 1 }
                }
              }
              nodes {
                op: "DequantizeLinear"
                inputs: [ "w", "scale", "zero" ]
                outputs: "real"
              }
              nodes {
                op: "If"
                inputs: "x"
                outputs: "y"
                attributes { graph { nodes { op: "Neg" inputs: "real" outputs: "inner" } } }
              }
              outputs { name: "y" }
            }
          )pb")};
}

std::vector<std::string> SampleLiteRtModels() {
  using Out = FlatPrefix;
  constexpr int kInt8 = 9, kOne = 0x3f800000, kReadVariable = 143, kVariableHandle = 142;
  Out out;
  const FlatPlace scales = out.AddTable({Out::Place(lite::kScales, out.AddIntegers({kOne, kOne}))});
  const FlatPlace tensor = out.AddTable(
      {Out::Place(lite::kShape, out.AddIntegers({2})), Out::Number(lite::kType, kInt8),
       Out::Place(lite::kName, out.AddText("t")), Out::Place(lite::kQuantization, scales)});
  const auto op = [&](int code, const std::vector<int32_t>& inputs, int32_t output) {
    return out.AddTable({Out::Number(lite::kCode, code),
                         Out::Place(lite::kInputs, out.AddIntegers(inputs)),
                         Out::Place(lite::kOutputs, out.AddIntegers({output}))});
  };
  const FlatPlace graph = out.AddTable(
      {Out::Place(lite::kTensors, out.AddTables(std::vector(4, tensor))),
       Out::Place(lite::kOperators,
                  out.AddTables({op(1, {}, 1), op(2, {1}, 2), op(0, {0, 2, -1}, 3)}))});
  const auto ports = [&](int value) {
    return out.AddTables({out.AddTable(
        {Out::Place(lite::kPortKey, out.AddText("p")), Out::Number(lite::kPortTensor, value)})});
  };
  const FlatPlace signature = out.AddTable({Out::Place(lite::kSignatureInputs, ports(0)),
                                            Out::Place(lite::kSignatureOutputs, ports(3)),
                                            Out::Place(lite::kKey, out.AddText("s"))});
  const auto code = [&](int number) {
    return out.AddTable({Out::Number(lite::kLongCode, number)});
  };
  const FlatPlace model = out.AddTable(
      {Out::Place(lite::kCodes,
                  out.AddTables({code(0), code(kVariableHandle), code(kReadVariable)})),
       Out::Place(lite::kSubgraphs, out.AddTables({graph})),
       Out::Place(lite::kBuffers,
                  out.AddTables({out.AddTable({Out::Place(lite::kData, out.AddText("ab"))})})),
       Out::Place(lite::kSignatures, out.AddTables({signature}))});
  return {TrialLiteRtModel(), out.Finish(model, lite::kIdentifier)};
}

std::vector<std::string> SampleGraphs() {
  return {Serialised<tf::GraphDef>(R"pb(
    node { name: "x" op: "Placeholder" }
    node {
      name: "v"
      op: "VarHandleOp"
      attr {
        key: "dtype"
        value { type: DT_FLOAT }
      }
    }
    node { name: "m" op: "Merge" input: "x" input: "n" }
    node { name: "c" op: "LoopCond" input: "m" }
    node { name: "s" op: "Switch" input: "m" input: "c" }
    node { name: "n" op: "NextIteration" input: "s:1" }
    node { name: "e" op: "Exit" input: "s" }
    node {
      name: "y"
      op: "While"
      input: "e"
      input: "^v"
      attr {
        key: "body"
        value { func { name: "f" } }
      }
      attr {
        key: "cond"
        value { func { name: "f" } }
      }
    }
    library {
      function {
        signature {
          name: "f"
          input_arg { name: "a" type: DT_FLOAT }
          output_arg { name: "b" type: DT_FLOAT }
        }
        node_def { name: "i" op: "Identity" input: "a" }
        ret { key: "b" value: "i:output:0" }
      }
    })pb")};
}

}  // namespace tfreplay::fuzz
