#include "format/stock_call.h"

#include <climits>
#include <cmath>
#include <set>

#include "base/text.h"
#include "core/varint.h"
#include "proto/stock_log.pb.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

using Op = tf::ReplayOp;
using Names = google::protobuf::RepeatedPtrField<std::string>;

int64_t Nanoseconds(double microseconds) {
  constexpr double kLatest = 9e15;
  return microseconds > 0 && microseconds < kLatest ? std::llround(microseconds) * 1000 : 0;
}

double Microseconds(int64_t nanoseconds) {
  return std::floor(static_cast<double>(nanoseconds) / 1000);
}

std::vector<std::string> Vector(const Names& names) { return {names.begin(), names.end()}; }

void Fill(const std::vector<std::string>& names, Names& to) {
  for (const std::string& name : names) *to.Add() = name;
}

void MarkFailedIf(bool failed, StockCall& call) {
  if (failed) call.response = {{Code::kUnknown, ""}, Known::kOnlyThatItFailed};
}

void ParseRun(Op& op, TensorTaker& take, StockCall& call) {
  tf::RunStepRequest& from = *op.mutable_run_step();
  Request& request = call.request;
  call.session = from.session_handle();
  call.handle = from.partial_run_handle();
  request.kind = call.handle.empty() ? CallKind::kRun : CallKind::kPRun;
  request.targets = Vector(from.target());
  if (from.has_options()) request.run_options = from.options();
  for (auto& feed : *from.mutable_feed()) {
    request.feed_names.push_back(feed.name());
    request.feeds.push_back(take(*feed.mutable_tensor()));
  }
  // The request's fetch names are de-duplicated, but the response's are as the program gave them.
  tf::RunStepResponse& result = *op.mutable_run_step_response();
  for (auto& output : *result.mutable_tensor()) {
    request.fetch_names.push_back(output.name());
    call.response.outputs.push_back(take(*output.mutable_tensor()));
  }
  request.wants_metadata = request.kind == CallKind::kRun;
  call.response.run_metadata = result.metadata();
  if (!result.tensor().empty()) return;
  request.fetch_names = Vector(from.fetch());
  MarkFailedIf(!from.fetch().empty() || (request.kind == CallKind::kRun && !result.has_metadata()),
               call);
}

void ParseRunCallable(Op& op, TensorTaker& take, StockCall& call) {
  call.request.kind = CallKind::kRunCallable;
  call.session = op.run_callable().session_handle();
  call.handle = std::to_string(op.run_callable().handle());
  for (auto& feed : *op.mutable_run_callable()->mutable_feed())
    call.request.feeds.push_back(take(feed));
  MarkFailedIf(!op.has_run_callable_response(), call);
  tf::RunCallableResponse& result = *op.mutable_run_callable_response();
  for (auto& output : *result.mutable_fetch()) call.response.outputs.push_back(take(output));
  call.request.wants_metadata = result.has_metadata();
  call.response.run_metadata = result.metadata();
}

void Parse(Op& op, TensorTaker& take, StockCall& call) {
  Request& request = call.request;
  const auto start = [&](CallKind kind, const auto& message) {
    request.kind = kind;
    call.session = message.session_handle();
  };
  switch (op.op_case()) {
    case Op::kRunStep:
      return ParseRun(op, take, call);
    case Op::kRunCallable:
      return ParseRunCallable(op, take, call);
    case Op::kNewReplaySession:
      return start(CallKind::kNewSession, op.new_replay_session());
    case Op::kCloseSession:
      return start(CallKind::kClose, op.close_session());
    case Op::kCreateSession:
      start(CallKind::kCreate, op.create_session_response());
      request.graph = op.create_session().graph_def();
      return MarkFailedIf(call.session.empty(), call);
    case Op::kExtendSession:
      start(CallKind::kExtend, op.extend_session());
      request.graph = op.extend_session().graph_def();
      return;
    case Op::kPartialRunSetup:
      start(CallKind::kPRunSetup, op.partial_run_setup());
      request.feed_names = Vector(op.partial_run_setup().feed());
      request.fetch_names = Vector(op.partial_run_setup().fetch());
      request.targets = Vector(op.partial_run_setup().target());
      call.handle = op.partial_run_setup_response().partial_run_handle();
      return MarkFailedIf(!op.has_partial_run_setup_response(), call);
    case Op::kMakeCallable:
      start(CallKind::kMakeCallable, op.make_callable());
      request.callable_options = op.make_callable().options();
      call.handle = std::to_string(op.make_callable_response().handle());
      return MarkFailedIf(!op.has_make_callable_response(), call);
    case Op::kReleaseCallable:
      call.handle = std::to_string(op.release_callable().handle());
      return start(CallKind::kReleaseCallable, op.release_callable());
    case Op::kListDevices:
      for (const auto& device : op.list_devices_response().local_device()) {
        call.response.devices.push_back(
            {device.name(), device.device_type(), device.memory_limit()});
      }
      return start(CallKind::kListDevices, op.list_devices());
    case Op::kResetRequest:
      request.kind = CallKind::kReset;
      request.targets = Vector(op.reset_request().container());
      return;
    case Op::OP_NOT_SET:
      throw Error("a record holds no call");
  }
}

void FormatRun(const StockCall& call, Op& op) {
  const Request& request = call.request;
  const auto add = [](const std::vector<std::string>& names, const std::vector<Tensor>& tensors,
                      auto& list) {
    for (size_t i = 0; i < std::min(names.size(), tensors.size()); ++i) {
      tf::NamedTensorProto& added = *list.Add();
      added.set_name(names[i]);
      FillProto(tensors[i], *added.mutable_tensor());
    }
  };
  tf::RunStepRequest& to = *op.mutable_run_step();
  to.set_session_handle(call.session);
  add(request.feed_names, request.feeds, *to.mutable_feed());
  std::set<std::string_view> seen;
  for (const std::string& name : request.fetch_names) {
    if (seen.insert(name).second) to.add_fetch(name);
  }
  Fill(request.targets, *to.mutable_target());
  tf::RunStepResponse& result = *op.mutable_run_step_response();
  add(request.fetch_names, call.response.outputs, *result.mutable_tensor());
  if (request.kind == CallKind::kPRun) return to.set_partial_run_handle(call.handle);
  to.set_options(request.run_options.value_or(""));
  if (call.response.status.ok()) result.set_metadata(call.response.run_metadata);
}

bool Format(const StockCall& call, Op& op) {
  const Request& request = call.request;
  const bool ok = call.response.status.ok();
  const int64_t callable = ParseNumber<int64_t>(call.handle).value_or(-1);
  const auto on_session = [&](auto* message) {
    message->set_session_handle(call.session);
    return message;
  };
  switch (request.kind) {
    case CallKind::kRun:
    case CallKind::kPRun:
      FormatRun(call, op);
      return true;
    case CallKind::kRunCallable:
      on_session(op.mutable_run_callable())->set_handle(callable);
      for (const Tensor& feed : request.feeds)
        FillProto(feed, *op.mutable_run_callable()->add_feed());
      if (ok) op.mutable_run_callable_response()->set_metadata(call.response.run_metadata);
      for (const Tensor& output : call.response.outputs)
        FillProto(output, *op.mutable_run_callable_response()->add_fetch());
      return true;
    case CallKind::kPRunSetup: {
      tf::PartialRunSetupRequest& to = *on_session(op.mutable_partial_run_setup());
      Fill(request.feed_names, *to.mutable_feed());
      Fill(request.fetch_names, *to.mutable_fetch());
      Fill(request.targets, *to.mutable_target());
      if (ok) op.mutable_partial_run_setup_response()->set_partial_run_handle(call.handle);
      return true;
    }
    case CallKind::kMakeCallable:
      on_session(op.mutable_make_callable())->set_options(request.callable_options);
      if (ok) op.mutable_make_callable_response()->set_handle(callable);
      return true;

    // The log cannot say that one of these failed, so a failed one is left out.
    case CallKind::kNewSession:
      on_session(op.mutable_new_replay_session());
      return ok;
    case CallKind::kCreate:
      op.mutable_create_session()->set_graph_def(request.graph);
      on_session(op.mutable_create_session_response());
      return ok;
    case CallKind::kExtend:
      on_session(op.mutable_extend_session())->set_graph_def(request.graph);
      op.set_extend_session_response("");
      return ok;
    case CallKind::kReleaseCallable:
      on_session(op.mutable_release_callable())->set_handle(callable);
      return ok;
    case CallKind::kListDevices:
      on_session(op.mutable_list_devices());
      for (const Device& device : call.response.devices) {
        tf::DeviceAttributes& added = *op.mutable_list_devices_response()->add_local_device();
        added.set_name(device.name);
        added.set_device_type(device.type);
        added.set_memory_limit(device.memory_bytes);
      }
      return ok;
    case CallKind::kClose:
      on_session(op.mutable_close_session());
      op.set_close_session_response("");
      return ok;
    case CallKind::kReset:
      Fill(request.targets, *op.mutable_reset_request()->mutable_container());
      return ok;
    default:
      return false;
  }
}

}  // namespace

std::optional<std::pair<int64_t, int64_t>> PeekStockTimes(const std::string& record) {
  // Stepping over the top-level fields spares a parse of the tensors inside them.
  constexpr uint64_t kFixed64 = 1;
  constexpr uint64_t kDelimited = 2;
  std::pair<int64_t, int64_t> times;
  bool has_call = false;
  std::string_view rest = record;
  while (const auto tag = TakeVarint(rest)) {
    const uint64_t field = *tag >> 3;
    if ((*tag & 7) == kDelimited && TakeDelimited(rest)) {
      has_call |=
          field >= Op::kCreateSessionFieldNumber && field <= Op::kNewReplaySessionFieldNumber;
      continue;
    }
    double time = 0;
    if ((*tag & 7) != kFixed64 || field < Op::kStartTimeUsFieldNumber || rest.size() < sizeof(time))
      return std::nullopt;
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&time), sizeof(time)));
    (field == Op::kStartTimeUsFieldNumber ? times.first : times.second) = Nanoseconds(time);
  }
  return has_call ? std::optional(times) : std::nullopt;
}

StockCall ParseStockCall(std::string record, TensorTaker& take) {
  Op op;
  if (!op.ParseFromString(std::exchange(record, {}))) throw Error("a record does not parse");
  StockCall call{.start_ns = Nanoseconds(op.start_time_us()),
                 .end_ns = Nanoseconds(op.end_time_us())};
  Parse(op, take, call);
  return call;
}

std::optional<std::string> FormatStockCall(const StockCall& call) {
  Op op;
  if (!Format(call, op)) return std::nullopt;
  op.set_start_time_us(Microseconds(call.start_ns));
  op.set_end_time_us(Microseconds(call.end_ns));
  if (op.ByteSizeLong() > INT_MAX)
    throw Error("a call is over 2 GiB, which a stock log cannot hold; convert --to tfreplay");
  return op.SerializeAsString();
}

}  // namespace tfreplay
