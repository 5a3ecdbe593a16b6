#include "abi/probing.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "abi/objects.h"

namespace tfreplay::abi {
namespace {

// The kernel copies a signal mask before it looks at what to do with it. So an invalid action gives
// EFAULT for memory that cannot be read, and EINVAL for the rest, and changes nothing.
bool HoldsWord(uintptr_t address) noexcept {
  constexpr uintptr_t kFirstMappable = 4096;
  if (address < kFirstMappable) return false;
  const int saved_errno = errno;
  syscall(SYS_rt_sigprocmask, -1, address, nullptr, sizeof(uint64_t));
  const bool is_readable = errno == EINVAL;
  errno = saved_errno;
  return is_readable;
}

}  // namespace

bool IsReadable(const void* byte) noexcept {
  const auto address = reinterpret_cast<uintptr_t>(byte);
  return HoldsWord(address - address % sizeof(uint64_t));
}

const void* Follow(const void* object, ptrdiff_t offset) noexcept {
  return object != nullptr && HoldsWord(reinterpret_cast<uintptr_t>(object) + offset)
             ? FieldAt<const void*>(object, offset)
             : nullptr;
}

std::string_view ClassNameOf(const void* object) noexcept {
  constexpr ptrdiff_t kWord = sizeof(void*);
  constexpr size_t kLongestName = 256;
  const auto* name = static_cast<const char*>(Follow(Follow(Follow(object), -kWord), kWord));
  if (Follow(name) == nullptr || !HoldsWord(reinterpret_cast<uintptr_t>(name) + kLongestName))
    return "";
  return {name, strnlen(name, kLongestName)};
}

}  // namespace tfreplay::abi
