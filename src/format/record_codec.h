// Converts events to and from the records of a .tfreplay file. A record refers to its tensors and
// graphs as blobs, which a BlobWriter stores and a BlobReader loads.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tfreplay/recording.h"

namespace tfreplay {
namespace stored {
class Blob;
}

class BlobWriter {
 public:
  virtual ~BlobWriter() = default;
  virtual void Store(std::string_view bytes, uint8_t shuffle_width, stored::Blob& blob) = 0;
};

class BlobReader {
 public:
  enum class Use { kTensor, kOther };

  virtual ~BlobReader() = default;
  // Nothing if the blob is skipped or damaged.
  virtual std::optional<Bytes> Load(stored::Blob& blob, Use use) = 0;
};

// Damage is stored as a gap, so that a copy of a damaged file cannot pass for a whole one.
std::string EncodeRecord(const Event& event, BlobWriter& blobs);

// Nothing for a record of an unknown kind. Throws Error if the record makes no sense.
std::optional<Event> DecodeRecord(std::string_view bytes, BlobReader& blobs);

}  // namespace tfreplay
