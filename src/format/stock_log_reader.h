// Reads a TF_REPLAY_LOG_FILE log as a stream of events.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "base/file.h"
#include "calls/handle_names.h"
#include "format/stock_call.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// The log has one record for each call, written when the call ended. To put beginnings and ends in
// order, the constructor scans the whole file for their times. That takes about 50 bytes of memory
// for each call.
class StockLogReader : public Recording {
 public:
  // Throws Error if the records are not calls.
  explicit StockLogReader(std::shared_ptr<const InputFile> file);

  [[nodiscard]] SourceKind kind() const override { return SourceKind::kStockLog; }
  [[nodiscard]] std::unique_ptr<Recording> Reopen() const override {
    return std::make_unique<StockLogReader>(file_);
  }
  std::optional<Event> Next() override;
  void Rewind(TensorValues values) override;

 private:
  struct Step {
    int64_t time_ns;
    uint64_t offset;
    bool is_end;
  };

  void Scan();
  [[nodiscard]] uint64_t NextSoundRecord(uint64_t damaged) const;
  void Begin(const Step& step);
  void Emit(const Step& step, StockCall call);

  std::shared_ptr<const InputFile> file_;
  std::vector<Step> steps_;
  int64_t first_time_ns_ = 0;
  std::map<uint64_t, Event> losses_;  // By offset.

  size_t next_step_ = 0;
  TensorTaker take_;
  uint64_t calls_ = 0;
  HandleNames names_;
  CallId newest_session_ = CallId::kNone;
  std::map<uint64_t, CallEnd> open_;  // By offset.
  std::deque<Event> ready_;
};

}  // namespace tfreplay
