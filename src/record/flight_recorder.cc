#include "record/flight_recorder.h"

#include "calls/cut.h"
#include "calls/cut_points.h"
#include "core/assertion.h"
#include "format/recording_reader.h"

namespace tfreplay {
namespace {

Keep KeepAll(const CallBegin& /*call*/) { return Keep::kAll; }

}  // namespace

FlightRecorder::Segment::Segment(std::unique_ptr<OutputFile> file)
    : writer(std::move(file)), trimmer(writer, KeepAll) {}

FlightRecorder::FlightRecorder(const fs::path& path, Overwrite overwrite, uint64_t calls)
    : calls_(calls), current_(std::make_unique<Segment>(OutputFile::Create(path, overwrite))) {
  TFREPLAY_ASSERT(calls > 0);
  path_ = fs::canonical(path);  // A link stays, and what it points at is replaced.
  if (!fs::is_regular_file(path_))
    throw Error("--last rewrites its file, so -o cannot be a pipe or a device");
}

void FlightRecorder::Write(const Event& event) {
  const auto* snapshot = std::get_if<Snapshot>(&event);
  const bool restores = snapshot != nullptr && snapshot->use == Snapshot::Use::kRestore;
  if (const auto* begin = std::get_if<CallBegin>(&event)) last_call_ = Number(begin->id);
  if (next_ && next_->trimmer.wanted_calls() >= calls_) {
    next_->writer.Flush();
    next_file_->Commit();
    current_ = std::move(next_);
  }
  // A new file must start at the first part of a snapshot. Other threads' messages may come between
  // the parts.
  if (restores && !is_in_snapshot_ && !next_ && Clock::now() >= next_start_) StartNext();
  if (restores || std::holds_alternative<CallBegin>(event)) is_in_snapshot_ = restores;

  current_->trimmer.Write(event);
  if (next_) next_->trimmer.Write(event);
}

void FlightRecorder::StartNext() {
  TFREPLAY_ASSERT(next_ == nullptr);
  const auto start = ThreadCpuTime();
  current_->writer.Flush();
  RecordingReader source(InputFile::Open(path_));
  const std::set<CallId> unneeded = FindCutPoints(source, UINT64_MAX).unneeded;

  next_file_.emplace(path_, Overwrite::kAllow);
  next_ = std::make_unique<Segment>(next_file_->Create());
  next_->trimmer.SetPolicy([&](const CallBegin& call) {
    return unneeded.contains(call.id) ? Keep::kNothing : Keep::kStructure;
  });
  source.Rewind(TensorValues::kRead);
  const auto copy_start = ThreadCpuTime();
  std::optional<Clock::duration> structure_cost;
  while (const auto event = source.Next()) {
    const auto* begin = std::get_if<CallBegin>(&*event);
    if (begin != nullptr && Number(begin->id) > started_after_ && !structure_cost)
      structure_cost = ThreadCpuTime() - copy_start;
    // The file is still being written, so it reads as unfinished.
    const auto* damage = std::get_if<Damage>(&*event);
    const bool is_tail = damage != nullptr && damage->kind == Damage::Kind::kTornTail;
    if (!is_tail && !std::holds_alternative<Snapshot>(*event)) next_->trimmer.Write(*event);
  }
  next_->trimmer.SetPolicy(KeepAll);
  next_->writer.Flush();
  started_after_ = last_call_;
  ScheduleNext(ThreadCpuTime() - start, structure_cost.value_or(Clock::duration{}));
}

// Sets a pause, so that StartNext takes a small share of the time, since the program may be waiting
// for us. The pause must not follow from the latest cost. That cost includes reading the calls of
// the previous pause, so with quick calls each pause and each file would be longer than the last.
void FlightRecorder::ScheduleNext(Clock::duration cost, Clock::duration structure_cost) {
  constexpr int kPause = 10;
  least_cost_ = std::min(least_cost_, cost);
  next_start_ = Clock::now() + kPause * std::max(least_cost_, structure_cost);
}

void FlightRecorder::Flush() {
  current_->writer.Flush();
  if (next_) next_->writer.Flush();
}

uint64_t FlightRecorder::Finish() {
  next_.reset();
  next_file_.reset();
  current_->writer.Flush();
  if (last_call_ <= calls_) return last_call_;
  RecordingReader source(InputFile::Open(path_));
  StagedFile file(path_, Overwrite::kAllow);
  RecordingWriter writer(file.Create());
  const Copied copied = CopyCalls(source, {.first = last_call_ - calls_ + 1}, writer);
  writer.AddIndex();
  file.Commit();
  return copied.calls + copied.other_calls;
}

}  // namespace tfreplay
