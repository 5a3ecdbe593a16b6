#include "hook/eager_variables.h"

#include <algorithm>
#include <utility>

#include "core/dtype.h"
#include "core/op_names.h"
#include "core/proto_fields.h"
#include "hook/connection.h"
#include "hook/host.h"

namespace tfreplay::hook {

void EagerVariables::Add(HandleId id, abi::TfHandle* handle, const abi::NodeView& maker) {
  Resource resource;
  if (maker.op == "VarHandleOp") {
    resource.name = BytesField(maker.Attr("debug_name"), abi::field::kAttrString);
    if (resource.name.ends_with('/')) resource.name.pop_back();
    if (resource.name.empty()) resource.name = "variable";
    resource.reader_attrs["dtype"] = maker.Attr("dtype");
    resource.is_floating =
        IsFloating(static_cast<DType>(IntegerField(maker.Attr("dtype"), abi::field::kAttrType)));
  } else if (MakesMutableTable(maker.op)) {
    resource = {.name = "table", .is_table = true, .has_value = true};
    resource.is_comparable = !MakesDenseTable(maker.op);
    resource.reader_attrs["Tkeys"] = maker.Attr("key_dtype");
    resource.reader_attrs["Tvalues"] = maker.Attr("value_dtype");
  } else {
    return;
  }
  const abi::EagerApi& api = FindHost()->eager->api();
  resource.handle = {api.share_handle(handle, NewStatus(FindHost()->api).get()), api.delete_handle};
  const std::lock_guard lock(mutex_);
  resources_.emplace(id, std::move(resource));
}

std::vector<Tensor> EagerVariables::ValuesOf(const Resource& resource) const {
  const abi::Eager& eager = *FindHost()->eager;
  const abi::NodeView reader{.op = resource.is_table ? "LookupTableExportV2" : "ReadVariableOp",
                             .attrs = {resource.reader_attrs.begin(), resource.reader_attrs.end()}};
  std::vector<Tensor> values;
  for (const auto& output :
       eager.Execute(context_, reader, {&resource.handle, 1}, resource.is_table ? 2 : 1).outputs) {
    values.push_back(eager.Read(output.get()));
  }
  return values;
}

std::optional<uint64_t> EagerVariables::Read(Snapshot::Use use, const Choice& choose) {
  SnapshotSender sender(context_, use);
  std::map<HandleId, Resource> chosen;
  std::unique_lock lock(mutex_);
  for (auto& [id, resource] : resources_) {
    if (!resource.has_value || !choose(id, resource)) continue;
    chosen.emplace(id, resource);
    if (use == Snapshot::Use::kCompare) resource.change = Change::kNone;
  }
  lock.unlock();

  for (const auto& [id, resource] : chosen) {
    if (auto values = ValuesOf(resource); !values.empty())
      sender.Add({resource.name, id, std::move(values)});
  }
  if (sender.Finish()) return sender.bytes();

  lock.lock();
  for (const auto& [id, resource] : chosen) {
    if (const auto found = resources_.find(id); found != resources_.end())
      found->second.change = std::max(found->second.change, resource.change);
  }
  return std::nullopt;
}

void EagerVariables::ReadUpdated(std::span<const HandleId> ids) {
  if (ids.empty() || !ChecksVariables() || AnyCallIsOpen()) return;
  Read(Snapshot::Use::kCompare, [&](HandleId id, const Resource& resource) {
    return resource.change == Change::kUpdated && std::ranges::binary_search(ids, id);
  });
}

void EagerVariables::BeforeCall(std::string_view op, std::span<const HandleId> inputs) {
  std::unique_lock lock(mutex_);
  std::vector<HandleId> released = std::exchange(released_, {});
  const bool wants_all = requests_.Take();
  lock.unlock();

  std::ranges::sort(released);
  ReadUpdated(released);
  for (const HandleId id : released) Drop(id);
  if (wants_all)
    Read(Snapshot::Use::kRestore,
         [](HandleId, const Resource& resource) { return !resource.is_in_pipeline; });
  // Older versions destroy a variable with an op.
  if (op == "DestroyResourceOp") {
    ReadUpdated(inputs);
    lock.lock();
    const auto destroyed = resources_.extract(inputs.empty() ? HandleId::kNone : inputs.front());
    lock.unlock();
  }
}

void EagerVariables::AfterWrite(const std::string& op, std::span<const HandleId> inputs) {
  const Change change = op == "AssignVariableOp" ? Change::kAssigned : Change::kUpdated;
  bool wrote_variable = false;
  std::unique_lock lock(mutex_);
  for (const HandleId id : inputs) {
    const auto found = resources_.find(id);
    if (found == resources_.end() || !found->second.is_comparable) continue;
    // A function may be passed a variable that has no value yet; reading it then finds nothing.
    Resource& variable = found->second;
    variable.has_value = wrote_variable = true;
    variable.is_in_pipeline |= IsPipelineStage(op) && !variable.is_floating && !variable.is_table;
    variable.change = variable.is_in_pipeline ? Change::kNone : change;
  }
  if (!wrote_variable || change == Change::kAssigned || !schedules_[op].CountCall()) return;
  lock.unlock();

  const auto bytes = Read(Snapshot::Use::kCompare, [](HandleId, const Resource& resource) {
    return resource.change != Change::kNone;
  });
  lock.lock();
  if (bytes) schedules_[op].Checked(*bytes);
}

void EagerVariables::ForgetFunction(const std::string& name) {
  const std::lock_guard lock(mutex_);
  schedules_.erase(name);
}

void EagerVariables::Release(HandleId id) {
  std::unique_lock lock(mutex_);
  const auto found = resources_.find(id);
  if (found != resources_.end() && found->second.change == Change::kUpdated && ChecksVariables())
    return released_.push_back(id);
  lock.unlock();
  Drop(id);
}

void EagerVariables::Drop(HandleId id) {
  Send(ipc::Released{reinterpret_cast<uintptr_t>(context_), id});
  std::unique_lock lock(mutex_);
  // Deleting the handle enters the hook again, so it must happen after the lock is released.
  const auto dropped = resources_.extract(id);
  lock.unlock();
}

void EagerVariables::ReadAllUpdated() {
  if (!ChecksVariables() || AnyCallIsOpen()) return;
  Read(Snapshot::Use::kCompare,
       [](HandleId, const Resource& resource) { return resource.change == Change::kUpdated; });
}

}  // namespace tfreplay::hook
