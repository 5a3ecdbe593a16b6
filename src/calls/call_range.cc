#include "calls/call_range.h"

#include <fmt/core.h>

#include "base/text.h"

namespace tfreplay {

CallRange ParseCallRange(std::string_view text) {
  const size_t dash = text.find('-');
  const auto bound = [](std::string_view part, uint64_t if_absent) {
    return part.empty() ? if_absent : ParseNumber<uint64_t>(part);
  };
  const auto first = bound(text.substr(0, dash), 1);
  const auto last =
      dash == std::string_view::npos ? first : bound(text.substr(dash + 1), UINT64_MAX);
  if (text.empty() || !first || !last || *first > *last) {
    throw Error(fmt::format("--calls {} is not a range; write FIRST-LAST, such as 10-20", text));
  }
  return {*first, *last};
}

void CheckRange(const CallRange& range, uint64_t total_calls) {
  if (range.last == 0 || range.first > std::max<uint64_t>(total_calls, 1)) {
    throw Error(
        fmt::format("--calls selects nothing; the calls are numbered 1 to {}", total_calls));
  }
}

}  // namespace tfreplay
