#include "calls/whole_calls.h"

#include <fmt/core.h>

namespace tfreplay {

void ForEachCall(Recording& source, TensorValues values,
                 const std::function<void(const WholeCall&)>& visit,
                 const std::function<void(const Event&)>& visit_other) {
  source.Rewind(values);
  Signatures signatures;
  std::map<CallId, WholeCall> open;
  while (auto event = source.Next()) {
    if (auto* begin = std::get_if<CallBegin>(&*event)) {
      WholeCall& call = open[begin->id];
      call.signature = &signatures.Of(*begin);
      call.begin = std::move(*begin);
    } else if (auto* end = std::get_if<CallEnd>(&*event)) {
      auto entry = open.extract(end->id);
      if (!entry) continue;  // Its beginning was in a damaged part, which has been reported.
      entry.mapped().end = std::move(*end);
      visit(entry.mapped());
    } else {
      visit_other(*event);
    }
  }
  for (const auto& [id, call] : open) visit(call);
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
