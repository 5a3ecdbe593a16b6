#include "format/stock_log_writer.h"

#include <algorithm>
#include <utility>

#include "format/stock_call.h"
#include "format/tfrecord.h"

namespace tfreplay {

void StockLogWriter::Write(const Event& event) {
  if (const auto* begin = std::get_if<CallBegin>(&event)) {
    open_[begin->id] = *begin;
  } else if (const auto* end = std::get_if<CallEnd>(&event)) {
    if (auto entry = open_.extract(end->id)) WriteCall(std::move(entry.mapped()), *end);
  } else if (std::holds_alternative<Gap>(event) || std::holds_alternative<Damage>(event) ||
             std::holds_alternative<CallsLeftOut>(event)) {
    has_unmarked_loss_ = true;
  }
  MarkLoss();
}

// The mark goes where the loss happened, so that a replay finds the later calls unverifiable. It
// never goes first, since a log is recognised by its first record.
void StockLogWriter::MarkLoss() {
  if (has_session_ && std::exchange(has_unmarked_loss_, false)) AppendTfRecord(*file_, "");
}

void StockLogWriter::WriteCall(CallBegin begin, const CallEnd& end) {
  if (end.response.known == Known::kNothing) {
    throw Error(
        "a stock log needs each call's result, and a model has none; record it with `tfreplay run "
        "-o FILE` first");
  }
  const CallKind kind = begin.request.kind;
  has_session_ |= kind == CallKind::kNewSession && end.response.status.ok();
  const auto is_lost = [](const Tensor& tensor) {
    return !tensor.has_value() && tensor.dtype() != DType::kVariant;
  };
  if (kind >= CallKind::kNewContext || std::ranges::any_of(begin.request.feeds, is_lost) ||
      std::ranges::any_of(end.response.outputs, is_lost)) {
    has_unmarked_loss_ = true;
    return;
  }
  const bool makes_handle = kind == CallKind::kMakeCallable || kind == CallKind::kPRunSetup;
  const StockCall call{
      std::to_string(Number(kind == CallKind::kNewSession ? begin.id : begin.request.session)),
      std::to_string(Number(makes_handle ? begin.id : begin.request.handle)),
      begin.time_ns,
      end.time_ns,
      std::move(begin.request),
      end.response};
  const auto record = has_session_ ? FormatStockCall(call) : std::nullopt;
  if (record) AppendTfRecord(*file_, *record);
}

void StockLogWriter::Flush() {
  if (!has_session_)
    throw Error("the source has no Session calls, and a stock log holds nothing else");
  has_unmarked_loss_ = !open_.empty();
  MarkLoss();
}

}  // namespace tfreplay
