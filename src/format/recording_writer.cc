#include "format/recording_writer.h"

#include <algorithm>

#include "calls/signatures.h"
#include "core/assertion.h"

namespace tfreplay {
namespace {

using Span = RecordingIndex::Span;

// These keep memory flat, however long a program is recorded.
constexpr size_t kMostSpans = 8192;
constexpr size_t kMostSummarised = 100'000;

void Include(const Span& later, Span& span) {
  span = {
      later.end,
      {std::min(span.calls.first, later.calls.first), std::max(span.calls.last, later.calls.last)},
      span.makes_handles || later.makes_handles};
}

}  // namespace

void RecordingWriter::Write(const Event& event) {
  AddRecord(EncodeRecord(event, *this));
  if (!summariser_) return;
  try {
    summariser_->Add(event);
    if (summariser_->size() > kMostSummarised) summariser_.reset();
  } catch (const Error&) {
    summariser_.reset();  // Better to lose the index than the recording.
  }
  if (const auto* begin = std::get_if<CallBegin>(&event))
    Include({0, {Number(begin->id), Number(begin->id)}, MakesHandle(begin->request.kind)},
            spans_.back());
  if (const auto* end = std::get_if<CallEnd>(&event))
    Include({0, {Number(end->id), Number(end->id)}}, spans_.back());
  EndSpanIfDue();
}

void RecordingWriter::Flush() {
  BlockWriter::Flush();
  EndSpanIfDue();
}

void RecordingWriter::EndSpanIfDue() {
  TFREPLAY_ASSERT(!spans_.empty() && spans_.size() <= kMostSpans);
  const uint64_t start = spans_.size() > 1 ? spans_[spans_.size() - 2].end : kFileHeaderSize;
  if (has_open_block() || size() - start < shortest_span_) return;
  spans_.back().end = size();
  if (spans_.size() == kMostSpans) {
    for (size_t i = 0; i < kMostSpans / 2; ++i) {
      spans_[i] = spans_[2 * i];
      Include(spans_[2 * i + 1], spans_[i]);
    }
    spans_.resize(kMostSpans / 2);
    shortest_span_ = size() / kMostSpans;
  }
  spans_.emplace_back();
}

void RecordingWriter::AddIndex(uint64_t smallest) {
  Flush();
  if (!summariser_ || size() < smallest) return;
  spans_.back().end = size();
  RecordingIndex index{spans_, summariser_->Finish()};
  summariser_.reset();
  if (index.summary.program_end) AppendIndex(EncodeIndex(index, *this));
}

}  // namespace tfreplay
