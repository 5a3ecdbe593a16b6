#include "measure/turns.h"
#include <limits>
#include <mutex>
#include <thread>

#include "core/assertion.h"

namespace tfreplay {

void Turns::Run(size_t sides, size_t first, const std::function<void(size_t, Turns&)>& work) {
  TFREPLAY_ASSERT(first < sides);
  Turns turns(sides, first);
  std::exception_ptr failure;  // Touched only in a turn.
  const auto run_side = [&](size_t side) {
    std::unique_lock lock(turns.mutex_);
    turns.Await(lock, side);
    lock.unlock();
    try {
      if (!failure) work(side, turns);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    turns.progress_[side] = std::numeric_limits<double>::infinity();
    turns.HandOver();
  };
  std::vector<std::jthread> threads;
  while (threads.size() < sides) threads.emplace_back(run_side, threads.size());
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

void Turns::Reached(double progress, const Freezer& while_frozen) {
  std::unique_lock lock(mutex_);
  const size_t side = current_;
  progress_[side] = progress;
  if (Clock::now() < turn_end_ || Next() == side) return;
  while_frozen([&] {
    HandOver();
    Await(lock, side);
  });
}

// A tie stays with the side that has the turn, so long steps go ABBA and no side is always first.
size_t Turns::Next() const {
  size_t next = current_;
  for (size_t step = 1; step < progress_.size(); ++step) {
    if (const size_t side = (current_ + step) % progress_.size(); progress_[side] < progress_[next])
      next = side;
  }
  return next;
}

void Turns::HandOver() {
  current_ = Next();
  changed_.notify_all();
}

void Turns::Await(std::unique_lock<std::mutex>& lock, size_t side) {
  constexpr Seconds kTurn{0.02};
  changed_.wait(lock, [&] { return current_ == side; });
  turn_end_ = After(kTurn);
}

}  // namespace tfreplay
