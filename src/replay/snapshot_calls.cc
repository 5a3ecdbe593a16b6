#include "replay/snapshot_calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/op_names.h"
#include "core/state_ops.h"
#include "graph/new_nodes.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

using Entry = Snapshot::Entry;

Request EagerOp(const Snapshot& snapshot, const Entry& entry, const std::string& op,
                TypeAttrs types) {
  Request request = OpOnHandle(op, types, entry.handle);
  request.session = snapshot.session;
  return request;
}

OwnCall EagerRead(const Snapshot& snapshot, const Entry& entry) {
  OwnCall call{EagerOp(snapshot, entry, "ReadVariableOp", {{"dtype", entry.values[0].dtype()}}),
               {.outputs = entry.values}};
  call.request.fetch_names = {entry.name};
  call.request.output_count = 1;
  return call;
}

Tensor FirstRow(const Tensor& rows) {
  const Shape shape(rows.shape().begin() + 1, rows.shape().end());
  const auto count = static_cast<size_t>(ElementCount(shape));
  const std::vector<std::string_view> strings = rows.Strings();
  if (rows.holds_strings()) return Tensor::FromStrings(shape, std::span(strings).first(count));
  return {rows.dtype(),
          shape,
          {rows.bytes().substr(0, count * DTypeSize(rows.dtype())), rows.storage().owner}};
}

// A table exports its entries in no fixed order, so they are counted and looked up.
std::vector<OwnCall> TableReads(const Snapshot& snapshot, const Entry& entry) {
  const Tensor& keys = entry.values.front();
  const Tensor& values = entry.values.back();
  OwnCall size{
      EagerOp(snapshot, entry, "LookupTableSizeV2", {}),
      {.outputs = {Tensor::FromValues<int64_t>(DType::kInt64, {}, {keys.element_count()})}}};
  size.request.fetch_names = {entry.name + " size"};
  size.request.output_count = 1;
  if (values.shape().empty() || values.element_count() == 0 || !values.has_value()) return {size};

  OwnCall find{EagerOp(snapshot, entry, "LookupTableFindV2",
                       {{"Tin", keys.dtype()}, {"Tout", values.dtype()}}),
               {.outputs = {values}}};
  find.request.feeds.insert(find.request.feeds.end(), {keys, FirstRow(values)});
  find.request.feed_handles.resize(find.request.feeds.size());
  find.request.fetch_names = {entry.name};
  find.request.output_count = 1;
  return {size, find};
}

// The keys of a dense table's empty buckets cannot be looked up.
OwnCall DenseTableRead(const Snapshot& snapshot, const Entry& entry) {
  OwnCall call{
      EagerOp(snapshot, entry, "LookupTableExportV2",
              {{"Tkeys", entry.values.front().dtype()}, {"Tvalues", entry.values.back().dtype()}}),
      {.outputs = entry.values}};
  call.request.fetch_names = {entry.name + " keys", entry.name};
  call.request.output_count = 2;
  return call;
}

OwnCall EagerWrite(const Snapshot& snapshot, const Entry& entry) {
  const DType first = entry.values.front().dtype();
  Request request = entry.values.size() == 1
                        ? EagerOp(snapshot, entry, "AssignVariableOp", {{"dtype", first}})
                        : EagerOp(snapshot, entry, "LookupTableImportV2",
                                  {{"Tin", first}, {"Tout", entry.values.back().dtype()}});
  request.feeds.insert(request.feeds.end(), entry.values.begin(), entry.values.end());
  request.feed_handles.resize(request.feeds.size());
  return {std::move(request)};
}

OwnCall Extension(const Snapshot& snapshot, const Graph& graph, tf::GraphDef added) {
  *added.mutable_versions() = graph.versions();
  return {
      {.kind = CallKind::kExtend, .session = snapshot.session, .graph = added.SerializeAsString()}};
}

// The recorder added this node to the program's session, so no recorded call brings it.
void AddReaderIfMissing(const Entry& entry, const Graph& graph, tf::GraphDef& added) {
  const std::string name(TensorName::Parse(entry.name).node);
  if (!name.ends_with(kAddedReaderSuffix) || graph.FindNode(name) != nullptr) return;
  const tf::NodeDef* holder =
      graph.FindNode(name.substr(0, name.size() - kAddedReaderSuffix.size()));
  if (holder == nullptr) return;
  const std::string op(ReaderOpFor(holder->op()));
  const DType first = entry.values.front().dtype();
  if (entry.values.size() == 1) {
    AddNode(added, name, op, {{"dtype", first}}, {holder->name()});
  } else {
    AddNode(added, name, op, {{"Tkeys", first}, {"Tvalues", entry.values.back().dtype()}},
            {holder->name()});
  }
}

OwnCall SessionTableRead(const Snapshot& snapshot, const Entry& entry) {
  Signature signature = TableExport(std::string(TensorName::Parse(entry.name).node));
  return {{.kind = CallKind::kRun,
           .session = snapshot.session,
           .fetch_names = std::move(signature.fetches),
           .targets = std::move(signature.targets)},
          {.outputs = entry.values}};
}

std::vector<OwnCall> SessionReads(const Snapshot& snapshot, const Graph& graph) {
  std::vector<OwnCall> calls;
  tf::GraphDef added;
  for (const Entry& entry : snapshot.entries) AddReaderIfMissing(entry, graph, added);
  if (added.node_size() > 0) calls.push_back(Extension(snapshot, graph, std::move(added)));
  OwnCall variables{{.kind = CallKind::kRun, .session = snapshot.session}};
  for (const Entry& entry : snapshot.entries) {
    if (entry.values.size() > 1) {
      calls.push_back(SessionTableRead(snapshot, entry));
    } else {
      variables.request.fetch_names.push_back(entry.name);
      variables.expected.outputs.push_back(entry.values[0]);
    }
  }
  if (!variables.expected.outputs.empty()) calls.push_back(std::move(variables));
  return calls;
}

std::vector<OwnCall> SessionWrite(const Snapshot& snapshot, const Graph& graph, uint64_t serial) {
  tf::GraphDef added;
  Request run{.kind = CallKind::kRun, .session = snapshot.session};
  for (const Entry& entry : snapshot.entries) {
    const std::string tensor = entry.name.substr(0, entry.name.rfind(kAddedReaderSuffix));
    const tf::NodeDef* read = graph.FindNode(TensorName::Parse(tensor).node);
    // A Session's table is never restored: the calls that write it are kept instead.
    if (read == nullptr || entry.values.size() > 1) continue;
    const bool is_read = read->op() == "ReadVariableOp" && read->input_size() > 0;
    const DType dtype = entry.values[0].dtype();
    const std::string name = fmt::format("tfreplay_restore_{}_{}", serial, run.feeds.size());
    AddNode(added, name + "/value", "Placeholder", {{"dtype", dtype}});
    AddAssignment(
        added, name,
        {is_read ? read->input(0) : read->name(), dtype, is_read || read->op() == "VarHandleOp"},
        name + "/value");
    run.feed_names.push_back(name + "/value:0");
    run.feeds.push_back(entry.values[0]);
    run.targets.push_back(name);
  }
  if (run.targets.empty()) return {};
  return {Extension(snapshot, graph, std::move(added)), {std::move(run)}};
}

}  // namespace

std::vector<OwnCall> CallsFor(Snapshot snapshot, const SessionModel& model, uint64_t serial) {
  const bool restores = snapshot.use == Snapshot::Use::kRestore;
  std::erase_if(snapshot.entries, [](const Entry& entry) { return entry.values.empty(); });
  if (snapshot.entries.empty()) return {};
  if (snapshot.entries.front().handle == HandleId::kNone) {
    return restores ? SessionWrite(snapshot, model.graph(), serial)
                    : SessionReads(snapshot, model.graph());
  }
  std::vector<OwnCall> calls;
  for (const Entry& entry : snapshot.entries) {
    if (restores || entry.values.size() == 1) {
      calls.push_back(restores ? EagerWrite(snapshot, entry) : EagerRead(snapshot, entry));
    } else if (const Influence* table = model.StateOf(entry.handle);
               table != nullptr && MakesDenseTable(table->op)) {
      calls.push_back(DenseTableRead(snapshot, entry));
    } else if (table != nullptr) {
      std::ranges::move(TableReads(snapshot, entry), std::back_inserter(calls));
    }
  }
  return calls;
}

}  // namespace tfreplay
