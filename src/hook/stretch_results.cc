#include "hook/stretch_results.h"

#include <bit>

#include "hook/connection.h"
#include "hook/host.h"
#include "hook/open_calls.h"

namespace tfreplay::hook {
namespace {

// Storing a tensor of this size costs less than waiting to learn whether it is needed.
constexpr uint64_t kSmallTensor = 4096;

bool IsCounted(const EagerTensor& tensor) {
  return tensor.origin != EagerTensor::Origin::kVariable;
}

}  // namespace

void StretchResults::Open(uint64_t stretch) {
  open_ = stretch;
  is_differentiating_ = false;
}

void StretchResults::NoteMade(EagerTensor& tensor, std::string_view op) {
  tensor.is_owed = true;
  if (is_differentiating_ && tensor.bytes > kSmallTensor)
    tensor.gradient_kind = std::hash<std::string_view>()(op) + tensor.bytes;
  if (IsCounted(tensor)) ends_.NoteMade(tensor);
}

void StretchResults::NoteUse(EagerTensor& tensor) {
  if (!tensor.is_used && tensor.is_owed && IsCounted(tensor)) ends_.NoteFirstUse(tensor);
  tensor.is_used = true;
}

void StretchResults::Record(EagerTensor& tensor) {
  if (!tensor.is_owed) return;
  Guarded([&] {
    Tensor value = FindHost()->eager->Read(tensor.handle);
    if (tensor.stretch == open_) ends_.NoteResult(value);
    Send(ipc::StretchPart(ipc::StretchResult{tensor.stretch, tensor.name, std::move(value)}));
  });
  Discharge(tensor);
}

void StretchResults::Discharge(EagerTensor& tensor) {
  if (!std::exchange(tensor.is_owed, false)) return;
  if (tensor.stretch == open_ && IsCounted(tensor)) ends_.NoteGone(tensor);
  const auto debt = debts_.find(tensor.stretch);
  if (debt == debts_.end() || --debt->second.tensors > 0) return;
  debts_.erase(debt);
  Send(ipc::StretchPart(ipc::StretchSettled{tensor.stretch}));
}

// An op's later outputs are often scratch space, or are left unset. A backward pass computes
// gradients that nobody asked for, such as the input batch's. Those would double the file, so only
// the 1st, the 16th, the 256th and so on of each op and size count.
bool StretchResults::IsIgnoredResult(const EagerTensor& tensor) {
  constexpr size_t kMostKinds = 4096;
  if (!tensor.is_owed || tensor.is_used || tensor.name.slot != 0 || !IsCounted(tensor))
    return false;
  if (tensor.gradient_kind == 0) return true;
  if (by_products_.size() >= kMostKinds) by_products_.clear();
  const uint64_t count = ++by_products_[tensor.gradient_kind];
  return std::has_single_bit(count) && std::countr_zero(count) % 4 == 0;
}

void StretchResults::NoteDropped(EagerTensor& tensor) {
  IsIgnoredResult(tensor) ? Record(tensor) : Discharge(tensor);
}

void StretchResults::Close() {
  Debt debt{.sequence = NextSequence(), .sent_bytes = SentBytes()};
  for (EagerTensor* tensor : tensors_.OwedBy(open_)) {
    const bool is_unused = !tensor->is_used && tensor->name.slot == 0 && IsCounted(*tensor);
    if (tensor->bytes <= kSmallTensor || is_unused) Record(*tensor);
    if (!tensor->is_owed) continue;
    ++debt.tensors;
    debt.bytes += tensor->bytes;
  }
  const uint64_t stretch = std::exchange(open_, 0);
  if (debt.tensors == 0) return Send(ipc::StretchPart(ipc::StretchSettled{stretch}));
  debts_[stretch] = debt;
}

void StretchResults::Settle(Which which) {
  constexpr uint64_t kMostCalls = 256;
  constexpr uint64_t kMostBytesEach = 8;
  constexpr uint64_t kFewestBytes = 16'000'000;
  std::vector<uint64_t> due;
  for (const auto& [stretch, debt] : debts_) {
    if (which == Which::kAll || NextSequence() - debt.sequence > kMostCalls ||
        SentBytes() - debt.sent_bytes > std::max(kFewestBytes, kMostBytesEach * debt.bytes))
      due.push_back(stretch);
  }
  for (const uint64_t stretch : due) {
    for (EagerTensor* tensor : tensors_.OwedBy(stretch)) Record(*tensor);
  }
}

}  // namespace tfreplay::hook
