#include "format/stock_log_reader.h"

#include <algorithm>
#include <tuple>

#include "format/tfrecord.h"

namespace tfreplay {
namespace {

constexpr ProcessId kOnlyProcess{1};

bool NamesSession(const std::string& record) {
  try {
    TensorTaker take;
    return !ParseStockCall(record, take).session.empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

StockLogReader::StockLogReader(std::shared_ptr<const InputFile> file) : file_(std::move(file)) {
  const auto first = ReadTfRecord(*file_, 0);
  if (const auto* record = std::get_if<std::string>(&first)) {
    // A tf.Example parses as a Create too, but has neither a time nor a session.
    const auto times = PeekStockTimes(*record);
    if (!times || (times->second == 0 && !NamesSession(*record))) {
      throw Error(
          "this is a TFRecord file, but not a TF_REPLAY_LOG_FILE log; make a recording with "
          "`tfreplay record`");
    }
  }
  Scan();
  StockLogReader::Rewind(TensorValues::kRead);
}

void StockLogReader::Scan() {
  int64_t latest = 0;
  for (uint64_t offset = 0; offset < file_->size();) {
    const auto read = ReadTfRecord(*file_, offset);
    const auto* record = std::get_if<std::string>(&read);
    auto times = record != nullptr ? PeekStockTimes(*record) : std::nullopt;
    if (record == nullptr) {
      losses_[offset] = std::get<Damage>(read);
    } else if (!times) {
      losses_[offset] = Gap{kOnlyProcess,
                            "the log has an empty record, which stands for a call over 2 GiB, or "
                            "for a loss in the recording that it was converted from"};
    }
    // A new session has no times of its own.
    if (!times || times->second == 0) times = {latest, latest};
    if (latest == 0) first_time_ns_ = times->first;
    latest = std::max(latest, times->second);
    steps_.push_back({std::min(times->first, times->second), offset, false});
    steps_.push_back({times->second, offset, true});
    offset =
        record != nullptr ? offset + record->size() + kTfRecordOverhead : NextSoundRecord(offset);
  }
  // Within one microsecond, the order of the file decides.
  std::ranges::sort(steps_, {}, [](const Step& step) {
    return std::tuple(step.time_ns, step.offset, step.is_end);
  });
}

uint64_t StockLogReader::NextSoundRecord(uint64_t damaged) const {
  if (const auto length = TfRecordLength(*file_, damaged)) {
    return damaged + std::min(*length, file_->size()) + kTfRecordOverhead;
  }
  constexpr size_t kStep = size_t{1} << 20;
  for (uint64_t start = damaged + 1; start < file_->size(); start += kStep) {
    const std::string window = file_->Read(start, kStep + kTfRecordOverhead);
    for (size_t at = 0; at < std::min(kStep, window.size()); ++at) {
      if (TfRecordLength(std::string_view(window).substr(at))) return start + at;
    }
  }
  return file_->size();
}

void StockLogReader::Rewind(TensorValues /*values*/) {
  next_step_ = 0;
  take_ = TensorTaker(MostUnpackedBytes(file_->size()));
  calls_ = 0;
  names_ = {};
  newest_session_ = CallId::kNone;
  open_.clear();
  ready_ = {ProcessBegin{.process = kOnlyProcess}};
}

std::optional<Event> StockLogReader::Next() {
  while (ready_.empty() && next_step_ < steps_.size()) {
    const Step& step = steps_[next_step_++];
    if (step.is_end) {
      if (auto entry = open_.extract(step.offset)) ready_.emplace_back(std::move(entry.mapped()));
    } else if (const auto loss = losses_.find(step.offset); loss != losses_.end()) {
      ready_.push_back(loss->second);
    } else {
      Begin(step);
    }
  }
  if (ready_.empty()) return std::nullopt;
  Event event = std::move(ready_.front());
  ready_.pop_front();
  return event;
}

void StockLogReader::Begin(const Step& step) {
  StockCall call;
  try {
    auto read = ReadTfRecord(*file_, step.offset);
    if (std::holds_alternative<Damage>(read))
      throw Error("the file changed while it was being read");
    call = ParseStockCall(std::get<std::string>(std::move(read)), take_);
  } catch (const Error& error) {
    ready_.emplace_back(Damage{Damage::Kind::kCorruption, step.offset, error.what()});
    return;
  }
  const CallKind kind = call.request.kind;
  const bool adds_graph = kind == CallKind::kCreate || kind == CallKind::kExtend;
  if (adds_graph && !call.session.empty() && names_.Session(call.session) == CallId::kNone) {
    // Other writers than Python's may leave out the session's own record.
    Emit(step, {.session = call.session, .request = {.kind = CallKind::kNewSession}});
    ready_.emplace_back(std::move(open_.extract(step.offset).mapped()));
  }
  Emit(step, std::move(call));
}

void StockLogReader::Emit(const Step& step, StockCall call) {
  const CallId id{++calls_};
  Request& request = call.request;
  if (request.kind == CallKind::kNewSession) {
    // A session at the same address must have been deleted.
    if (const CallId old = names_.Session(call.session); old != CallId::kNone) {
      ready_.emplace_back(SessionDeleted{kOnlyProcess, old});
    }
    names_.AddSession(call.session, id);
    newest_session_ = id;
  } else if (request.kind != CallKind::kReset) {
    // A failed Create names no session.
    request.session = call.session.empty() ? newest_session_ : names_.Session(call.session);
  }
  if (request.kind != CallKind::kMakeCallable && request.kind != CallKind::kPRunSetup) {
    request.handle = names_.Handle(request.session, call.handle);
  } else if (call.response.status.ok()) {
    names_.AddHandle(request.session, call.handle, id);
  }
  const int64_t start_ns = step.time_ns != 0 ? step.time_ns : first_time_ns_;
  open_[step.offset] = {id, std::max(call.end_ns, start_ns), std::move(call.response)};
  ready_.emplace_back(CallBegin{id, kOnlyProcess, 0, start_ns, std::move(request)});
}

}  // namespace tfreplay
