#include "format/open.h"

#include "format/recording_reader.h"
#include "format/stock_log_reader.h"
#include "format/tfrecord.h"
#include "format/unpacking.h"

namespace tfreplay {

bool HoldsCalls(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return false;
  const std::string start = ReadUnpackedStart(path, RecordingReader::kTellingBytes);
  if (start.empty())
    throw Error(path.string() + " is empty; record the program, or export the model, again");
  return RecordingReader::Recognises(start) || TfRecordLength(start).has_value();
}

std::unique_ptr<Recording> Recording::Open(const fs::path& path) {
  if (!HoldsCalls(path)) {
    throw Error(
        path.string() +
        " is neither a recording nor a TF_REPLAY_LOG_FILE log; make one with `tfreplay record`");
  }
  auto file = OpenUnpacked(path);
  try {
    if (RecordingReader::Recognises(file->Read(0, RecordingReader::kTellingBytes)))
      return std::make_unique<RecordingReader>(std::move(file));
    return std::make_unique<StockLogReader>(std::move(file));
  } catch (const Error& error) {
    throw Error(path.string() + ": " + error.what());
  }
}

}  // namespace tfreplay
