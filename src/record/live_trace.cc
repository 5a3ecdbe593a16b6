#include "record/live_trace.h"
#include <functional>
#include <variant>

namespace tfreplay {

LiveTrace::LiveTrace(const fs::path& path, Overwrite overwrite,
                     std::function<void(const std::string&)> warn)
    : warn_(std::move(warn)), file_(std::in_place, path, overwrite, TraceDetail{}) {}

void LiveTrace::Note(const Event& event) {
  if (const auto* begin = std::get_if<CallBegin>(&event)) {
    Try([&] {
      open_[begin->id].span = {begin->id, begin->process,
                               DescribeCall(begin->request.kind, signatures_.Of(*begin)),
                               begin->time_ns};
    });
  } else if (const auto* end = std::get_if<CallEnd>(&event)) {
    const auto entry = open_.extract(end->id);
    if (!entry || !entry.mapped().step) return;
    OpenCall& call = entry.mapped();
    call.span.end_ns = end->time_ns;
    call.span.code = end->response.status.code;
    Try([&] { file_->Add(*call.step, call.span); });
  }
}

void LiveTrace::Attach(CallId call, std::string_view run_metadata) {
  Try([&] { open_[call].step = StepTrace::Parse(run_metadata, StepTrace::Keep::kTimes); });
}

std::optional<uint64_t> LiveTrace::Finish() {
  Try([&] { file_->Finish(); });
  return file_ ? std::optional(file_->calls()) : std::nullopt;
}

void LiveTrace::Try(const std::function<void()>& action) {
  try {
    if (file_) action();
  } catch (const std::exception& error) {
    file_.reset();
    warn_(std::string(error.what()) + ". There will be no timeline");
  }
}

}  // namespace tfreplay
