#include "watch/tap_reader.h"

#include <fmt/core.h>
#include <algorithm>
#include <mutex>
#include <numeric>

#include <utility>

namespace tfreplay {

void TapReader::Expect(CallId call, CoreMetadata metadata, WatchedSignature& signature) {
  const std::lock_guard lock(state_.mutex);
  metadata.executor_step_index = signature.runs++;
  calls_[call] = {std::move(metadata), &signature};
}

void TapReader::Await(CallId call) {
  std::unique_lock lock(state_.mutex);
  changed_.wait(lock, [&] { return has_ended_ || !calls_.contains(call); });
}

std::optional<TapAnswer> TapReader::OnEvent(TapEvent& event) {
  const std::lock_guard lock(state_.mutex);
  return std::visit([&](auto& content) { return Take(content); }, event);
}

void TapReader::OnEnd(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    state_.problems.Add(std::string("watching stopped: ") + error.what());
  }

  // A call in which TensorFlow died keeps what it had shown.
  const std::lock_guard lock(state_.mutex);
  while (!calls_.empty()) {
    TapEnd end{calls_.begin()->first, std::vector<uint32_t>(kernels_.size())};
    std::iota(end.kernels.rbegin(), end.kernels.rend(), 0);
    Take(end);
  }
  has_ended_ = true;
  changed_.notify_all();
}

std::optional<TapAnswer> TapReader::Take(TapBegin& begin) {
  Call& call = calls_.at(begin.call);
  ++state_.result.calls;
  if (state_.publisher != nullptr) {
    const Status status = state_.publisher->BeginRun(call.metadata, &call.run, Number(begin.call));
    state_.problems.Add(status);
    state_.has_no_url_left =
        Split(status.message, '\n').size() >= state_.options.publishing.urls.size();
    SendGraphs(call);
  }
  TapAnswer answer = NewAnswer();
  answer.dtypes = state_.options.dtypes;
  return answer;
}

std::optional<TapAnswer> TapReader::Take(TapKernel& kernel) {
  auto made = std::make_shared<WatchedKernel>(
      WatchedKernel{.device = kernel.device, .outputs = kernel.outputs});
  made->node.ParseFromString(kernel.definition);
  RestoreFeedNames(made->node);
  const Origins::Origin origin = calls_.at(kernel.call).signature->origins->Explain(made->node);
  made->is_chosen = kernel.outputs > 0 && state_.selection.Chooses(made->node, origin);
  if (made->is_chosen && !kernel.shows_values) ++state_.result.gpu_kernels;
  made->is_chosen &= kernel.shows_values;

  TapAnswer answer = NewAnswer();
  answer.modes[kernels_.size()] = ModesOf(*made);
  kernels_.push_back(std::move(made));
  return answer;
}

std::optional<TapAnswer> TapReader::Take(TapTensor& tapped) {
  Call& call = calls_.at(tapped.call);
  const WatchedKernel& kernel = *kernels_.at(tapped.kernel);
  // A dump's order is that of its times.
  call.last_time_us = std::max(call.last_time_us + 1, tapped.time_ns / 1000);
  const DebugTensor tensor{{kernel.node.name(), static_cast<int32_t>(tapped.slot)},
                           std::move(tapped.value),
                           kernel.device,
                           call.last_time_us,
                           kernel.node.op(),
                           tapped.iteration,
                           tapped.is_initialised ? std::optional(tapped.summary) : std::nullopt};
  ++state_.result.tensors;
  if (state_.options.on_tensor) state_.options.on_tensor(tapped.call, tensor);
  std::optional<Tensor> replacement;
  if (call.run) state_.problems.Add(call.run->Publish(tensor, &replacement));
  if (!tapped.waits) return std::nullopt;

  TapAnswer answer = NewAnswer();
  if (!replacement) return answer;
  last_overridden_ = tensor.key.ToString();
  if (TypeText(*replacement) == TypeText(tensor.value) && replacement->has_value()) {
    answer.replacement = std::move(replacement);
    ++state_.result.overrides;
  } else {
    state_.problems.Add(fmt::format("{} is a {}, so it was not overridden with a {}",
                                    last_overridden_, TypeText(tensor.value),
                                    TypeText(*replacement)));
  }
  return answer;
}

std::optional<TapAnswer> TapReader::Take(TapRefused& /*refused*/) {
  --state_.result.overrides;
  state_.problems.Add(
      last_overridden_ +
      " is a variable itself, so it was not overridden; override the node that reads it");
  return std::nullopt;
}

std::optional<TapAnswer> TapReader::Take(TapEnd& end) {
  Call& call = calls_.at(end.call);
  if (call.run || state_.is_rehearsal) {
    WatchedSignature& signature = *call.signature;
    const size_t before = signature.kernels.size();
    for (const uint32_t id : end.kernels) {
      const auto& kernel = kernels_.at(id);
      if (signature.known.emplace(kernel->device, kernel->node.name()).second)
        signature.kernels.push_back(kernel);
    }
    if (signature.kernels.size() > before) {
      signature.graphs = GraphsOf(signature.kernels, state_.debug_nodes);
      if (call.run) SendGraphs(call);
    }
  }
  if (call.run) state_.problems.Add(call.run->Close());
  calls_.erase(end.call);
  changed_.notify_all();
  return std::nullopt;
}

void TapReader::SendGraphs(Call& call) {
  for (const auto& [device, graph] : call.signature->graphs)
    state_.problems.Add(call.run->PublishGraph(device, graph));
}

std::vector<TapMode> TapReader::ModesOf(const WatchedKernel& kernel) const {
  std::vector<TapMode> modes(kernel.outputs, TapMode::kOff);
  for (int32_t slot = 0; TapMode & mode : modes) {
    if (!kernel.is_chosen || state_.is_rehearsal) break;
    mode = state_.options.wants_values ? TapMode::kValue : TapMode::kSummary;
    if (state_.publisher == nullptr) continue;
    const GateState gate = state_.publisher->GateOf({kernel.node.name(), slot++});
    mode = gate == GateState::kReadWrite
               ? TapMode::kBreak
               : (gate == GateState::kReadOnly ? TapMode::kValue : TapMode::kOff);
  }
  return modes;
}

TapAnswer TapReader::NewAnswer() {
  TapAnswer answer;
  const uint64_t changes = state_.publisher != nullptr ? state_.publisher->gate_changes() : 0;
  if (std::exchange(gate_changes_, changes) == changes) return answer;
  for (uint32_t id = 0; id < kernels_.size(); ++id) answer.modes[id] = ModesOf(*kernels_[id]);
  return answer;
}

}  // namespace tfreplay
