// The reading half of record_codec.h.
#include "core/dtype.h"
#include "core/limits.h"
#include "format/record_codec.h"
#include "format/stored_devices.h"
#include "proto/records.pb.h"

namespace tfreplay {
namespace {

template <typename T>
using List = google::protobuf::RepeatedPtrField<T>;

std::vector<std::string> Take(List<std::string>& texts) {
  return {std::make_move_iterator(texts.begin()), std::make_move_iterator(texts.end())};
}

// Only TensorFlow can decode a variant's bytes. They are kept for the outputs of an outside value
// and the inputs of a dataset's function, which go back to TensorFlow. Every other variant is
// opaque.
enum class Variants { kOpaque, kEncoded };

std::vector<Tensor> Take(List<stored::Tensor>& stored, BlobReader& blobs,
                         Variants variants = Variants::kOpaque) {
  std::vector<Tensor> tensors;
  for (stored::Tensor& tensor : stored) {
    const auto dtype = static_cast<DType>(tensor.dtype());
    Shape shape(tensor.shape().begin(), tensor.shape().end());
    auto bytes = tensor.has_value() && (dtype != DType::kVariant || variants == Variants::kEncoded)
                     ? blobs.Load(*tensor.mutable_value(), BlobReader::Use::kTensor)
                     : std::nullopt;
    tensors.push_back(bytes ? Tensor(dtype, std::move(shape), std::move(*bytes))
                            : Tensor::Opaque(dtype, std::move(shape)));
  }
  return tensors;
}

std::string Take(stored::Blob& blob, BlobReader& blobs) {
  return std::string(blobs.Load(blob, BlobReader::Use::kOther).value_or(Bytes{}).view);
}

std::vector<HandleId> Handles(const google::protobuf::RepeatedField<uint64_t>& numbers) {
  std::vector<HandleId> handles;
  for (const uint64_t number : numbers) handles.push_back(HandleId{number});
  return handles;
}

ValueTaken Decode(stored::ValueTaken& from, BlobReader& blobs) {
  return {ProcessId{from.process()},
          CallId{from.call()},
          {static_cast<OutsideKind>(from.kind()),
           from.node(),
           from.op(),
           from.token(),
           from.direct(),
           from.iteration(),
           {static_cast<Code>(from.code()), from.message()},
           Take(*from.mutable_inputs(), blobs),
           Take(*from.mutable_outputs(), blobs, Variants::kEncoded),
           from.draws(),
           from.is_optional(),
           from.frame()}};
}

DatasetInvocation Decode(stored::DatasetInvocation& from, BlobReader& blobs) {
  DatasetInvocation event{ProcessId{from.process()},
                          from.function(),
                          from.name(),
                          from.callee(),
                          Take(*from.mutable_graph(), blobs),
                          Take(*from.mutable_arguments(), blobs, Variants::kEncoded),
                          Take(*from.mutable_captured(), blobs, Variants::kEncoded),
                          {static_cast<Code>(from.code()), from.message()},
                          Take(*from.mutable_results(), blobs)};
  for (auto& value : *from.mutable_values()) event.values.push_back(Decode(value, blobs).value);
  return event;
}

Snapshot Decode(stored::Snapshot& from, BlobReader& blobs) {
  Snapshot event{ProcessId{from.process()}, CallId{from.session()},
                 static_cast<Snapshot::Use>(from.use()), from.raced()};
  for (auto& entry : *from.mutable_entries()) {
    event.entries.push_back(
        {entry.name(), HandleId{entry.handle()}, Take(*entry.mutable_values(), blobs)});
  }
  return event;
}

FileSeen Decode(stored::FileSeen& from) {
  return {from.id(),
          from.path(),
          static_cast<FileSeen::Kind>(from.kind()),
          from.size(),
          from.written_by_calls(),
          Take(*from.mutable_names()),
          from.written_as()};
}

FileContent Decode(stored::FileContent& from, BlobReader& blobs) {
  return {from.file(),
          blobs.Load(*from.mutable_bytes(), BlobReader::Use::kOther).value_or(Bytes{})};
}

ProcessBegin Decode(stored::ProcessBegin& from) {
  ProcessBegin event{ProcessId{from.process()},
                     from.pid(),
                     from.executable(),
                     from.working_directory(),
                     from.tensorflow_version(),
                     {},
                     {from.cpu_model(), Take(*from.mutable_cpu_features()), from.cores()},
                     {from.captures_values(), from.captures_draws(), from.captures_files(),
                      from.captures_dataset_functions()},
                     from.tensorflow_library()};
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
  if (from.has_places()) request.places = Take(*from.mutable_places(), blobs);
  if (from.has_run_options()) request.run_options = from.run_options();
  if (from.output_count() < 0 || from.output_count() > kMostEagerOutputs)
    throw Error("a call has an impossible number of outputs");
  if (from.kept_outputs() < 0 || from.kept_outputs() > from.output_count())
    throw Error("a call keeps an impossible number of outputs");
  request.output_count = from.output_count();
  request.kept_outputs = from.kept_outputs();
  request.first_output = HandleId{from.first_output()};
  request.feed_handles = Handles(from.feed_handles());
  for (const auto& entry : from.switches()) request.switches[entry.name()] = entry.on();
  return {CallId{from.id()}, ProcessId{from.process()}, from.thread(), from.time_ns(),
          std::move(request)};
}

CallEnd Decode(stored::CallEnd& from, BlobReader& blobs) {
  Response response{.status = {static_cast<Code>(from.code()), from.message()},
                    .known = static_cast<Known>(from.known()),
                    .outputs = Take(*from.mutable_outputs(), blobs)};
  if (from.has_run_metadata()) response.run_metadata = Take(*from.mutable_run_metadata(), blobs);
  response.devices = LoadDevices(from.devices());
  response.rival_errors.assign(from.rival_errors().begin(), from.rival_errors().end());
  response.kernel_order = from.kernel_order();
  return {CallId{from.id()}, from.time_ns(), std::move(response), from.resident_bytes()};
}

}  // namespace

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
      return ProcessEnd{
          ProcessId{record.process_end().process()}, record.process_end().stateless_ops(),
          record.process_end().dataset_invocations(), record.process_end().unsampled_calls(),
          record.process_end().dropped_calls()};
    case stored::Record::kValueTaken:
      return Decode(*record.mutable_value_taken(), blobs);
    case stored::Record::kDatasetInvocation:
      return Decode(*record.mutable_dataset_invocation(), blobs);
    case stored::Record::kSnapshot:
      return Decode(*record.mutable_snapshot(), blobs);
    case stored::Record::kFileSeen:
      return Decode(*record.mutable_file_seen());
    case stored::Record::kFileContent:
      return Decode(*record.mutable_file_content(), blobs);
    case stored::Record::kHandlesReleased:
      return HandlesReleased{ProcessId{record.handles_released().process()},
                             CallId{record.handles_released().session()},
                             Handles(record.handles_released().handles())};
    case stored::Record::kCallsLeftOut:
      return CallsLeftOut{ProcessId{record.calls_left_out().process()},
                          CallId{record.calls_left_out().session()},
                          record.calls_left_out().wrote_variables()};
    case stored::Record::kLibraryLoaded:
      return LibraryLoaded{ProcessId{record.library_loaded().process()},
                           record.library_loaded().path(),
                           Take(*record.mutable_library_loaded()->mutable_ops())};
    case stored::Record::kPackageLoaded:
      return PackageLoaded{ProcessId{record.package_loaded().process()},
                           record.package_loaded().name(), record.package_loaded().version()};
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
