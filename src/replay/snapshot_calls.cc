#include "replay/snapshot_calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/op_names.h"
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

OwnCall SessionRead(const Snapshot& snapshot) {
  OwnCall call{{.kind = CallKind::kRun, .session = snapshot.session}};
  for (const Entry& entry : snapshot.entries) {
    call.request.fetch_names.push_back(entry.name);
    call.expected.outputs.push_back(entry.values[0]);
  }
  return call;
}

std::vector<OwnCall> SessionWrite(const Snapshot& snapshot, const Graph& graph, uint64_t serial) {
  tf::GraphDef added;
  Request run{.kind = CallKind::kRun, .session = snapshot.session};
  for (const Entry& entry : snapshot.entries) {
    const tf::NodeDef* read = graph.FindNode(TensorName::Parse(entry.name).node);
    if (read == nullptr) continue;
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
  *added.mutable_versions() = graph.versions();
  return {{{.kind = CallKind::kExtend,
            .session = snapshot.session,
            .graph = added.SerializeAsString()}},
          {std::move(run)}};
}

}  // namespace

std::vector<OwnCall> CallsFor(Snapshot snapshot, const SessionModel& model, uint64_t serial) {
  const bool restores = snapshot.use == Snapshot::Use::kRestore;
  std::erase_if(snapshot.entries, [](const Entry& entry) { return entry.values.empty(); });
  if (snapshot.entries.empty()) return {};
  if (snapshot.entries.front().handle == HandleId::kNone) {
    return restores ? SessionWrite(snapshot, model.graph(), serial)
                    : std::vector{SessionRead(snapshot)};
  }
  std::vector<OwnCall> calls;
  for (const Entry& entry : snapshot.entries) {
    if (restores || entry.values.size() == 1) {
      calls.push_back(restores ? EagerWrite(snapshot, entry) : EagerRead(snapshot, entry));
    } else if (const Influence* table = model.StateOf(entry.handle);
               table != nullptr && !MakesDenseTable(table->op)) {
      std::ranges::move(TableReads(snapshot, entry), std::back_inserter(calls));
    }
  }
  return calls;
}

}  // namespace tfreplay
