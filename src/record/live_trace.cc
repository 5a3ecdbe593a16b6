#include "record/live_trace.h"

#include <variant>

namespace tfreplay {

LiveTrace::LiveTrace(const fs::path& path, Overwrite overwrite,
                     std::function<void(const std::string&)> warn)
    : writer_({.path = path,
               .overwrite = overwrite,
               .keeps_empty = true,
               .on_failure = [warn = std::move(warn)](const std::string& text) {
                 warn(text + ". There will be no timeline");
               }}) {}

void LiveTrace::Note(const Event& event) {
  if (const auto* begin = std::get_if<CallBegin>(&event)) {
    writer_.Attempt([&] {
      open_[begin->id].span = {begin->id, begin->process,
                               DescribeCall(begin->request.kind, signatures_.Of(*begin)),
                               begin->time_ns};
    });
  } else if (const auto* end = std::get_if<CallEnd>(&event)) {
    const auto entry = open_.extract(end->id);
    if (!entry) return;
    auto& [span, run_metadata] = entry.mapped();
    span.end_ns = end->time_ns;
    span.code = end->response.status.code;
    if (run_metadata) writer_.Add(*run_metadata, span);
  }
}

void LiveTrace::Attach(CallId call, std::string_view run_metadata) {
  open_[call].run_metadata = run_metadata;
}

std::optional<uint64_t> LiveTrace::Finish() {
  return writer_.Finish() ? std::optional(writer_.calls()) : std::nullopt;
}

}  // namespace tfreplay
