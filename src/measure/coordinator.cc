#include "measure/coordinator.h"

#include <bit>

#include <fmt/core.h>
#include <algorithm>
#include <mutex>
#include <utility>
#include "base/text.h"
#include "graph/tensor_name.h"
#include "measure/timed_calls.h"
#include "trace/trace_options.h"

namespace tfreplay {
namespace {

Request Targeting(const std::string& op) {
  return RequestFor({.targets = {std::string(TensorName::Parse(op).node)}});
}

}  // namespace

Coordinator::Coordinator(WorkerSession& session, std::vector<QueueRunner> runners,
                         Seconds close_limit)
    : session_(session), runners_(std::move(runners)), close_limit_(close_limit) {
  const std::lock_guard lock(mutex_);
  for (size_t runner = 0; runner < runners_.size(); ++runner) {
    unfinished_threads_ += enqueuing_.emplace_back(runners_[runner].enqueue_ops.size());
    for (const std::string& op : runners_[runner].enqueue_ops) {
      traces_[op];
      threads_.emplace_back([this, runner, &op] { Enqueue(runner, op); });
    }
  }
}

void Coordinator::Enqueue(size_t runner, const std::string& op) {
  Status status;
  for (uint64_t count = 1; status.ok() && !is_stopping_; ++count) {
    Request request = Targeting(op);
    // Ever more seldom, and in software alone: a hardware tracer serves one run at a time.
    request.wants_metadata = std::has_single_bit(count);
    if (request.wants_metadata) request.run_options = WithTraceLevel("", TraceLevel::kSoftware);
    // A full queue holds an enqueue for as long as nobody takes from it.
    Response response = session_.Call({.request = std::move(request)}, kForever).response;
    status = std::move(response.status);
    if (response.run_metadata.empty()) continue;
    const std::lock_guard lock(mutex_);
    traces_[op] = std::move(response.run_metadata);
    changed_.notify_all();
  }
  End(runner, op, status);
}

void Coordinator::End(size_t runner, const std::string& op, const Status& status) {
  const QueueRunner& own = runners_[runner];
  const bool has_failed = !status.ok() && std::ranges::count(own.closed_codes, status.code) == 0 &&
                          session_.is_alive() && !(is_stopping_ && status.code == Code::kCancelled);
  std::unique_lock lock(mutex_);
  if (has_failed)
    errors_.push_back(
        {status.code, fmt::format("the queue runner's {} failed: {}", op, status.message)});
  const bool is_last = --enqueuing_[runner] == 0;
  lock.unlock();

  if (has_failed) CancelAll();
  const Status closed = is_last && !is_stopping_ ? RunOp(own.close_op, kForever) : Status{};

  lock.lock();
  if (!closed.ok() && !is_stopping_ && session_.is_alive())
    errors_.push_back({closed.code, fmt::format("the queue runner's {} failed: {}", own.close_op,
                                                closed.message)});
  --unfinished_threads_;
  changed_.notify_all();
}

Status Coordinator::RunOp(const std::string& op, Seconds limit) {
  return op.empty() ? Status{} : session_.Call({.request = Targeting(op)}, limit).response.status;
}

void Coordinator::CancelAll() {
  if (is_stopping_.exchange(true)) return;
  const auto deadline = After(close_limit_);
  for (const QueueRunner& runner : runners_)
    RunOp(runner.cancel_op.empty() ? runner.close_op : runner.cancel_op, deadline - Clock::now());
}

Status Coordinator::status() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> messages;
  for (const Status& error : errors_) {
    if (std::ranges::count(messages, error.message) == 0) messages.push_back(error.message);
  }
  return errors_.empty() ? Status{} : Status{errors_.front().code, Join(messages, "\n")};
}

std::vector<std::string> Coordinator::Traces() {
  // An enqueue's reply may come just after that of the run which it served.
  constexpr Seconds kPatience{1};
  std::unique_lock lock(mutex_);
  const auto has_all = [&] {
    return unfinished_threads_ == 0 ||
           std::ranges::none_of(traces_, [](const auto& entry) { return entry.second.empty(); });
  };
  if (!std::exchange(has_waited_for_traces_, true))
    changed_.wait_until(lock, After(kPatience), has_all);
  std::vector<std::string> traces;
  for (const auto& [op, trace] : traces_) {
    if (!trace.empty()) traces.push_back(trace);
  }
  return traces;
}

Status Coordinator::Stop() {
  const auto deadline = After(close_limit_);
  CancelAll();
  std::unique_lock lock(mutex_);
  const bool have_stopped =
      changed_.wait_until(lock, deadline, [&] { return unfinished_threads_ == 0; });
  lock.unlock();
  if (!have_stopped) session_.runtime().KillAsHung();
  threads_.clear();
  return status();
}

}  // namespace tfreplay
