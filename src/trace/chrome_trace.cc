#include "trace/chrome_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include "base/text.h"
#include "trace/memory_use.h"

namespace tfreplay {
namespace {

constexpr const char* kCalls = "Calls";

struct Quoted {
  std::string_view text;
};

void AppendPart(std::string& out, std::string_view json) { out += json; }

void AppendPart(std::string& out, std::integral auto number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

void AppendPart(std::string& out, Quoted quoted) {
  bool needs_escapes = false;
  for (const unsigned char c : quoted.text)
    needs_escapes |= (c < ' ') | (c > '~') | (c == '"') | (c == '\\');
  out += '"';
  if (!needs_escapes) out += quoted.text;
  for (const char c : needs_escapes ? Printable(quoted.text) : "") {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  out += '"';
}

}  // namespace

template <typename... Parts>
void ChromeTrace::Put(const Parts&... parts) {
  (AppendPart(buffer_, parts), ...);
}

ChromeTrace::ChromeTrace(const fs::path& path, Overwrite overwrite, TraceDetail detail)
    : staged_(path, overwrite),
      file_(staged_.Create()),
      detail_(detail),
      buffer_(R"({"traceEvents":[)") {}

void ChromeTrace::BeginEvent(char phase, std::string_view category, std::string_view name,
                             Place place, int64_t time_us) {
  constexpr size_t kLargeWrite = size_t{256} << 10;
  if (buffer_.size() >= kLargeWrite) {
    file_->Append(buffer_);
    buffer_.clear();
  }
  Put(std::exchange(has_events_, true) ? ",\n" : "\n", R"({"ph":")", std::string_view(&phase, 1),
      R"(","cat":")", category, R"(","name":)", Quoted{name}, R"(,"pid":)", place.pid, R"(,"tid":)",
      place.lane, R"(,"ts":)", time_us);
}

ChromeTrace::Track& ChromeTrace::TrackOf(ProcessId process, const std::string& name) {
  const auto [entry, is_new] = tracks_.try_emplace({process, name});
  Track& track = entry->second;
  if (!is_new) return track;
  track.pid = static_cast<int>(tracks_.size());
  const auto number = static_cast<uint32_t>(process);
  BeginEvent('M', "__metadata", "process_name", {track.pid, 0}, 0);
  Put(R"(,"args":{"name":)",
      Quoted{number > 1 ? fmt::format("{} of process {}", name, number) : name}, "}}");
  BeginEvent('M', "__metadata", "process_sort_index", {track.pid, 0}, 0);
  Put(R"(,"args":{"sort_index":)", 2 * number + (name == kCalls ? 0 : 1), "}}");
  return track;
}

void ChromeTrace::Add(const StepTrace& step, const std::optional<CallSpan>& call) {
  if (call) AddCall(*call, step);
  std::vector<Track*> tracks;
  tracks.reserve(step.devices().size());
  for (const std::string& device : step.devices())
    tracks.push_back(&TrackOf(call ? call->process : ProcessId::kNone, device));

  std::vector<Place> places;
  for (const OpRun& op : step.ops()) {
    Track& track = *tracks[op.device];
    const Place place{track.pid, track.lanes.Take(op.start_us, op.end_us())};
    AddOp(op, place, call ? call->id : CallId::kNone);
    if (detail_.dataflow) places.push_back(place);
  }
  if (detail_.dataflow) AddDataflow(step, places);
  if (detail_.memory) AddMemory(step, tracks);
}

void ChromeTrace::AddCall(const CallSpan& call, const StepTrace& step) {
  const int64_t start_us = call.start_ns / 1000;
  const int64_t end_us = std::max(start_us, (call.end_ns + 999) / 1000);
  Track& track = TrackOf(call.process, kCalls);
  BeginEvent('X', "Call", call.name, {track.pid, track.lanes.Take(start_us, end_us)}, start_us);
  Put(R"(,"dur":)", end_us - start_us, R"(,"args":{"call":)", Number(call.id), R"(,"status":)",
      Quoted{CodeName(call.code)}, R"(,"ops":)", step.ops().size(), "}}");
}

void ChromeTrace::AddOp(const OpRun& op, Place place, CallId call) {
  BeginEvent('X', "Op", op.op, place, op.start_us);
  Put(R"(,"dur":)", op.duration_us, R"(,"args":{"name":)", Quoted{op.node}, R"(,"op":)",
      Quoted{op.op});
  if (call != CallId::kNone) Put(R"(,"call":)", Number(call));
  std::string_view rest = op.inputs;
  for (int index = 0; !rest.empty(); ++index) {
    const size_t end = std::min(rest.find(", "), rest.size());
    Put(R"(,"input)", index, R"(":)", Quoted{rest.substr(0, end)});
    rest.remove_prefix(std::min(end + 2, rest.size()));
  }
  Put("}}");
}

void ChromeTrace::AddDataflow(const StepTrace& step, const std::vector<Place>& places) {
  ForEachEdge(step, [&](size_t from, size_t to, const TensorName& tensor) {
    const std::string name = tensor.slot >= 0 ? tensor.ToString() : "^" + std::string(tensor.node);
    BeginEvent('s', "DataFlow", name, places[from], step.ops()[from].start_us);
    Put(R"(,"id":)", ++flows_, "}");
    BeginEvent('f', "DataFlow", name, places[to], step.ops()[to].start_us);
    Put(R"(,"id":)", flows_, R"(,"bp":"e"})");
  });
}

void ChromeTrace::AddMemory(const StepTrace& step, const std::vector<Track*>& tracks) {
  for (const auto& [allocator, levels] : MemoryLevels(step)) {
    for (const MemoryLevel& level : levels) {
      BeginEvent('C', "Memory", allocator.second, {tracks[allocator.first]->pid, 0}, level.time_us);
      Put(R"(,"args":{"bytes":)", level.bytes, "}}");
    }
  }
}

void ChromeTrace::Finish() {
  Put("\n]}\n");
  file_->Append(buffer_);
  staged_.Commit();
}

}  // namespace tfreplay
