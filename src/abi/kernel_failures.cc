#include "abi/kernel_failures.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <utility>

namespace tfreplay::abi {
namespace {

// Two of the functions have an overload that takes a file and a line before the status.
struct FailureTap {
  void* original = nullptr;
  bool takes_place = false;
};
std::array<FailureTap, 5> failure_taps;
const KernelApi* failure_api = nullptr;

struct Failure {
  Status status;
  std::string node;  // Empty if unknown.
  uint64_t number = 0;
};

// A ring of the latest failures. It has no lock, since a fork could leave a lock held.
std::array<std::atomic<Failure*>, 32> latest_failures{};
std::atomic<uint64_t> failure_count{0};

thread_local bool is_failing = false;  // The functions call each other.

// The two constant folders run kernels under these step ids, even those of a branch that is not
// taken, and go on if one fails.
bool IsFolding(void* context) {
  const int64_t step = KernelContext(*failure_api, nullptr, context, DeviceKind::kOther).step_id();
  return step == 0 || step == -1;
}

void NoteFailure(void* context, const void* status) noexcept {
  constexpr size_t kLongestMessage = 4096;
  const auto* box = static_cast<const TfStatus*>(status);
  if (failure_api->api.get_code(box) == 0 || IsFolding(context)) return;
  try {
    auto failure = std::make_unique<Failure>(Failure{ReadStatus(failure_api->api, box), ""});
    std::string& message = failure->status.message;
    // An op that calls a function only passes on the error of an op in it.
    if (message.find("\t [[") != std::string::npos) return;
    message.resize(std::min(message.size(), kLongestMessage));
    failure->node = NodeNameIn(*failure_api, context);
    const uint64_t number = failure->number = failure_count++;
    delete latest_failures[number % latest_failures.size()].exchange(failure.release());
  } catch (const std::exception&) {
    // The kernel fails as it would have.
  }
}

template <size_t kIndex>
void FailKernel(void* context, void* first, void* second, void* third) {
  const FailureTap& tap = failure_taps[kIndex];
  const bool is_inner = std::exchange(is_failing, true);
  if (!is_inner) NoteFailure(context, tap.takes_place ? third : first);
  reinterpret_cast<void (*)(void*, void*, void*, void*)>(tap.original)(context, first, second,
                                                                       third);
  is_failing = is_inner;
}

bool TakesPlace(std::string_view symbol) { return symbol.find("EPKci") != std::string_view::npos; }

// Negative for any other symbol.
int FailureTapFor(std::string_view symbol) {
  if (symbol.starts_with(kSetKernelStatus)) return 0;
  if (symbol.starts_with(kFailKernel)) return TakesPlace(symbol) ? 1 : 2;
  if (symbol.starts_with(kFailKernelLoudly)) return TakesPlace(symbol) ? 3 : 4;
  return -1;
}

}  // namespace

void TapKernelFailures(const KernelApi& api, ImportTable& imports) {
  failure_api = &api;
  // The loader's lock is held while imports are visited, so symbols are looked up between visits.
  std::array<std::string, failure_taps.size()> symbols;
  imports.Redirect([&](std::string_view /*library*/, std::string_view symbol) {
    if (const int tap = FailureTapFor(symbol); tap >= 0) symbols[tap] = symbol;
    return nullptr;
  });
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (failure_taps[i].original == nullptr && !symbols[i].empty())
      failure_taps[i] = {api.library.Address(symbols[i]), TakesPlace(symbols[i])};
  }
  const std::array replacements = {&FailKernel<0>, &FailKernel<1>, &FailKernel<2>, &FailKernel<3>,
                                   &FailKernel<4>};
  imports.Redirect([&](std::string_view /*library*/, std::string_view symbol) -> void* {
    const int tap = FailureTapFor(symbol);
    if (tap < 0 || symbol != symbols[tap] || failure_taps[tap].original == nullptr) return nullptr;
    return reinterpret_cast<void*>(replacements[tap]);
  });
}

uint64_t FailureCount() noexcept { return failure_count; }

std::vector<std::string> TakeRivalErrors(const Status& reported, uint64_t earlier_failures) {
  std::vector<std::string> rivals;
  if (reported.ok()) return rivals;
  const auto is_reported = [&](const std::string& part) {
    return reported.message.find(part) != std::string::npos;
  };
  for (std::atomic<Failure*>& slot : latest_failures) {
    const std::unique_ptr<Failure> failure(slot.exchange(nullptr));
    if (!failure || failure->number < earlier_failures) continue;
    // A cancellation may be the consequence of an error with any code.
    if (failure->status.code != reported.code && reported.code != Code::kCancelled) continue;
    std::string& message = failure->status.message;
    const std::string node = failure->node.empty() ? "" : "{{node " + failure->node + "}}";
    if (is_reported(message) && is_reported(node)) continue;
    if (!node.empty()) message += "\n\t [[" + node + "]]";
    // A kernel may fail once for each part of its work.
    if (std::ranges::count(rivals, message) == 0) rivals.push_back(std::move(message));
  }
  return rivals;
}

}  // namespace tfreplay::abi
