#include "cli/prompt.h"

#include <unistd.h>

#include <fmt/core.h>
#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include "base/descriptor.h"
#include "cli/terminal.h"
#include "report/watched_tensor.h"
#include "tensor/elements.h"
#include "tensor/slice.h"
#include "tfdbg/events.h"
#include "tfdbg/watched_summary.h"

namespace tfreplay::cli {
namespace {

// The first kCommandsAtStop of them need a client that has stopped.
constexpr size_t kCommandsAtStop = 5;
const std::vector<std::string> kCommands = {"print",    "summary", "set",    "step",
                                            "continue", "nan",     "enable", "disable",
                                            "break",    "keys",    "quit",   "help"};

// A closed standard output must not end the clients' runs.
void Show(const std::string& text) { WriteAll(STDOUT_FILENO, PrintableLines(text) + "\n"); }

std::pair<std::string, std::string> SplitCommand(const std::string& line) {
  static const std::map<std::string, std::string> kShort = {
      {"p", "print"}, {"s", "step"}, {"c", "continue"}, {"b", "break"}, {"q", "quit"}};
  constexpr const char* kBlank = " \t\r";
  const size_t start = std::min(line.find_first_not_of(kBlank), line.size());
  const size_t end = std::min(line.find_first_of(" \t\r[", start), line.size());
  const size_t argument = std::min(line.find_first_not_of(kBlank, end), line.size());
  const std::string word = line.substr(start, end - start);
  return {kShort.contains(word) ? kShort.at(word) : word,
          line.substr(argument, line.find_last_not_of(kBlank) + 1 - argument)};
}

bool NeedsStop(const std::string& command) {
  return std::ranges::count(std::span(kCommands).first(kCommandsAtStop), command) > 0;
}

Tensor Filled(const Tensor& like, const std::string& text) {
  const auto number = ParseNumber<double>(text);
  if (!number || !like.has_value() || DTypeSize(like.dtype()) == 0)
    throw Error("`set` takes one number, such as 0, for a tensor of numbers");
  return Cast(
      Tensor::FromValues(DType::kFloat64, like.shape(), std::vector(like.element_count(), *number)),
      like.dtype());
}

DebugTensor WithSummary(DebugTensor tensor) {
  if (tensor.value.has_value()) tensor.summary = WatchedSummary(tensor.key, tensor.value);
  return tensor;
}

}  // namespace

Prompt::Prompt(Gates& gates, Options options, std::function<void()> finish)
    : gates_(gates), options_(options), finish_(std::move(finish)) {
  SetMode(false, options.stops_at_nan);
}

void Prompt::SetMode(bool steps, bool stops_at_nan) {
  steps_ = steps;
  stops_at_nan_ = stops_at_nan;
  gates_.HoldAll(steps || stops_at_nan);
}

std::optional<Tensor> Prompt::Received(uint64_t run, const DebugTensor& tensor, bool waits) {
  if (!waits && !options_.lists_tensors) return std::nullopt;
  const DebugTensor shown = WithSummary(tensor);
  const std::string text = fmt::format("run {}  {}", run, WatchedTensorText(shown));
  std::unique_lock lock(mutex_);
  const auto is_bad = [&] {
    return stops_at_nan_ && shown.summary && shown.summary->has_nan_or_infinity();
  };
  const auto stops = [&] {
    return waits && (is_bad() || steps_ || gates_.IsBreakpoint(tensor.key));
  };
  changed_.wait(lock, [&] { return stop_ == nullptr || !stops(); });
  const bool is_first_nan = is_bad();
  if (!stops()) {
    if (options_.lists_tensors) Show(text);
    return std::nullopt;
  }
  Show((is_first_nan ? "stopped at a NaN or an infinity: " : "stopped: ") + text);
  SetMode(false, stops_at_nan_ && !is_first_nan);
  return Hold(shown, lock);
}

std::optional<Tensor> Prompt::Hold(const DebugTensor& tensor, std::unique_lock<std::mutex>& lock) {
  Stop stop{tensor};
  stop_ = &stop;
  Work();
  changed_.wait(lock, [&] { return stop.is_over || !has_input_; });
  stop_ = nullptr;
  changed_.notify_all();
  return std::move(stop.replacement);
}

void Prompt::Ended(uint64_t run, uint64_t tensors) {
  const std::lock_guard lock(mutex_);
  Show(fmt::format("run {} ended: {}", run, Count(tensors, "tensor")));
  if (++runs_ == options_.most_runs) finish_();
}

void Prompt::Enter(const std::string& line) {
  const std::lock_guard lock(mutex_);
  lines_.push_back(line);
  Work();
}

void Prompt::EndInput() {
  const std::lock_guard lock(mutex_);
  has_input_ = false;
  changed_.notify_all();
}

void Prompt::Close() {
  std::unique_lock lock(mutex_);
  lines_.clear();
  lock.unlock();
  EndInput();
}

void Prompt::Work() {
  const auto is_stopped = [&] { return stop_ != nullptr && !stop_->is_over; };
  for (; !lines_.empty(); lines_.pop_front()) {
    const auto [command, argument] = SplitCommand(lines_.front());
    if (NeedsStop(command) && !is_stopped() && options_.is_script) return;
    try {
      if (NeedsStop(command) && !is_stopped())
        throw Error("no client is stopped; set a breakpoint with `break KEY`");
      NeedsStop(command) ? ExecuteAtStop(command, argument) : Execute(command, argument);
    } catch (const std::exception& error) {
      Tell(error.what());
    }
  }
  if (is_stopped() && !options_.is_script) WriteAll(STDERR_FILENO, "(tfreplay) ");
}

void Prompt::ExecuteAtStop(const std::string& command, const std::string& argument) {
  constexpr int64_t kMostShown = 1000;
  const DebugTensor& tensor = stop_->tensor;
  if (command == "print")
    return Show(
        TensorText(SliceOf(stop_->replacement.value_or(tensor.value), argument), kMostShown));
  if (command == "summary") return Show(WatchedTensorText(tensor) + "  on " + tensor.device);
  if (command == "set") {
    stop_->replacement = Filled(tensor.value, argument);
    return Tell("`tfreplay watch` goes on with that value; TensorFlow's own client ignores it");
  }
  SetMode(command == "step", stops_at_nan_);
  stop_->is_over = true;
  changed_.notify_all();
}

void Prompt::Execute(const std::string& command, const std::string& argument) {
  static const std::map<std::string, GateState> kStates = {{"disable", GateState::kDisabled},
                                                           {"enable", GateState::kReadOnly},
                                                           {"break", GateState::kReadWrite}};
  if (const auto state = kStates.find(command); state != kStates.end()) {
    if (argument.empty())
      throw Error("`" + command + "` takes a watch key, such as dense/Relu:0; `keys` lists them");
    Show(command + " " + gates_.Set(argument, state->second));
  } else if (command == "nan") {
    SetMode(false, true);
    if (stop_ != nullptr) ExecuteAtStop("continue", "");
  } else if (command == "keys") {
    for (const auto& [key, wanted] : gates_.Wanted())
      Show(fmt::format("{}  {}", key.ToString(),
                       gates_.IsBreakpoint(key)
                           ? "breakpoint"
                           : (wanted == GateState::kDisabled ? "closed, if it is gated" : "open")));
  } else if (command == "quit") {
    finish_();
  } else if (command == "help") {
    WriteAll(STDOUT_FILENO, kHelp);
  } else if (!command.empty()) {
    throw Error("there is no command " + command + Suggestion(command, kCommands));
  }
}

}  // namespace tfreplay::cli
