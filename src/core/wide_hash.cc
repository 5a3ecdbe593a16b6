// Built with -mavx2, so it must use no inline function that another file might share.
#include "core/wide_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tfreplay {

uint64_t HashWithAvx2(const char* bytes, size_t size) { return XXH3_64bits(bytes, size); }

LongHash LongHashWithAvx2(const char* bytes, size_t size) {
  const XXH128_hash_t hash = XXH3_128bits(bytes, size);
  return {hash.low64, hash.high64};
}

}  // namespace tfreplay
