// Reads a .tfreplay file as a stream of events.
#pragma once

#include <deque>

#include "format/block_reader.h"
#include "format/index.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// A damaged part becomes a Damage event, and reading goes on after it. Not thread-safe.
class RecordingReader : public Recording, public IndexedSource, private BlockReader {
 public:
  static constexpr size_t kTellingBytes = kFileHeaderSize + kBlockHeaderSize;
  // Whether a file is a recording, judged by its first kTellingBytes. Throws Error for a dump.
  static bool Recognises(std::string_view start);

  // Throws Error if the file's header is damaged or from a later version.
  explicit RecordingReader(std::shared_ptr<const InputFile> file)
      : BlockReader(std::move(file), kFileMagic) {}

  [[nodiscard]] SourceKind kind() const override { return SourceKind::kRecording; }
  [[nodiscard]] uint32_t format_version() const override { return version(); }
  [[nodiscard]] std::unique_ptr<Recording> Reopen() const override {
    return std::make_unique<RecordingReader>(file());
  }
  std::optional<Event> Next() override;
  void Rewind(TensorValues values) override;

  std::optional<Summary> StoredSummary() override;
  void Seek(const CallRange& range) override;
  void PassOver(std::function<bool(CallId)> is_needless) override {
    is_needless_ = std::move(is_needless);
  }

 private:
  std::optional<bool> TakeRecord(std::string_view bytes) override;
  void TakeDamage(Damage damage) override { ready_.emplace_back(std::move(damage)); }

  bool EnterNextSpan();
  [[nodiscard]] bool IsSought(std::string_view record) const;

  std::deque<Event> ready_;
  std::vector<RecordingIndex::Span> spans_;
  std::optional<CallRange> sought_;
  std::function<bool(CallId)> is_needless_;
  size_t next_span_ = 0;
};

}  // namespace tfreplay
