#include "format/index.h"

#include "format/stored_devices.h"
#include "proto/index.pb.h"

namespace tfreplay {
namespace {

using Texts = google::protobuf::RepeatedPtrField<std::string>;

void Put(const auto& texts, Texts& to) { to.Add(texts.begin(), texts.end()); }
std::vector<std::string> Take(const Texts& texts) { return {texts.begin(), texts.end()}; }

void Put(int32_t kind, Summary::Data data, stored::Index::Count& to) {
  to.set_kind(kind);
  to.set_count(data.count);
  to.set_bytes(data.bytes);
}

void Put(const Summary::Session& session, stored::Index::Session& to) {
  to.set_id(Number(session.id));
  to.set_target(session.target);
  to.set_config(session.config);
  StoreDevices(session.devices, *to.mutable_devices());
  to.set_nodes(session.nodes);
  to.set_late_extensions(session.late_extensions);
  to.set_late_nodes(session.late_nodes);
  to.set_has_run(session.has_run);
  to.set_is_eager(session.is_eager);
  to.set_functions(session.functions);
}

Summary::Session Take(const stored::Index::Session& from) {
  return {CallId{from.id()}, from.target(),          from.config(),     LoadDevices(from.devices()),
          from.nodes(),      from.late_extensions(), from.late_nodes(), from.has_run(),
          from.is_eager(),   from.functions()};
}

void PutGrowth(const Growth& growth, stored::Index& to) {
  for (const Retracing& retracing : growth.retracings) {
    stored::Index::Retracing& added = *to.add_retracings();
    added.set_function(retracing.function);
    added.set_traces(retracing.traces);
    added.set_change(static_cast<int32_t>(retracing.change));
    added.set_example(retracing.example);
    added.set_cost_ns(retracing.cost_ns);
    added.set_source_line(retracing.source_line);
  }
  for (const MemoryPoint& point : growth.memory) {
    stored::Index::MemoryPoint& added = *to.add_memory();
    added.set_call(Number(point.call));
    added.set_bytes(point.bytes);
  }
}

Growth TakeGrowth(const stored::Index& from) {
  Growth growth;
  for (const auto& one : from.retracings())
    growth.retracings.push_back({one.function(), one.traces(),
                                 static_cast<Retracing::Change>(one.change()), one.example(),
                                 one.cost_ns(), one.source_line()});
  for (const auto& point : from.memory())
    growth.memory.push_back({CallId{point.call()}, point.bytes()});
  return growth;
}

void PutTotals(const CallTotals& totals, stored::Index& to) {
  to.set_calls(totals.calls);
  to.set_failed(totals.failed);
  for (const CallId id : totals.unfinished) to.add_unfinished(Number(id));
  for (const auto& [kind, count] : totals.calls_by_kind)
    Put(static_cast<int32_t>(kind), {count}, *to.add_calls_by_kind());
  to.set_threads(totals.threads);
  to.set_first_ns(totals.first_ns);
  to.set_last_ns(totals.last_ns);
  to.set_fed_bytes(totals.fed_bytes);
  to.set_fetched_bytes(totals.fetched_bytes);
  for (const CallTotals::SignatureUse& use : totals.signatures) {
    stored::Index::Signature& added = *to.add_signatures();
    added.set_kind(static_cast<int32_t>(use.kind));
    Put(use.signature.feeds, *added.mutable_feeds());
    Put(use.signature.fetches, *added.mutable_fetches());
    Put(use.signature.targets, *added.mutable_targets());
    added.set_calls(use.calls);
    added.set_failed(use.failed);
    added.set_total_ns(use.total_ns);
  }
}

void TakeTotals(const stored::Index& from, CallTotals& totals) {
  totals.calls = from.calls();
  totals.failed = from.failed();
  for (const uint64_t id : from.unfinished()) totals.unfinished.push_back(CallId{id});
  for (const auto& count : from.calls_by_kind())
    totals.calls_by_kind[static_cast<CallKind>(count.kind())] = count.count();
  totals.threads = from.threads();
  totals.first_ns = from.first_ns();
  totals.last_ns = from.last_ns();
  totals.fed_bytes = from.fed_bytes();
  totals.fetched_bytes = from.fetched_bytes();
  for (const auto& use : from.signatures()) {
    totals.signatures.push_back({static_cast<CallKind>(use.kind()),
                                 {Take(use.feeds()), Take(use.fetches()), Take(use.targets())},
                                 use.calls(),
                                 use.failed(),
                                 use.total_ns()});
  }
}

void TakeRecords(const Texts& records, BlobReader& blobs, Summary& summary) {
  for (const std::string& record : records) {
    const Event event = DecodeRecord(record, blobs).value_or(Gap{});
    if (const auto* process = std::get_if<ProcessBegin>(&event))
      summary.processes.push_back(*process);
    if (const auto* file = std::get_if<FileSeen>(&event)) summary.files[file->path] = *file;
    if (const auto* end = std::get_if<ProgramEnd>(&event)) summary.program_end = *end;
  }
}

}  // namespace

std::string EncodeIndex(const RecordingIndex& index, BlobWriter& blobs) {
  stored::Index to;
  for (const RecordingIndex::Span& span : index.spans) {
    stored::Index::Span& added = *to.add_spans();
    added.set_end(span.end);
    added.set_first_call(span.calls.first);
    added.set_last_call(span.calls.last);
    added.set_makes_handles(span.makes_handles);
  }
  const Summary& summary = index.summary;
  PutTotals(summary, to);
  PutGrowth(summary.growth, to);
  for (const ProcessBegin& process : summary.processes)
    to.add_records(EncodeRecord(process, blobs));
  for (const auto& [path, file] : summary.files) to.add_records(EncodeRecord(file, blobs));
  if (summary.program_end) to.add_records(EncodeRecord(*summary.program_end, blobs));
  Put(summary.losses, *to.mutable_losses());
  to.set_last_call(summary.last_call);
  for (const auto& [kind, data] : summary.outside_values)
    Put(static_cast<int32_t>(kind), data, *to.add_outside_values());
  Put(0, summary.variables, *to.mutable_variables());
  Put(summary.libraries, *to.mutable_libraries());
  to.set_stateless_ops(summary.stateless_ops);
  to.set_unsampled_calls(summary.sample.unsampled);
  to.set_dropped_calls(summary.sample.dropped);
  to.set_leaves_out_calls(summary.leaves_out_calls);
  for (const Summary::Session& session : summary.sessions) Put(session, *to.add_sessions());
  return to.SerializeAsString();
}

RecordingIndex DecodeIndex(const std::string& bytes, BlobReader& blobs) {
  stored::Index from;
  if (!from.ParseFromString(bytes)) throw Error("the index does not parse");
  RecordingIndex index;
  for (const auto& span : from.spans()) {
    if (!index.spans.empty() && span.end() < index.spans.back().end)
      throw Error("the index is out of order");
    index.spans.push_back(
        {span.end(), {span.first_call(), span.last_call()}, span.makes_handles()});
  }
  Summary& summary = index.summary;
  summary.is_verified = false;
  TakeTotals(from, summary);
  summary.growth = TakeGrowth(from);
  TakeRecords(from.records(), blobs, summary);
  summary.losses = Take(from.losses());
  summary.last_call = from.last_call();
  for (const auto& data : from.outside_values())
    summary.outside_values[static_cast<OutsideKind>(data.kind())] = {data.count(), data.bytes()};
  summary.variables = {from.variables().count(), from.variables().bytes()};
  summary.libraries = {from.libraries().begin(), from.libraries().end()};
  summary.stateless_ops = from.stateless_ops();
  summary.sample = {from.unsampled_calls(), from.dropped_calls()};
  summary.leaves_out_calls = from.leaves_out_calls();
  for (const auto& session : from.sessions()) summary.sessions.push_back(Take(session));
  return index;
}

}  // namespace tfreplay
