#include "calls/whole_calls.h"

#include <fmt/core.h>

namespace tfreplay {

bool CallPairer::Take(Event& event) {
  if (auto* begin = std::get_if<CallBegin>(&event)) {
    WholeCall& call = open_[begin->id];
    call.signature = &signatures_.Of(*begin);
    call.begin = std::move(*begin);
    return true;
  }
  auto* end = std::get_if<CallEnd>(&event);
  if (end == nullptr) return false;
  // If there is no entry, the call's beginning was in a damaged part, which has been reported.
  if (auto entry = open_.extract(end->id)) {
    entry.mapped().end = std::move(*end);
    visit_(entry.mapped());
  }
  return true;
}

void CallPairer::Finish() {
  for (const auto& [id, call] : open_) visit_(call);
}

void ForEachCall(Recording& source, TensorValues values,
                 const std::function<void(const WholeCall&)>& visit,
                 const std::function<void(const Event&)>& visit_other) {
  source.Rewind(values);
  CallPairer pairer(visit);
  while (auto event = source.Next()) {
    if (!pairer.Take(*event)) visit_other(*event);
  }
  pairer.Finish();
}

std::string NameAt(const std::vector<std::string>& names, size_t index) {
  return index < names.size() ? names[index] : "tensor_" + std::to_string(index);
}

std::optional<std::string> DescribeLoss(const Event& event) {
  if (const auto* gap = std::get_if<Gap>(&event)) return "the recording has a gap: " + gap->reason;
  const auto* damage = std::get_if<Damage>(&event);
  if (damage == nullptr) return std::nullopt;
  if (damage->kind == Damage::Kind::kTornTail) {
    return fmt::format(
        "the file is unfinished at byte {}: its writer was stopped or is still running, or the "
        "file was cut short",
        damage->offset);
  }
  return fmt::format("the file is damaged at byte {}: {}; use another copy, or record again",
                     damage->offset, damage->reason);
}

}  // namespace tfreplay
