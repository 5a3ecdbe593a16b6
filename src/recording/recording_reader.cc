#include "recording/recording_reader.h"

namespace tfreplay {

bool RecordingReader::Recognises(const InputFile& file) {
  const std::string start = file.Read(0, kFileHeaderSize + kBlockHeaderSize);
  if (start.starts_with(kDumpMagic))
    throw Error(
        "that is a dump of watched tensors, which holds no calls; open it with `tfreplay inspect`");
  if (start.size() <= kFileMagic.size()) return !start.empty() && kFileMagic.starts_with(start);
  // A sound first block gives away a recording whose own header is damaged.
  return start.starts_with(kFileMagic) ||
         (start.size() > kFileHeaderSize &&
          BlockHeader::Decode(start.substr(kFileHeaderSize), kFileHeaderSize));
}

void RecordingReader::Rewind(TensorValues values) {
  Restart(values);
  ready_.clear();
}

std::optional<Event> RecordingReader::Next() {
  while (ready_.empty()) {
    if (!Advance()) return std::nullopt;
  }
  Event event = std::move(ready_.front());
  ready_.pop_front();
  return event;
}

std::optional<bool> RecordingReader::TakeRecord(std::string_view bytes) {
  auto event = DecodeRecord(bytes, *this);
  if (!event) return std::nullopt;
  return std::holds_alternative<ProgramEnd>(ready_.emplace_back(std::move(*event)));
}

}  // namespace tfreplay
