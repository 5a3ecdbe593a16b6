#include "calls/growth.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "graph/op_table.h"
#include "graph/source_line.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// "__inference_step_12" is a trace of "step". Empty for any other function, such as a gradient.
std::string PythonNameOf(std::string_view function) {
  for (const std::string_view prefix : {"__inference_", "__forward_"}) {
    if (!function.starts_with(prefix) ||
        std::ranges::any_of(
            std::array{"__backward_", "signature_wrapper", "restored_function_body"},
            [&](const char* word) { return function.find(word) != std::string_view::npos; }))
      continue;
    function.remove_prefix(prefix.size());
    return std::string(function.substr(0, function.rfind('_')));
  }
  return "";
}

}  // namespace

std::optional<double> Growth::LeakPerCall() const {
  // The first two fifths are warm-up. A single step, as when a second model loads, is no leak.
  constexpr size_t kFewestPoints = 15;
  constexpr uint64_t kLeastRise = 500'000;
  if (memory.size() < kFewestPoints) return std::nullopt;
  std::array<MemoryPoint, 3> middles;
  const size_t fifth = memory.size() / 5;
  for (size_t i = 0; i < middles.size(); ++i) {
    const auto first = memory.begin() + static_cast<ptrdiff_t>((2 + i) * fifth);
    std::vector<MemoryPoint> part(first, first + static_cast<ptrdiff_t>(fifth));
    const CallId call = part[fifth / 2].call;
    std::ranges::sort(part, {}, &MemoryPoint::bytes);
    middles[i] = {call, part[fifth / 2].bytes};
    if (i > 0 &&
        (middles[i].bytes < middles[i - 1].bytes + kLeastRise || call <= middles[i - 1].call))
      return std::nullopt;
  }
  return static_cast<double>(middles[2].bytes - middles[0].bytes) /
         static_cast<double>(Number(middles[2].call) - Number(middles[0].call));
}

GrowthWatch::Trace GrowthWatch::TraceIn(const Request& request) {
  Trace trace;
  tf::GraphDef graph;
  if (!graph.ParseFromString(request.graph)) return trace;
  // The functions that it calls are recorded only once, so they may be absent.
  for (const tf::FunctionDef& function : graph.library().function()) {
    if (function.signature().name() != request.targets.front()) continue;
    for (const tf::NodeDef& node : function.node_def()) {
      if (trace.ops == 0)
        trace.first_line = SourceLineOf(node.name(), request.targets.front(), {request.places});
      trace.ops = trace.ops * 31 + std::hash<std::string>()(node.op());
      if (const tf::AttrValue* value = node.op() == "Const" ? FindAttr(node, "value") : nullptr)
        trace.constants[node.name()] = std::hash<std::string>()(value->SerializeAsString());
    }
  }
  return trace;
}

void GrowthWatch::NoteChange(const Trace& trace, Family& family) {
  using enum Retracing::Change;
  const auto note = [&](Retracing::Change change, const std::string& example) {
    auto& [count, first_example] = family.changes[change];
    if (count++ == 0) first_example = example;
  };
  const Trace& before = family.latest;
  for (size_t i = 0; trace.inputs.size() == before.inputs.size() && i < trace.inputs.size(); ++i) {
    if (trace.inputs[i] != before.inputs[i])
      return note(kInput, fmt::format("input {} was {}, and then {}", i, before.inputs[i],
                                      trace.inputs[i]));
  }
  if (trace.ops != before.ops || trace.inputs.size() != before.inputs.size()) return note(kOps, "");
  for (const auto& [node, value] : trace.constants) {
    const auto earlier = before.constants.find(node);
    if (earlier == before.constants.end() || earlier->second != value) return note(kConstant, node);
  }
  note(kNothing, "");
}

void GrowthWatch::NoteFirstRun(const Request& request, Trace trace, OpenCall& call) {
  const std::string& function = request.targets.front();
  for (const Tensor& feed : request.feeds) trace.inputs.push_back(TypeText(feed));
  Family& family = families_[{call.process, PythonNameOf(function), trace.first_line}];
  if (family.retracing.traces++ > 0) {
    NoteChange(trace, family);
    call.retraced = &family;
    call.since_ns = trace.since_ns;
  }
  if (std::string line = SourceLineOf(function, "", {request.places}); !line.empty())
    family.retracing.source_line = std::move(line);
  family.latest = std::move(trace);
}

void GrowthWatch::Begin(const CallBegin& begin) {
  const Request& request = begin.request;
  OpenCall& call = open_[begin.id] = {begin.process};
  if (request.targets.empty() || !request.targets.front().starts_with("__")) return;
  Process& process = processes_[begin.process];
  const std::string& function = request.targets.front();
  if (request.kind == CallKind::kAddFunction && !PythonNameOf(function).empty()) {
    (process.not_yet_run[function] = TraceIn(request)).since_ns =
        process.last_end_ns != 0 ? process.last_end_ns : begin.time_ns;
  } else if (auto trace = process.not_yet_run.extract(function);
             trace && request.kind == CallKind::kExecute) {
    NoteFirstRun(request, std::move(trace.mapped()), call);
  }
}

void GrowthWatch::End(const CallEnd& end) {
  constexpr size_t kMostPoints = 400;
  constexpr int64_t kLongestTraceNs = 3'600'000'000'000;
  const auto entry = open_.extract(end.id);
  if (!entry) return;
  const OpenCall& call = entry.mapped();
  // Times come from the file, so a signed difference could overflow.
  const uint64_t took_ns = static_cast<uint64_t>(end.time_ns) - call.since_ns;
  if (call.retraced != nullptr && took_ns < kLongestTraceNs)
    call.retraced->retracing.cost_ns += static_cast<int64_t>(took_ns);

  Process& process = processes_[call.process];
  process.last_end_ns = end.time_ns;
  if (end.resident_bytes == 0 || process.readings++ % process.stride != 0) return;
  if (process.memory.size() == kMostPoints) {
    for (size_t i = 0; i < kMostPoints / 2; ++i) process.memory[i] = process.memory[2 * i];
    process.memory.resize(kMostPoints / 2);
    process.stride *= 2;
  }
  process.memory.push_back({end.id, end.resident_bytes});
}

Growth GrowthWatch::Result() const {
  // Keras gives one name to its functions for fit, evaluate and predict, and traces some twice.
  constexpr uint64_t kFewestTraces = 5;
  Growth growth;
  for (const auto& [key, family] : families_) {
    if (family.retracing.traces < kFewestTraces) continue;
    Retracing& found = growth.retracings.emplace_back(family.retracing);
    const auto commonest = std::ranges::max_element(
        family.changes, {}, [](const auto& entry) { return entry.second.first; });
    found.function = std::get<1>(key);
    found.change = commonest->first;
    found.example = commonest->second.second;
  }
  std::ranges::stable_sort(growth.retracings, std::greater(), &Retracing::cost_ns);
  for (const auto& [id, process] : processes_) {
    if (!process.memory.empty() &&
        (growth.memory.empty() || process.memory.back().bytes > growth.memory.back().bytes))
      growth.memory = process.memory;
  }
  std::ranges::sort(growth.memory, {}, &MemoryPoint::call);
  return growth;
}

}  // namespace tfreplay
