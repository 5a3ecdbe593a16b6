#include "calls/held_invocations.h"

#include <algorithm>
#include <utility>

namespace tfreplay {
namespace {

void ForEachTensor(auto& invocation, const auto& visit) {
  for (auto* tensors : {&invocation.arguments, &invocation.captured, &invocation.results})
    std::ranges::for_each(*tensors, visit);
  for (auto& value : invocation.values) {
    for (auto* tensors : {&value.inputs, &value.outputs}) std::ranges::for_each(*tensors, visit);
  }
}

}  // namespace

void HeldInvocations::Add(DatasetInvocation invocation) {
  ForEachTensor(invocation, [](Tensor& tensor) {
    if (tensor.has_value() && !tensor.storage().owner)
      tensor = {tensor.dtype(), tensor.shape(), Bytes::Own(std::string(tensor.bytes()))};
  });
  auto function = std::ranges::find_if(functions_, [&](const Function& held) {
    const DatasetInvocation& first = held.invocations.front();
    return first.process == invocation.process && first.function == invocation.function;
  });
  if (function == functions_.end()) function = functions_.emplace(function);
  function->invocations.push_back(std::move(invocation));
}

// The elements of a function that was removed may live on in a cache, so a few such are kept.
void HeldInvocations::NoteRemoval(const CallBegin& remove_function) {
  constexpr ptrdiff_t kMostRemoved = 16;
  for (Function& function : functions_) {
    const DatasetInvocation& first = function.invocations.front();
    function.is_removed |= first.process == remove_function.process &&
                           std::ranges::count(remove_function.request.targets, first.name) > 0;
  }
  ptrdiff_t excess = std::ranges::count(functions_, true, &Function::is_removed) - kMostRemoved;
  functions_.remove_if(
      [&](const Function& function) { return function.is_removed && excess-- > 0; });
}

void HeldInvocations::Forget(ProcessId process) {
  functions_.remove_if(
      [&](const Function& function) { return function.invocations.front().process == process; });
}

void HeldInvocations::WriteTo(EventSink& sink) {
  for (Function& function : std::exchange(functions_, {})) {
    for (DatasetInvocation& invocation : function.invocations) sink.Write(std::move(invocation));
  }
}

uint64_t BytesOfTensors(const DatasetInvocation& invocation) {
  uint64_t bytes = 0;
  ForEachTensor(invocation, [&](const Tensor& tensor) { bytes += tensor.bytes().size(); });
  return bytes;
}

}  // namespace tfreplay
