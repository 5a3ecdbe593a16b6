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
}

std::optional<size_t> TurnTable::Claim(const std::string& node, int64_t iteration) {
  const auto found = unclaimed_.find(node);
  if (found == unclaimed_.end()) return std::nullopt;
  std::deque<size_t>& own = found->second;
  if (own.empty()) {
    is_kept_ = false;
    return std::nullopt;
  }
  // The iterations of a loop may run in any order.
  auto chosen =
      std::ranges::find(own, iteration, [&](size_t turn) { return order_.turns[turn].iteration; });
  if (chosen == own.end()) chosen = own.begin();
  const size_t turn = *chosen;
  own.erase(chosen);
  return turn;
}

void TurnTable::Wait(Work work, Due& due) {
  Turn& turn = turns_[work.turn];
  if (turn.waits == 0) return due.push_back(std::move(work));
  turn.work = std::move(work);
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
      if (!next.work) continue;
      due.push_back(std::move(*next.work));
      next.work.reset();
      --waiting_;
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
