#include "hook/snapshots.h"

#include <algorithm>
#include <bit>

#include "core/byte_count.h"
#include "hook/connection.h"

namespace tfreplay::hook {

bool ChecksVariables() { return Orders().options.variables_every != 0; }

bool CheckSchedule::CountCall() {
  constexpr uint64_t kFirstCalls = 32;
  constexpr uint64_t kSmall = 256'000;
  constexpr uint64_t kLarge = 100'000'000;
  const uint64_t every = Orders().options.variables_every;
  ++calls_;
  if (every == ipc::CaptureOptions::kSparse) {
    const int doublings = last_bytes_ < kLarge ? 2 : 4;
    const bool is_power = std::has_single_bit(calls_) && std::countr_zero(calls_) % doublings == 0;
    is_due_ |= is_power || (calls_ <= kFirstCalls && last_bytes_ <= kSmall);
  } else {
    is_due_ |= every != 0 && calls_ % every == 0;
  }
  return is_due_ && !AnyCallIsOpen();
}

void CheckSchedule::Checked(uint64_t bytes) {
  is_due_ = false;
  last_bytes_ = bytes;
}

bool SnapshotRequests::AnyWasMade() {
  const ipc::Control& orders = Orders();
  return orders.options.snapshot_every > 0 || orders.snapshot_from[0] > 0 ||
         orders.snapshot_from[1] > 0;
}

bool SnapshotRequests::Take() {
  const uint64_t before = served_;
  for (const uint64_t from : Orders().snapshot_from) {
    if (from > served_ && from <= NextSequence()) served_ = from;
  }
  if (const uint64_t every = Orders().options.snapshot_every; every > 0)
    served_ = std::max(served_, NextSequence() / every * every);
  return served_ != before;
}

SnapshotSender::SnapshotSender(const void* session, Snapshot::Use use,
                               std::function<bool()> is_undisturbed)
    : is_undisturbed_(std::move(is_undisturbed)),
      message_{reinterpret_cast<uintptr_t>(session), {.use = use}} {}

void SnapshotSender::Add(Snapshot::Entry entry) {
  constexpr uint64_t kLargestMessage = 16'000'000;
  if (!std::ranges::all_of(entry.values, &Tensor::has_value)) return;
  if (bytes_ - sent_bytes_ >= kLargestMessage) Finish();
  bytes_ += ByteCount(entry.values);
  message_.snapshot.entries.push_back(std::move(entry));
}

bool SnapshotSender::Finish() {
  Snapshot& snapshot = message_.snapshot;
  snapshot.raced = is_undisturbed_ ? !is_undisturbed_() : !quiet_.holds();
  const bool restores = snapshot.use == Snapshot::Use::kRestore;
  if (restores || (!snapshot.raced && !snapshot.entries.empty())) Send(message_);
  snapshot.entries.clear();
  sent_bytes_ = bytes_;
  return restores || !snapshot.raced;
}

}  // namespace tfreplay::hook
