#include "worker/turn_table.h"

#include <algorithm>
#include <utility>

namespace tfreplay::worker {

TurnTable::TurnTable(KernelOrder order) : order_(std::move(order)), turns_(order_.turns.size()) {
  for (size_t i = 0; i < turns_.size(); ++i) {
    unclaimed_[order_.turns[i].node].push_back(i);
    turns_[i].waits = order_.turns[i].after.size();
    for (const uint64_t earlier : order_.turns[i].after) turns_[earlier].later.push_back(i);
  }
  for (const std::string& node : order_.unseen) unclaimed_.try_emplace(node);
  MarkLookalikes();
}

void TurnTable::MarkLookalikes() {
  std::map<std::pair<std::string_view, int64_t>, std::map<uint64_t, int>> counts;  // By frame.
  for (const KernelOrder::Turn& turn : order_.turns)
    ++counts[{turn.node, turn.iteration}][turn.frame];
  for (size_t i = 0; const KernelOrder::Turn& turn : order_.turns) {
    const auto& by_frame = counts[{turn.node, turn.iteration}];
    turns_[i].shares_position = by_frame.at(turn.frame) > 1;
    turns_[i].shares_iteration = turns_[i].shares_position || by_frame.size() > 1;
    ++i;
  }
}

std::optional<size_t> TurnTable::Find(const std::string& node, Position position) {
  const auto found = unclaimed_.find(node);
  if (found == unclaimed_.end() || found->second.empty()) return std::nullopt;
  const std::deque<size_t>& own = found->second;
  // The iterations of a loop may run in any order.
  const auto first = std::ranges::find(own, position.iteration,
                                       [&](size_t turn) { return order_.turns[turn].iteration; });
  if (first == own.end()) {
    // Some builds do not tell the iteration, which matters only in a loop.
    is_kept_ &=
        own.size() == 1 && std::max(position.iteration, order_.turns[own[0]].iteration) <= 0;
    return own[0];
  }
  if (!turns_[*first].shares_iteration || !is_kept_) return *first;
  const auto exact = std::find_if(first, own.end(), [&](size_t turn) {
    return order_.turns[turn].iteration == position.iteration &&
           order_.turns[turn].frame == position.frame;
  });
  is_kept_ = exact != own.end() && !turns_[*exact].shares_position;
  return exact != own.end() ? *exact : *first;
}

std::optional<size_t> TurnTable::Claim(const std::string& node, Position position) {
  const std::optional<size_t> turn = Find(node, position);
  if (turn) {
    std::deque<size_t>& own = unclaimed_[node];
    own.erase(std::ranges::find(own, *turn));
  } else {
    NoteRunOutOfTurn(node);
  }
  return turn;
}

void TurnTable::Wait(Work work, Due& due) {
  Turn& turn = turns_[work.turn];
  if (turn.waits == 0) return due.push_back(std::move(work));
  turn.work.push_back(std::move(work));
  ++waiting_;
}

void TurnTable::End(size_t turn, Due& due) {
  for (std::vector<size_t> ended = {turn}; !ended.empty(); ++ended_) {
    const size_t index = ended.back();
    ended.pop_back();
    for (const size_t later : turns_[index].later) {
      Turn& next = turns_[later];
      if (--next.waits > 0) continue;
      if (next.is_skipped) ended.push_back(later);
      waiting_ -= next.work.size();
      for (Work& work : std::exchange(next.work, {})) due.push_back(std::move(work));
    }
  }
}

void TurnTable::Skip(const std::function<bool(const std::string&)>& is_absent, Due& due) {
  for (auto& [node, own] : unclaimed_) {
    if (own.empty() || !is_absent(node)) continue;
    is_kept_ = false;
    for (const size_t turn : std::exchange(own, {})) {
      turns_[turn].is_skipped = true;
      if (turns_[turn].waits == 0) End(turn, due);
    }
  }
}

std::set<std::string> TurnTable::Awaited() const {
  std::set<std::string> awaited;
  for (const auto& [node, own] : unclaimed_) {
    if (std::ranges::any_of(own, [&](size_t turn) { return turns_[turn].waits == 0; }))
      awaited.insert(node);
  }
  return awaited;
}

}  // namespace tfreplay::worker
