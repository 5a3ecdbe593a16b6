#include "record/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "calls/signatures.h"
#include "core/assertion.h"

namespace tfreplay {
namespace {

constexpr Seconds kFlushDelay{0.1};
constexpr uint64_t kRoomForEnding = 512;

}  // namespace

Output::Output(const RecordOptions& options, RecordResult& result)
    : options_(options), result_(result), is_on_(options.toggle_signal == 0) {
  if (options.calls != CallRange{} || !is_on_) {
    trimmer_.emplace(static_cast<EventSink&>(*this),
                     [this](const CallBegin& call) { return Decide(call); });
  }
}

void Output::Open() {
  std::error_code ignored;
  if (!fs::is_regular_file(options_.output, ignored) || fs::is_empty(options_.output, ignored))
    return Create();
  held_.emplace();
}

void Output::Create() {
  Try([&] {
    TFREPLAY_ASSERT(!writer_ && !flight_);
    if (options_.last_calls > 0) {
      flight_.emplace(options_.output, options_.overwrite, options_.last_calls);
    } else {
      writer_.emplace(OutputFile::CreateUncached(options_.output, options_.overwrite));
      writer_->SetLimit(options_.max_bytes - std::min(options_.max_bytes, kRoomForEnding));
    }
  });
}

Keep Output::Decide(const CallBegin& call) const {
  if (Number(call.id) > options_.calls.last) return Keep::kNothingMore;
  // A stretch of eager code arrives only when it has ended, which may be long after it began.
  const auto later_toggles =
      toggled_ns_.end() - std::ranges::upper_bound(toggled_ns_, call.time_ns);
  const bool was_on = is_on_ == (later_toggles % 2 == 0);
  return was_on && options_.calls.Contains(call.id) ? Keep::kAll : Keep::kStructure;
}

void Output::Toggle(int64_t time_ns) {
  toggled_ns_.push_back(time_ns);
  is_on_ = !is_on_;
}

void Output::Add(const Event& event) {
  if (const auto* end = std::get_if<ProcessEnd>(&event))
    result_.stateless_ops += end->stateless_ops;
  result_.sample.Note(event);
  if (!is_full_) Try([&] { trimmer_ ? trimmer_->Write(event) : Write(event); });
}

void Output::Write(const Event& event) {
  if (is_full_) return;
  if (held_ && !std::holds_alternative<CallBegin>(event)) return held_->push_back(event);
  if (const auto held = std::exchange(held_, std::nullopt)) {
    Create();
    for (const Event& earlier : *held) Write(earlier);
  }
  if (!flush_due_) flush_due_ = After(kFlushDelay);
  try {
    if (writer_) writer_->Write(event);
    if (flight_) flight_->Write(event);
    Count(event);
  } catch (const RecordingWriter::LimitReached&) {
    StopAtLimit();
  }
}

void Output::Count(const Event& event) {
  if (const auto* begin = std::get_if<CallBegin>(&event)) {
    ++result_.calls;
    ++result_.unfinished_calls;
    result_.runs += RunsGraph(begin->request.kind) ? 1 : 0;
  }
  // A call whose beginning could not be written was never counted.
  if (const auto* end = std::get_if<CallEnd>(&event);
      end != nullptr && result_.unfinished_calls > 0 && --result_.unfinished_calls == 0)
    last_whole_call_ = Number(end->id);
  if (std::holds_alternative<ProcessBegin>(event)) ++result_.processes;
  if (const auto* gap = std::get_if<Gap>(&event)) result_.gaps.push_back(gap->reason);
  if (const auto* file = std::get_if<FileSeen>(&event)) {
    if (file->kind == FileSeen::Kind::kBundled) result_.bundled_files.insert(file->path);
    if (file->kind == FileSeen::Kind::kHashed) result_.hashed_files.insert(file->path);
  }
}

void Output::StopAtLimit() {
  TFREPLAY_ASSERT(writer_.has_value());
  writer_->SetLimit(UINT64_MAX);
  Write(Gap{.reason = fmt::format("it stopped at --max-bytes ({}), and the program went on; "
                                  "`replay --calls 1-{}` checks the part that was recorded",
                                  ByteText(options_.max_bytes), last_whole_call_)});
  is_full_ = true;
}

void Output::FlushIfDue() {
  if (flush_due_ && Clock::now() >= *flush_due_) Try([&] { Flush(); });
}

void Output::Flush() {
  flush_due_.reset();
  if (writer_) writer_->Flush();
  if (flight_) flight_->Flush();
}

void Output::Finish(const ProgramEnd& end) {
  if (trimmer_) result_.missed_window = trimmer_->wanted_calls() == 0;
  is_full_ = false;
  result_.kept_earlier_file = held_.has_value();
  for (const Event& event : held_.value_or(std::vector<Event>())) Count(event);
  Try([&] {
    if (writer_) writer_->SetLimit(UINT64_MAX);
    Write(end);
    Flush();
    if (writer_) {
      writer_->SetLimit(options_.max_bytes);
      writer_->AddIndex();
      writer_->AwaitFlushed();
      result_.file_bytes = writer_->size();
    }
    if (!flight_) return;
    result_.calls = flight_->Finish();
    result_.file_bytes = fs::file_size(options_.output);
  });
}

void Output::Try(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    writer_.reset();
    flight_.reset();
    if (!std::exchange(result_.write_failed, true))
      options_.warn(std::string(error.what()) + ". The program goes on unrecorded");
  }
}

}  // namespace tfreplay
