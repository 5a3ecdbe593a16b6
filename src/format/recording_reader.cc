#include "format/recording_reader.h"

#include "calls/signatures.h"
#include "core/proto_fields.h"
#include "proto/records.pb.h"

namespace tfreplay {
namespace {

// The call that begins or ends with this record. Decoding the record would load its values too.
CallId CallOfRecord(std::string_view record) {
  const std::string_view begin = BytesField(record, stored::Record::kCallBeginFieldNumber);
  const std::string_view end = BytesField(record, stored::Record::kCallEndFieldNumber);
  return CallId{std::max(IntegerField(begin, stored::CallBegin::kIdFieldNumber),
                         IntegerField(end, stored::CallEnd::kIdFieldNumber))};
}

}  // namespace

bool RecordingReader::Recognises(std::string_view start) {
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
  sought_.reset();
  is_needless_ = nullptr;
}

std::optional<Summary> RecordingReader::StoredSummary() {
  const auto bytes = ReadIndex();
  if (!bytes) return std::nullopt;
  try {
    RecordingIndex index = DecodeIndex(*bytes, *this);
    spans_ = std::move(index.spans);
    return std::move(index.summary);
  } catch (const Error&) {
    return std::nullopt;  // The caller can get the same summary from the records.
  }
}

void RecordingReader::Seek(const CallRange& range) {
  Rewind(TensorValues::kRead);
  Confine(0, 0);
  sought_ = range;
  next_span_ = 0;
}

bool RecordingReader::EnterNextSpan() {
  while (sought_ && next_span_ < spans_.size()) {
    const uint64_t start = next_span_ > 0 ? spans_[next_span_ - 1].end : kFileHeaderSize;
    const RecordingIndex::Span& span = spans_[next_span_++];
    if (span.calls.first <= sought_->last &&
        (span.makes_handles || span.calls.last >= sought_->first)) {
      Confine(start, span.end);
      return true;
    }
  }
  return false;
}

bool RecordingReader::IsSought(std::string_view record) const {
  const CallId id = sought_ || is_needless_ ? CallOfRecord(record) : CallId::kNone;
  if (!sought_) return id == CallId::kNone || !is_needless_(id);
  const std::string_view begin = BytesField(record, stored::Record::kCallBeginFieldNumber);
  const auto kind = static_cast<CallKind>(IntegerField(begin, stored::CallBegin::kKindFieldNumber));
  return (id != CallId::kNone && sought_->Contains(id)) || MakesHandle(kind);
}

std::optional<Event> RecordingReader::Next() {
  while (ready_.empty()) {
    if (!Advance() && !EnterNextSpan()) return std::nullopt;
  }
  Event event = std::move(ready_.front());
  ready_.pop_front();
  return event;
}

std::optional<bool> RecordingReader::TakeRecord(std::string_view bytes) {
  auto event = IsSought(bytes) ? DecodeRecord(bytes, *this) : std::nullopt;
  if (!event) return std::nullopt;
  return std::holds_alternative<ProgramEnd>(ready_.emplace_back(std::move(*event))) || sought_;
}

}  // namespace tfreplay
