#include "measure/turns.h"
#include <limits>
#include <mutex>
#include <thread>

namespace tfreplay {

void Turns::Run(size_t sides, size_t first, const std::function<void(size_t, Turns&)>& work) {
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

void Turns::Reached(double progress) {
  std::unique_lock lock(mutex_);
  const size_t side = current_;
  progress_[side] = progress;
  if (Clock::now() < turn_end_) return;
  HandOver();
  Await(lock, side);
}

// A tie stays with the side that has the turn, so long steps go ABBA and no side is always first.
void Turns::HandOver() {
  const size_t from = current_;
  for (size_t step = 1; step < progress_.size(); ++step) {
    if (const size_t side = (from + step) % progress_.size(); progress_[side] < progress_[current_])
      current_ = side;
  }
  if (current_ != from) changed_.notify_all();
}

void Turns::Await(std::unique_lock<std::mutex>& lock, size_t side) {
  constexpr Seconds kTurn{0.02};
  changed_.wait(lock, [&] { return current_ == side; });
  turn_end_ = After(kTurn);
}

}  // namespace tfreplay
