#include "format/file_hash.h"

#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <memory>
#include <vector>

namespace tfreplay {

std::optional<std::string> HashOfFile(int descriptor) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::vector<char> part(size_t{256} << 10);
  while (const ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, part.data(), part.size()))) {
    if (got < 0) return std::nullopt;
    XXH3_128bits_update(state.get(), part.data(), got);
  }
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state.get()));
  return std::string(reinterpret_cast<const char*>(hash.digest), sizeof(hash.digest));
}

}  // namespace tfreplay
