#include "recording/open.h"

#include "recording/recording_reader.h"
#include "recording/stock_log_reader.h"

namespace tfreplay {

bool HoldsCalls(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return false;
  const auto file = InputFile::Open(path);
  if (file->Read(0, 2) == "\x1f\x8b")
    throw Error(path.string() + " is compressed; unpack it with gunzip");
  if (file->size() == 0)
    throw Error(path.string() + " is empty; record the program, or export the model, again");
  return RecordingReader::Recognises(*file) || StockLogReader::Recognises(*file);
}

std::unique_ptr<Recording> Recording::Open(const fs::path& path) {
  if (!HoldsCalls(path)) {
    throw Error(
        path.string() +
        " is neither a recording nor a TF_REPLAY_LOG_FILE log; make one with `tfreplay record`");
  }
  auto file = InputFile::Open(path);
  try {
    if (RecordingReader::Recognises(*file))
      return std::make_unique<RecordingReader>(std::move(file));
    return std::make_unique<StockLogReader>(std::move(file));
  } catch (const Error& error) {
    throw Error(path.string() + ": " + error.what());
  }
}

}  // namespace tfreplay
