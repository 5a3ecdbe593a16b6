#include "replay/collective_groups.h"

#include "base/text.h"
#include "core/op_names.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

// The first versions of the ops have attrs, and the later ones inputs. 0 if it has neither.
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

CollectiveGroups::CollectiveGroups(std::vector<Recording*> sources) {
  bool has_whole_group = false;
  for (Recording* source : sources) {
    source->Rewind(TensorValues::kSkip);
    while (std::optional<Event> event = source->Next()) {
      if (const auto* used = std::get_if<OpDefinitions>(&*event)) ops_.Add(used->op_list);
      if (const auto* process = std::get_if<ProcessBegin>(&*event);
          process != nullptr && process_.tensorflow_version.empty())
        process_ = *process;
      if (const auto member = MemberIn(*event)) {
        std::set<std::string>& devices = devices_[member->group_key];
        devices.insert(member->node.device());
        has_whole_group |= std::ssize(devices) >= member->group_size;
      }
    }
    source->Rewind(TensorValues::kRead);
  }
  if (has_whole_group) unfinished_.assign(sources.begin(), sources.end());
}

std::optional<CollectiveMember> CollectiveGroups::MemberIn(Event& event) const {
  auto* taken = std::get_if<ValueTaken>(&event);
  if (taken == nullptr || taken->value.kind != OutsideKind::kCollective) return std::nullopt;
  CollectiveMember member{.value = std::move(taken->value)};
  if (!member.value.status.ok() || member.value.outputs.size() != 1 ||
      !member.node.ParseFromString(member.value.draws) || !IsCollective(member.node.op()))
    return std::nullopt;
  const tf::OpDef* op = ops_.Find(member.node.op());
  if (op == nullptr) return std::nullopt;
  member.group_size = ParameterOf(member, *op, "group_size");
  member.group_key = ParameterOf(member, *op, "group_key");
  member.instance_key = ParameterOf(member, *op, "instance_key");
  return member.group_size > 0 ? std::optional(std::move(member)) : std::nullopt;
}

std::optional<CollectiveMember> CollectiveGroups::NextMemberOf(Recording& source) const {
  while (std::optional<Event> event = source.Next()) {
    auto member = MemberIn(*event);
    if (member && devices_.contains(member->group_key) &&
        std::ssize(devices_.at(member->group_key)) >= member->group_size)
      return member;
  }
  return std::nullopt;
}

std::vector<CollectiveMember> CollectiveGroups::Add(CollectiveMember member) {
  // More members than one step has. An older one has lost its peers, as to a crash.
  constexpr size_t kMostWaiting = 4096;
  const bool shares_result =
      !IsOneOf(member.node.op(), {"CollectiveAllToAll", "CollectiveReduceScatter"});
  const RunKey key{
      member.group_key, member.instance_key,
      shares_result ? std::hash<std::string_view>()(member.value.outputs[0].bytes()) : 0};
  Rank rank;
  for (const std::string& part : Split(member.node.device(), '/')) {
    const size_t colon = part.rfind(':');
    const auto number = ParseNumber<uint64_t>(part.substr(colon + 1));
    rank.emplace_back(number ? part.substr(0, colon) : part, number.value_or(0));
  }
  const int64_t size = member.group_size;
  auto& by_rank = waiting_[key];
  by_rank[rank].push_back(std::move(member));
  std::vector<CollectiveMember> members;
  if (std::ssize(by_rank) != size) {
    if (std::ranges::count(arrivals_, key) == 0) arrivals_.push_back(key);
    if (arrivals_.size() > kMostWaiting) {
      waiting_.erase(arrivals_.front());
      arrivals_.pop_front();
    }
    return members;
  }
  for (auto& [ignored, queue] : by_rank) {
    members.push_back(std::move(queue.front()));
    queue.pop_front();
  }
  std::erase_if(by_rank, [](const auto& entry) { return entry.second.empty(); });
  if (by_rank.empty()) {
    waiting_.erase(key);
    std::erase(arrivals_, key);
  }
  return members;
}

// The sources take turns, so that no worker's members pile up.
std::vector<CollectiveMember> CollectiveGroups::Next() {
  while (!unfinished_.empty()) {
    Recording* source = unfinished_.front();
    unfinished_.pop_front();
    std::optional<CollectiveMember> member = NextMemberOf(*source);
    if (!member) continue;
    unfinished_.push_back(source);
    if (auto members = Add(std::move(*member)); !members.empty()) return members;
  }
  return {};
}

}  // namespace tfreplay
