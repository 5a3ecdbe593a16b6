// The writing half of record_codec.h.
#include <array>

#include "core/dtype.h"
#include "format/record_codec.h"
#include "format/stored_devices.h"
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
    to.set_tensorflow_library(event.tensorflow_library);
    to.set_captures_values(event.captures.values);
    to.set_captures_draws(event.captures.draws);
    to.set_captures_files(event.captures.files);
    to.set_captures_dataset_functions(event.captures.dataset_functions);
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
    if (!request.places.empty()) blobs_.Store(request.places, 1, *to.mutable_places());
    if (!request.callable_options.empty()) to.set_callable_options(request.callable_options);
    if (!request.target.empty()) to.set_target(request.target);
    if (!request.config.empty()) to.set_config(request.config);
    for (const HandleId handle : request.feed_handles)
      to.add_feed_handles(static_cast<uint64_t>(handle));
    if (request.output_count > 0) {
      to.set_output_count(request.output_count);
      to.set_first_output(static_cast<uint64_t>(request.first_output));
    }
    if (request.kept_outputs > 0) to.set_kept_outputs(request.kept_outputs);
    for (const auto& [name, on] : request.switches) {
      stored::Switch* added = to.add_switches();
      added->set_name(name);
      added->set_on(on);
    }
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
    StoreDevices(response.devices, *to.mutable_devices());
    to.mutable_rival_errors()->Assign(response.rival_errors.begin(), response.rival_errors.end());
    if (!response.kernel_order.empty()) to.set_kernel_order(response.kernel_order);
    if (event.resident_bytes > 0) to.set_resident_bytes(event.resident_bytes);
  }

  void operator()(const ProcessEnd& event) const {
    record_.mutable_process_end()->set_process(static_cast<uint32_t>(event.process));
    record_.mutable_process_end()->set_stateless_ops(event.stateless_ops);
    record_.mutable_process_end()->set_dataset_invocations(event.dataset_invocations);
    if (event.unsampled_calls + event.dropped_calls == 0) return;
    record_.mutable_process_end()->set_unsampled_calls(event.unsampled_calls);
    record_.mutable_process_end()->set_dropped_calls(event.dropped_calls);
  }

  void operator()(const ValueTaken& event) const {
    stored::ValueTaken& to = *record_.mutable_value_taken();
    to.set_process(static_cast<uint32_t>(event.process));
    to.set_call(Number(event.call));
    Put(event.value, to);
  }

  void operator()(const DatasetInvocation& event) const {
    stored::DatasetInvocation& to = *record_.mutable_dataset_invocation();
    to.set_process(static_cast<uint32_t>(event.process));
    to.set_function(event.function);
    to.set_name(event.name);
    to.set_callee(event.callee);
    blobs_.Store(event.graph, 1, *to.mutable_graph());
    Put(event.arguments, *to.mutable_arguments());
    Put(event.captured, *to.mutable_captured());
    to.set_code(static_cast<int32_t>(event.status.code));
    to.set_message(event.status.message);
    Put(event.results, *to.mutable_results());
    for (const OutsideValue& value : event.values) Put(value, *to.add_values());
  }

  void operator()(const HandlesReleased& event) const {
    stored::HandlesReleased& to = *record_.mutable_handles_released();
    to.set_process(static_cast<uint32_t>(event.process));
    to.set_session(Number(event.session));
    for (const HandleId handle : event.handles) to.add_handles(static_cast<uint64_t>(handle));
  }

  void operator()(const Snapshot& event) const {
    stored::Snapshot& to = *record_.mutable_snapshot();
    to.set_process(static_cast<uint32_t>(event.process));
    to.set_session(Number(event.session));
    to.set_use(static_cast<int32_t>(event.use));
    to.set_raced(event.raced);
    for (const Snapshot::Entry& entry : event.entries) {
      stored::Snapshot::Entry* added = to.add_entries();
      added->set_name(entry.name);
      added->set_handle(static_cast<uint64_t>(entry.handle));
      Put(entry.values, *added->mutable_values());
    }
  }

  void operator()(const CallsLeftOut& event) const {
    stored::CallsLeftOut& to = *record_.mutable_calls_left_out();
    to.set_process(static_cast<uint32_t>(event.process));
    to.set_session(Number(event.session));
    to.set_wrote_variables(event.wrote_variables);
  }

  void operator()(const FileSeen& event) const {
    stored::FileSeen& to = *record_.mutable_file_seen();
    to.set_id(event.id);
    to.set_path(event.path);
    to.set_kind(static_cast<int32_t>(event.kind));
    to.set_size(event.size);
    to.set_written_by_calls(event.written_by_calls);
    Put(event.names, *to.mutable_names());
    if (!event.written_as.empty()) to.set_written_as(event.written_as);
  }

  void operator()(const FileContent& event) const {
    record_.mutable_file_content()->set_file(event.file);
    blobs_.Store(event.bytes.view, 1, *record_.mutable_file_content()->mutable_bytes());
  }

  void operator()(const LibraryLoaded& event) const {
    record_.mutable_library_loaded()->set_process(static_cast<uint32_t>(event.process));
    record_.mutable_library_loaded()->set_path(event.path);
    Put(event.ops, *record_.mutable_library_loaded()->mutable_ops());
  }
  void operator()(const PackageLoaded& event) const {
    record_.mutable_package_loaded()->set_process(static_cast<uint32_t>(event.process));
    record_.mutable_package_loaded()->set_name(event.name);
    record_.mutable_package_loaded()->set_version(event.version);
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

  void Put(const OutsideValue& value, stored::ValueTaken& to) const {
    to.set_kind(static_cast<int32_t>(value.kind));
    to.set_node(value.node);
    to.set_op(value.op);
    to.set_token(value.token);
    to.set_direct(value.direct);
    to.set_iteration(value.iteration);
    to.set_code(static_cast<int32_t>(value.status.code));
    to.set_message(value.status.message);
    Put(value.inputs, *to.mutable_inputs());
    Put(value.outputs, *to.mutable_outputs());
    to.set_draws(value.draws);
    if (value.is_optional) to.set_is_optional(true);
    if (value.frame != 0) to.set_frame(value.frame);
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

}  // namespace

std::string EncodeRecord(const Event& event, BlobWriter& blobs) {
  // A small call's messages then take nothing from the heap.
  alignas(8) std::array<char, 4096> memory;
  google::protobuf::Arena arena(memory.data(), memory.size());
  stored::Record& record = *google::protobuf::Arena::CreateMessage<stored::Record>(&arena);
  std::visit(Encoder(record, blobs), event);
  return record.SerializeAsString();
}

}  // namespace tfreplay
