#include "hook/eager_variables.h"

#include <algorithm>
#include <utility>

#include "core/dtype.h"
#include "core/op_names.h"
#include "core/proto_fields.h"
#include "hook/connection.h"
#include "hook/dataset_samples.h"
#include "hook/host.h"

namespace tfreplay::hook {

// Any call that looks something up in a fixed table checks it, except for a dataset's function.
bool EagerVariables::Resource::needs_last_check() const {
  return change == Change::kUpdated && (!is_fixed || SamplesUseTables());
}

void EagerVariables::Add(HandleId id, abi::TfHandle* handle, const abi::NodeView& maker) {
  const abi::EagerApi& api = FindHost()->eager->api();
  const auto status = NewStatus(FindHost()->api);
  Resource resource;
  if (maker.op == "VarHandleOp") {
    resource.name = BytesField(maker.Attr("debug_name"), abi::field::kAttrString);
    if (resource.name.ends_with('/')) resource.name.pop_back();
    if (resource.name.empty()) resource.name = "variable";
    resource.reader_attrs["dtype"] = maker.Attr("dtype");
    const auto dtype = static_cast<DType>(IntegerField(maker.Attr("dtype"), abi::field::kAttrType));
    const char* device = api.handle_device(handle, status.get());
    resource.is_floating = IsFloating(dtype);
    resource.is_plain = !IsHandle(dtype) && device != nullptr &&
                        std::string_view(device).find("CUSTOM") == std::string_view::npos;
  } else if (MakesTable(maker.op)) {
    const bool is_fixed = MakesFixedTable(maker.op);
    resource = {.name = "table", .is_table = true, .is_fixed = is_fixed, .has_value = !is_fixed};
    resource.reader_attrs["Tkeys"] = maker.Attr("key_dtype");
    resource.reader_attrs["Tvalues"] = maker.Attr("value_dtype");
  } else {
    return;
  }
  resource.handle = {api.share_handle(handle, status.get()), api.delete_handle};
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

  for (auto& [id, resource] : chosen) {
    const uint64_t before = sender.bytes();
    if (auto values = ValuesOf(resource); !values.empty())
      sender.Add({resource.name, id, std::move(values)});
    resource.bytes = sender.bytes() - before;
  }
  const bool is_sent = sender.Finish();

  lock.lock();
  for (const auto& [id, resource] : chosen) {
    const auto found = resources_.find(id);
    if (found == resources_.end()) continue;
    found->second.bytes = resource.bytes;
    if (!is_sent) found->second.change = std::max(found->second.change, resource.change);
  }
  return is_sent ? std::optional(sender.bytes()) : std::nullopt;
}

void EagerVariables::ReadUpdated(std::span<const HandleId> ids) {
  if (ids.empty() || !ChecksVariables() || AnyCallIsOpen()) return;
  Read(Snapshot::Use::kCompare, [&](HandleId id, const Resource& resource) {
    return resource.needs_last_check() && std::ranges::binary_search(ids, id);
  });
}

bool EagerVariables::IsPlain(HandleId id) {
  const std::lock_guard lock(mutex_);
  const auto found = resources_.find(id);
  return found != resources_.end() && found->second.is_plain;
}

std::optional<uint64_t> EagerVariables::VersionOf(HandleId id) {
  const std::lock_guard lock(mutex_);
  const auto found = resources_.find(id);
  if (found == resources_.end() || found->second.shared_at) return std::nullopt;
  return found->second.version + writes_to_unknown_;
}

// This is the last chance to read a variable that is about to become a dataset's. A fixed table is
// read now too, since the program may drop it, or be killed, before the dataset has run.
void EagerVariables::BeforeStage(std::span<const HandleId> inputs, bool may_write) {
  if (!ChecksVariables() || AnyCallIsOpen()) return;
  Read(Snapshot::Use::kCompare, [&](HandleId id, const Resource& resource) {
    return resource.change == Change::kUpdated &&
           (resource.is_fixed || (may_write && !resource.is_table)) &&
           std::ranges::count(inputs, id) > 0;
  });
}

void EagerVariables::BeforeWrite(std::span<const HandleId> inputs) {
  const std::lock_guard lock(mutex_);
  for (const HandleId id : inputs) {
    const auto found = resources_.find(id);
    if (found != resources_.end()) ++found->second.version;
    if (found == resources_.end() && id != HandleId::kNone) ++writes_to_unknown_;
  }
}

std::vector<EagerVariables::SharedValue> EagerVariables::TakeSharedValues(
    std::span<const HandleId> inputs) {
  // A larger one is likely a weight that the function only reads.
  constexpr uint64_t kLargest = 64 << 10;
  std::vector<SharedValue> shared;
  const uint64_t now = Orders().dataset_invocations;
  for (const HandleId id : inputs) {
    std::unique_lock lock(mutex_);
    const auto found = resources_.find(id);
    // A given value would hide an update that no snapshot has shown yet.
    if (found == resources_.end() || found->second.shared_at.value_or(now) == now ||
        found->second.change == Change::kUpdated || !found->second.is_plain ||
        found->second.bytes > kLargest)
      continue;
    found->second.shared_at = now;
    const Resource variable = found->second;
    lock.unlock();
    std::vector<Tensor> values = ValuesOf(variable);
    if (values.empty() || !values.front().has_value()) continue;
    lock.lock();
    if (const auto still = resources_.find(id); still != resources_.end())
      still->second.bytes = values.front().bytes().size();
    shared.push_back({id, std::move(values.front())});
  }
  return shared;
}

void EagerVariables::NoteWrite(std::string_view op, std::span<const HandleId> inputs,
                               Written written) {
  const bool assigns = op == "AssignVariableOp";
  const Change change =
      assigns && written == Written::kRecorded ? Change::kAssigned : Change::kUpdated;
  const std::lock_guard lock(mutex_);
  for (const HandleId id : inputs) {
    const auto found = resources_.find(id);
    if (found == resources_.end()) continue;
    Resource& variable = found->second;
    if (variable.is_fixed) {
      // An eager import's entries are in the recording, as its feeds.
      if (!std::exchange(variable.has_value, true) && !FeedsDataset(op))
        variable.change = Change::kUpdated;
      continue;
    }
    ++variable.version;
    // A function may be passed a variable that has no value yet; reading it then finds nothing.
    const bool is_initialised = !std::exchange(variable.has_value, true) && assigns;
    const bool joins_pipeline = IsPipelineStage(op) && !variable.is_table;
    variable.is_in_pipeline |= joins_pipeline && variable.may_be_seed();
    if (joins_pipeline && !variable.shared_at) variable.shared_at = Orders().dataset_invocations;
    if (joins_pipeline) has_shared_ = true;
    // BeforeStage has read any earlier update, unless it could not.
    if (joins_pipeline) {
      if (variable.change == Change::kAssigned) variable.change = Change::kNone;
      continue;
    }
    variable.change = change;
    // An initial value is often replaced before it is used, so it waits for a later snapshot.
    if (variable.change == Change::kUpdated && !is_initialised) updated_in_call_.insert(id);
  }
}

void EagerVariables::NoteGiven(HandleId id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = resources_.find(id); found != resources_.end())
    found->second.has_value = true;
}

void EagerVariables::CountCall() {
  const std::lock_guard lock(mutex_);
  for (const HandleId id : std::exchange(updated_in_call_, {})) {
    const auto found = resources_.find(id);
    if (found != resources_.end() && found->second.schedule.CountCall()) due_.insert(id);
  }
  is_check_due_ = !due_.empty();
}

// A snapshot of all that has changed is a point from which a cut recording can start. But a new
// counter, which is due at once, must not have the whole model read again.
void EagerVariables::CheckDue() {
  constexpr uint64_t kNegligible = 256'000;
  if (!is_check_due_.exchange(false)) return;
  std::unique_lock lock(mutex_);
  const std::set<HandleId> due = std::exchange(due_, {});
  uint64_t due_bytes = 0;
  uint64_t other_bytes = 0;
  for (const auto& [id, resource] : resources_) {
    if (resource.change != Change::kNone && !resource.is_fixed)
      (due.contains(id) ? due_bytes : other_bytes) += resource.bytes;
  }
  lock.unlock();

  const bool reads_others = other_bytes <= std::max(kNegligible, due_bytes);
  const auto bytes = Read(Snapshot::Use::kCompare, [&](HandleId id, const Resource& resource) {
    return resource.change != Change::kNone && !resource.is_fixed &&
           (reads_others || due.contains(id));
  });
  lock.lock();
  for (const HandleId id : due) {
    if (const auto found = resources_.find(id); bytes && found != resources_.end())
      found->second.schedule.Checked(*bytes);
  }
}

void EagerVariables::TakeSnapshots() {
  CheckDue();
  std::unique_lock lock(mutex_);
  std::vector<HandleId> released = std::exchange(released_, {});
  has_releases_ = false;
  const bool wants_all = requests_.Take();
  lock.unlock();

  std::ranges::sort(released);
  ReadUpdated(released);
  for (const HandleId id : released) Drop(id);
  if (wants_all)
    Read(Snapshot::Use::kRestore, [](HandleId, const Resource& resource) {
      return !resource.is_in_pipeline && !resource.is_fixed;
    });
}

void EagerVariables::BeforeDestruction(std::span<const HandleId> inputs) {
  ReadUpdated(inputs);
  std::unique_lock lock(mutex_);
  const auto destroyed = resources_.extract(inputs.empty() ? HandleId::kNone : inputs.front());
  lock.unlock();
}

void EagerVariables::Release(HandleId id, bool is_in_stretch) {
  std::unique_lock lock(mutex_);
  const auto found = resources_.find(id);
  if (is_in_stretch ||
      (found != resources_.end() && found->second.needs_last_check() && ChecksVariables())) {
    has_releases_ = true;
    return released_.push_back(id);
  }
  lock.unlock();
  Drop(id);
}

void EagerVariables::Drop(HandleId id) {
  Send(ipc::Released{reinterpret_cast<uintptr_t>(context_), id});
  std::unique_lock lock(mutex_);
  // Freeing a variable can take long, so it happens after the lock is released.
  const auto dropped = resources_.extract(id);
  lock.unlock();
}

void EagerVariables::ReadAllUpdated() {
  if (!ChecksVariables() || AnyCallIsOpen()) return;
  Read(Snapshot::Use::kCompare,
       [](HandleId, const Resource& resource) { return resource.needs_last_check(); });
}

}  // namespace tfreplay::hook
