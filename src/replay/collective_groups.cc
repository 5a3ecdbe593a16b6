#include "replay/collective_groups.h"

#include "core/op_names.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

// The first versions of the collective ops take a parameter as an attr, and the later ones as an
// input. Returns 0 if the op has neither.
int64_t ParameterOf(const CollectiveMember& member, const tf::OpDef& op, const char* name) {
  if (const tf::AttrValue* attr = FindAttr(member.node, name)) return attr->i();
  const size_t input =
      std::ranges::find(op.input_arg(), name, &tf::OpDef::ArgDef::name) - op.input_arg().begin();
  const std::vector<Tensor>& inputs = member.value.inputs;
  const bool is_number = input < std::min<size_t>(inputs.size(), op.input_arg_size()) &&
                         inputs[input].has_value() && inputs[input].dtype() == DType::kInt32 &&
                         inputs[input].element_count() == 1;
  return is_number ? static_cast<int64_t>(PartAt(inputs[input], 0)) : 0;
}

}  // namespace

CollectiveGroups::CollectiveGroups(const std::vector<Recording*>& sources) {
  for (Recording* source : sources) unfinished_.push_back(Survey(*source));
  std::ranges::stable_sort(unfinished_, {}, &Worker::first_ns);
  int job = 0;
  for (int64_t end_ns = 0; Worker & worker : unfinished_) {
    worker.job = worker.first_ns > end_ns ? ++job : job;
    end_ns = std::max(end_ns, worker.last_ns);
  }
  KeepWholeGroups();
}

CollectiveGroups::Worker CollectiveGroups::Survey(Recording& source) {
  Worker worker{&source};
  source.Rewind(TensorValues::kSkip);
  while (std::optional<Event> event = source.Next()) {
    if (const auto* used = std::get_if<OpDefinitions>(&*event)) ops_.Add(used->op_list);
    if (const auto* process = std::get_if<ProcessBegin>(&*event);
        process != nullptr && process_.tensorflow_version.empty())
      process_ = *process;
    if (const auto* end = std::get_if<CallEnd>(&*event)) {
      worker.first_ns = std::min(worker.first_ns, end->time_ns);
      worker.last_ns = end->time_ns;
    }
    if (const auto member = MemberIn(*event)) {
      Group& group = worker.groups[member->group_key];
      group.size = member->group_size;
      group.devices.insert(member->node.device());
    }
  }
  source.Rewind(TensorValues::kRead);
  return worker;
}

void CollectiveGroups::KeepWholeGroups() {
  std::map<std::pair<int, int64_t>, Group> joined;
  for (Worker& worker : unfinished_) {
    if (unfinished_.size() > 1)
      std::erase_if(worker.groups, [](const auto& entry) { return entry.second.is_whole(); });
    for (auto& [key, group] : worker.groups) {
      joined[{worker.job, key}].size = group.size;
      joined[{worker.job, key}].devices.merge(group.devices);
    }
  }
  for (Worker& worker : unfinished_) {
    std::erase_if(worker.groups, [&](const auto& entry) {
      return !joined[{worker.job, entry.first}].is_whole();
    });
  }
  std::erase_if(unfinished_, [](const Worker& worker) { return worker.groups.empty(); });
}

std::optional<CollectiveMember> CollectiveGroups::MemberIn(Event& event) const {
  auto* taken = std::get_if<ValueTaken>(&event);
  if (taken == nullptr || taken->value.kind != OutsideKind::kCollective) return std::nullopt;
  CollectiveMember member{.value = std::move(taken->value)};
  if (!member.value.status.ok() || member.value.outputs.size() != 1 ||
      !member.node.ParseFromString(member.value.draws) || !IsCollective(member.node.op()))
    return std::nullopt;
  // Only NCCL has this one.
  if (IsOneOf(member.node.op(), {"CollectiveReduceScatter"})) return std::nullopt;
  const tf::OpDef* op = ops_.Find(member.node.op());
  if (op == nullptr) return std::nullopt;
  member.group_size = ParameterOf(member, *op, "group_size");
  member.group_key = ParameterOf(member, *op, "group_key");
  member.instance_key = ParameterOf(member, *op, "instance_key");
  return member.group_size > 0 ? std::optional(std::move(member)) : std::nullopt;
}

void CollectiveGroups::Add(int job, CollectiveMember member) {
  constexpr size_t kMostOpen = 4096;  // Far more than one step has.
  const auto [entry, is_new] = open_.try_emplace({job, member.group_key, member.instance_key});
  entry->second.Add(std::move(member), ready_);
  if (is_new) arrivals_.push_back(entry->first);
  if (arrivals_.size() > kMostOpen) CloseOldest();
}

void CollectiveGroups::CloseOldest() {
  if (!open_.extract(arrivals_.front()).mapped().Close(ready_)) ++unmatched_;
  arrivals_.pop_front();
}

// The workers take turns, so that no one's members pile up.
CollectiveRun CollectiveGroups::Next() {
  while (ready_.empty() && !unfinished_.empty()) {
    Worker& worker = unfinished_.front();
    std::optional<Event> event = worker.source->Next();
    auto member = event ? MemberIn(*event) : std::nullopt;
    if (member && worker.groups.contains(member->group_key)) {
      Add(worker.job, std::move(*member));
      unfinished_.push_back(std::move(worker));
    } else if (event) {
      continue;
    }
    unfinished_.pop_front();
  }
  while (ready_.empty() && !arrivals_.empty()) CloseOldest();
  if (ready_.empty()) return {};
  CollectiveRun run = std::move(ready_.front());
  ready_.pop_front();
  return run;
}

}  // namespace tfreplay
