#pragma once

#include <deque>

#include "recording/block_reader.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// Reads a .tfreplay file.
class RecordingReader : public Recording, private BlockReader {
 public:
  static bool Recognises(const InputFile& file);

  // Throws Error if the file's header is damaged or from a later version.
  explicit RecordingReader(std::unique_ptr<InputFile> file)
      : BlockReader(std::move(file), kFileMagic) {}

  [[nodiscard]] SourceKind kind() const override { return SourceKind::kRecording; }
  std::optional<Event> Next() override;
  void Rewind(TensorValues values) override;

 private:
  std::optional<bool> TakeRecord(std::string_view bytes) override;
  void TakeDamage(Damage damage) override { ready_.emplace_back(std::move(damage)); }

  std::deque<Event> ready_;
};

}  // namespace tfreplay
