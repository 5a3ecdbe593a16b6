// Checks of our own invariants. Bad input is never an assertion; that is an Error.
//
// The checks stay in release builds, since a verdict that rests on a broken invariant could be a
// false pass. A failed one throws, so a command ends with an error, and the hook stops recording
// rather than abort the user's program. Keep them out of destructors and noexcept functions.
#pragma once

namespace tfreplay {

// Throws std::logic_error.
[[noreturn]] void FailAssertion(const char* condition, const char* function);

}  // namespace tfreplay

#define TFREPLAY_ASSERT(condition) \
  ((condition) ? void() : ::tfreplay::FailAssertion(#condition, __PRETTY_FUNCTION__))
