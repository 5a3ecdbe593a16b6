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
const CApi* failure_api = nullptr;

// A ring of the latest failures. It has no lock, since a fork could leave a lock held.
std::array<std::atomic<Status*>, 32> latest_failures{};
std::atomic<size_t> failure_count{0};

thread_local bool is_failing = false;  // The functions call each other.

void NoteFailure(const void* status) noexcept {
  constexpr size_t kLongestMessage = 4096;
  const auto* box = static_cast<const TfStatus*>(status);
  if (failure_api->get_code(box) == 0) return;
  try {
    auto failure = std::make_unique<Status>(ReadStatus(*failure_api, box));
    // An op that calls a function only passes on the error of an op in it.
    if (failure->message.find("\t [[") != std::string::npos) return;
    failure->message.resize(std::min(failure->message.size(), kLongestMessage));
    delete latest_failures[failure_count++ % latest_failures.size()].exchange(failure.release());
  } catch (const std::exception&) {
    // The kernel fails as it would have.
  }
}

template <size_t kIndex>
void FailKernel(void* context, void* first, void* second, void* third) {
  const FailureTap& tap = failure_taps[kIndex];
  const bool is_inner = std::exchange(is_failing, true);
  if (!is_inner) NoteFailure(tap.takes_place ? third : first);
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

void TapKernelFailures(const CApi& api, ImportTable& imports) {
  failure_api = &api;
  // The loader's lock is held while imports are visited, so symbols are looked up between visits.
  std::array<std::string, failure_taps.size()> symbols;
  imports.Redirect([&](std::string_view /*library*/, std::string_view symbol) {
    if (const int tap = FailureTapFor(symbol); tap >= 0) symbols[tap] = symbol;
    return nullptr;
  });
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (failure_taps[i].original == nullptr && !symbols[i].empty())
      failure_taps[i] = {api.library.Address(symbols[i].c_str()), TakesPlace(symbols[i])};
  }
  const std::array replacements = {&FailKernel<0>, &FailKernel<1>, &FailKernel<2>, &FailKernel<3>,
                                   &FailKernel<4>};
  imports.Redirect([&](std::string_view /*library*/, std::string_view symbol) -> void* {
    const int tap = FailureTapFor(symbol);
    if (tap < 0 || symbol != symbols[tap] || failure_taps[tap].original == nullptr) return nullptr;
    return reinterpret_cast<void*>(replacements[tap]);
  });
}

std::vector<std::string> TakeRivalErrors(const Status& reported) {
  std::vector<std::string> rivals;
  if (reported.ok()) return rivals;
  bool has_met_reported = false;
  for (std::atomic<Status*>& slot : latest_failures) {
    const std::unique_ptr<Status> failure(slot.exchange(nullptr));
    if (!failure || failure->code != reported.code) continue;
    if (!has_met_reported && reported.message.find(failure->message) != std::string::npos) {
      has_met_reported = true;
    } else {
      rivals.push_back(std::move(failure->message));
    }
  }
  return rivals;
}

}  // namespace tfreplay::abi
