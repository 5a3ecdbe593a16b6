#include "recording/record_codec.h"

#include "core/dtype.h"
#include "proto/records.pb.h"

namespace tfreplay {
namespace {

template <typename T>
using List = google::protobuf::RepeatedPtrField<T>;

class Encoder {
 public:
  Encoder(stored::Record& record, BlobWriter& blobs) : record_(record), blobs_(blobs) {}

  void operator()(const ProcessBegin& event) const {
    stored::ProcessBegin& to = *record_.mutable_process_begin();
    to.set_process(static_cast<uint32_t>(event.process));
    to.set_pid(event.pid);
    to.set_executable(event.executable);
    to.set_working_directory(event.working_directory);
    to.set_tensorflow_version(event.tensorflow_version);
    for (const auto& [name, value] : event.environment) {
      stored::Variable* variable = to.add_environment();
      variable->set_name(name);
      variable->set_value(value);
    }
    to.set_cpu_model(event.machine.cpu_model);
    Put(event.machine.cpu_features, *to.mutable_cpu_features());
    to.set_cores(event.machine.cores);
  }

  void operator()(const CallBegin& event) const {
    const Request& request = event.request;
    stored::CallBegin& to = *record_.mutable_call_begin();
    to.set_id(Number(event.id));
    to.set_process(static_cast<uint32_t>(event.process));
    to.set_thread(event.thread);
    to.set_time_ns(event.time_ns);
    to.set_kind(static_cast<int32_t>(request.kind));
    to.set_session(Number(request.session));
    Put(request.feed_names, *to.mutable_feed_names());
    Put(request.feeds, *to.mutable_feeds());
    Put(request.fetch_names, *to.mutable_fetch_names());
    Put(request.targets, *to.mutable_targets());
    if (request.handle != CallId::kNone) to.set_handle(Number(request.handle));
    if (request.run_options) to.set_run_options(*request.run_options);
    if (request.wants_metadata) to.set_wants_metadata(true);
    if (!request.graph.empty()) blobs_.Store(request.graph, 1, *to.mutable_graph());
    if (!request.callable_options.empty()) to.set_callable_options(request.callable_options);
    if (!request.target.empty()) to.set_target(request.target);
    if (!request.config.empty()) to.set_config(request.config);
  }

  void operator()(const CallEnd& event) const {
    const Response& response = event.response;
    stored::CallEnd& to = *record_.mutable_call_end();
    to.set_id(Number(event.id));
    to.set_time_ns(event.time_ns);
    if (!response.status.ok()) {
      to.set_code(static_cast<int32_t>(response.status.code));
      to.set_message(response.status.message);
    }
    if (response.known != Known::kEverything) to.set_known(static_cast<int32_t>(response.known));
    Put(response.outputs, *to.mutable_outputs());
    if (!response.run_metadata.empty())
      blobs_.Store(response.run_metadata, 1, *to.mutable_run_metadata());
    for (const Device& device : response.devices) {
      stored::Device* added = to.add_devices();
      added->set_name(device.name);
      added->set_type(device.type);
      added->set_memory_bytes(device.memory_bytes);
    }
  }

  void operator()(const ProcessEnd& event) const {
    record_.mutable_process_end()->set_process(static_cast<uint32_t>(event.process));
  }
  void operator()(const DirectoryChanged& event) const {
    record_.mutable_directory_changed()->set_process(static_cast<uint32_t>(event.process));
    record_.mutable_directory_changed()->set_working_directory(event.working_directory);
  }
  void operator()(const OpDefinitions& event) const {
    record_.mutable_op_definitions()->set_process(static_cast<uint32_t>(event.process));
    record_.mutable_op_definitions()->set_op_list(event.op_list);
  }
  void operator()(const SessionDeleted& event) const {
    record_.mutable_session_deleted()->set_process(static_cast<uint32_t>(event.process));
    record_.mutable_session_deleted()->set_session(Number(event.session));
  }
  void operator()(const Gap& event) const {
    record_.mutable_gap()->set_process(static_cast<uint32_t>(event.process));
    record_.mutable_gap()->set_reason(event.reason);
  }
  void operator()(const ProgramEnd& event) const {
    record_.mutable_program_end()->set_exit_code(event.exit_code);
    record_.mutable_program_end()->set_signal(event.signal);
  }
  void operator()(const Damage& /*event*/) const {
    (*this)(Gap{.reason = "it was converted from a file that was damaged or unfinished"});
  }

 private:
  static void Put(const std::vector<std::string>& texts, List<std::string>& to) {
    for (const std::string& text : texts) *to.Add() = text;
  }

  void Put(const std::vector<Tensor>& tensors, List<stored::Tensor>& to) const {
    for (const Tensor& tensor : tensors) {
      stored::Tensor& added = *to.Add();
      added.set_dtype(static_cast<int32_t>(tensor.dtype()));
      for (const int64_t size : tensor.shape()) added.add_shape(size);
      // The high bytes of ids and counts are mostly zero, and compress far better together.
      const size_t width =
          IsFloating(tensor.dtype()) ? 1 : std::max<size_t>(DTypeSize(tensor.dtype()), 1);
      if (tensor.has_value())
        blobs_.Store(tensor.bytes(), static_cast<uint8_t>(width), *added.mutable_value());
    }
  }

  stored::Record& record_;
  BlobWriter& blobs_;
};

std::vector<std::string> Take(List<std::string>& texts) {
  return {std::make_move_iterator(texts.begin()), std::make_move_iterator(texts.end())};
}

std::vector<Tensor> Take(List<stored::Tensor>& stored, BlobReader& blobs) {
  std::vector<Tensor> tensors;
  for (stored::Tensor& tensor : stored) {
    const auto dtype = static_cast<DType>(tensor.dtype());
    Shape shape(tensor.shape().begin(), tensor.shape().end());
    auto bytes = tensor.has_value() ? blobs.Load(*tensor.mutable_value(), BlobReader::Use::kTensor)
                                    : std::nullopt;
    tensors.push_back(bytes ? Tensor(dtype, std::move(shape), std::move(*bytes))
                            : Tensor::Opaque(dtype, std::move(shape)));
  }
  return tensors;
}

std::string Take(stored::Blob& blob, BlobReader& blobs) {
  return std::string(blobs.Load(blob, BlobReader::Use::kOther).value_or(Bytes{}).view);
}

ProcessBegin Decode(stored::ProcessBegin& from) {
  ProcessBegin event{ProcessId{from.process()},
                     from.pid(),
                     from.executable(),
                     from.working_directory(),
                     from.tensorflow_version(),
                     {},
                     {from.cpu_model(), Take(*from.mutable_cpu_features()), from.cores()}};
  for (const auto& variable : from.environment())
    event.environment[variable.name()] = variable.value();
  return event;
}

CallBegin Decode(stored::CallBegin& from, BlobReader& blobs) {
  Request request{.kind = static_cast<CallKind>(from.kind()),
                  .session = CallId{from.session()},
                  .handle = CallId{from.handle()},
                  .target = from.target(),
                  .config = from.config(),
                  .callable_options = from.callable_options(),
                  .feed_names = Take(*from.mutable_feed_names()),
                  .fetch_names = Take(*from.mutable_fetch_names()),
                  .targets = Take(*from.mutable_targets()),
                  .feeds = Take(*from.mutable_feeds(), blobs),
                  .wants_metadata = from.wants_metadata()};
  if (from.has_graph()) request.graph = Take(*from.mutable_graph(), blobs);
  if (from.has_run_options()) request.run_options = from.run_options();
  return {CallId{from.id()}, ProcessId{from.process()}, from.thread(), from.time_ns(),
          std::move(request)};
}

CallEnd Decode(stored::CallEnd& from, BlobReader& blobs) {
  Response response{.status = {static_cast<Code>(from.code()), from.message()},
                    .known = static_cast<Known>(from.known()),
                    .outputs = Take(*from.mutable_outputs(), blobs)};
  if (from.has_run_metadata()) response.run_metadata = Take(*from.mutable_run_metadata(), blobs);
  for (const auto& device : from.devices())
    response.devices.push_back({device.name(), device.type(), device.memory_bytes()});
  return {CallId{from.id()}, from.time_ns(), std::move(response)};
}

}  // namespace

std::string EncodeRecord(const Event& event, BlobWriter& blobs) {
  stored::Record record;
  std::visit(Encoder(record, blobs), event);
  return record.SerializeAsString();
}

std::optional<Event> DecodeRecord(std::string_view bytes, BlobReader& blobs) {
  stored::Record record;
  if (!record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw Error("a record does not parse");
  switch (record.kind_case()) {
    case stored::Record::kProcessBegin:
      return Decode(*record.mutable_process_begin());
    case stored::Record::kCallBegin:
      return Decode(*record.mutable_call_begin(), blobs);
    case stored::Record::kCallEnd:
      return Decode(*record.mutable_call_end(), blobs);
    case stored::Record::kProcessEnd:
      return ProcessEnd{ProcessId{record.process_end().process()}};
    case stored::Record::kDirectoryChanged:
      return DirectoryChanged{ProcessId{record.directory_changed().process()},
                              record.directory_changed().working_directory()};
    case stored::Record::kOpDefinitions:
      return OpDefinitions{ProcessId{record.op_definitions().process()},
                           record.op_definitions().op_list()};
    case stored::Record::kSessionDeleted:
      return SessionDeleted{ProcessId{record.session_deleted().process()},
                            CallId{record.session_deleted().session()}};
    case stored::Record::kGap:
      return Gap{ProcessId{record.gap().process()}, record.gap().reason()};
    case stored::Record::kProgramEnd:
      return ProgramEnd{record.program_end().exit_code(), record.program_end().signal()};
    case stored::Record::KIND_NOT_SET:
      break;
  }
  return std::nullopt;
}

}  // namespace tfreplay
