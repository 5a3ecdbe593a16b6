#include "report/inspection.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/process.h"
#include "base/text.h"
#include "calls/signatures.h"
#include "report/growth_report.h"
#include "report/holdings.h"
#include "report/text_writer.h"
#include "runtime/settings.h"

namespace tfreplay {
namespace {

using Rows = std::vector<TextWriter::Row>;

constexpr size_t kRowsShown = 8;

std::vector<ListedCall::NamedType> Types(const std::vector<std::string>& names,
                                         const std::vector<Tensor>& tensors) {
  std::vector<ListedCall::NamedType> types;
  types.reserve(tensors.size());
  for (const Tensor& tensor : tensors)
    types.push_back({NameAt(names, types.size()), tensor.dtype(), tensor.shape()});
  return types;
}

std::string StatusWord(const WholeCall& call) {
  if (!call.end) return "unfinished";
  const Response& response = call.end->response;
  if (response.known == Known::kEverything) return std::string(CodeName(response.status.code));
  return response.known == Known::kOnlyThatItFailed ? "failed" : "not run";
}

std::string Flow(const std::vector<std::string>& feeds, std::vector<std::string> fetches,
                 const std::vector<std::string>& targets) {
  for (const std::string& target : targets) fetches.push_back("^" + target);
  return (feeds.empty() ? "" : JoinSome(feeds, 4) + " -> ") + JoinSome(fetches, 4);
}

std::string Details(const ListedCall& call) {
  const auto texts = [](const std::vector<ListedCall::NamedType>& types) {
    std::vector<std::string> parts;
    parts.reserve(types.size());
    for (const auto& [name, dtype, shape] : types)
      parts.push_back(name + " " + DTypeName(dtype) + ShapeText(shape));
    return parts;
  };
  if (call.kind == CallKind::kExecute) {
    const auto types = [](const std::vector<ListedCall::NamedType>& list) {
      std::vector<std::string> parts;
      parts.reserve(list.size());
      for (const auto& type : list)
        parts.push_back(DTypeName(type.dtype) +
                        (IsHandle(type.dtype) ? "" : ShapeText(type.shape)));
      return JoinSome(parts, 4);
    };
    const std::string result =
        call.message.empty() ? types(call.outputs) : Abridged(call.message, 100);
    return fmt::format("{}({}){}{}", NameAt(call.targets, 0), types(call.feeds),
                       result.empty() ? "" : " -> ", result);
  }
  if (call.kind >= CallKind::kNewContext && call.kind != CallKind::kEagerOps)
    return Join(call.targets, ", ") +
           (call.added_nodes > 0 ? " +" + Count(call.added_nodes, "node") : "");
  std::string text =
      call.added_nodes > 0
          ? "+" + Count(call.added_nodes, "node")
          : Flow(texts(call.feeds), call.outputs.empty() ? call.fetches : texts(call.outputs),
                 call.targets);
  return call.message.empty() ? text : text + " (" + Abridged(call.message, 100) + ")";
}

std::string SettingsText(const Settings::Values& values) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : values) parts.push_back(fmt::format("{}={}", key, value));
  return Join(parts, " ");
}

std::string CallsText(const Summary& summary) {
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : summary.calls_by_kind)
    kinds.push_back(fmt::format("{} {}", count, CallKindName(kind)));
  return std::to_string(summary.calls) + (kinds.empty() ? "" : " (" + Join(kinds, ", ") + ")");
}

void AddProcesses(const Summary& summary, Rows& rows) {
  for (size_t i = 0; i < std::min(summary.processes.size(), kRowsShown); ++i) {
    const ProcessBegin& process = summary.processes[i];
    if (process.tensorflow_version.empty()) continue;
    std::string text = "TensorFlow " + process.tensorflow_version;
    if (!process.executable.empty())
      text += fmt::format(" in {}, on {} of {}", process.executable,
                          Count(process.machine.cores, "core"), process.machine.cpu_model);
    rows.push_back({fmt::format("process {}", static_cast<uint32_t>(process.process)), text});
    if (!process.environment.empty())
      rows.push_back({"", SettingsText(Settings::Describe("", process.environment))});
  }
  if (summary.processes.size() > kRowsShown)
    rows.push_back({"", "and " + Count(summary.processes.size() - kRowsShown, "more process")});
}

void AddSessions(const Summary& summary, Rows& rows) {
  for (size_t i = 0; i < std::min(summary.sessions.size(), kRowsShown); ++i) {
    const Summary::Session& session = summary.sessions[i];
    std::vector<std::string> parts = {Count(session.nodes, "node")};
    if (session.is_eager) parts[0] = Count(session.functions, "function") + " of " + parts[0];
    if (session.late_nodes > 0) {
      parts[0] += fmt::format(" ({} added after its first run, in {})", session.late_nodes,
                              Count(session.late_extensions, "step"));
    }
    if (!session.target.empty()) parts.push_back("on " + session.target);
    for (const Device& device : session.devices)
      parts.push_back(device.name.substr(device.name.rfind('/') + 1));
    if (std::string settings = SettingsText(Settings::Describe(session.config, {}));
        !settings.empty())
      parts.push_back(std::move(settings));
    rows.push_back(
        {fmt::format("{} {}", session.is_eager ? "context" : "session", Number(session.id)),
         Join(parts, ", ")});
  }
  if (summary.sessions.size() > kRowsShown)
    rows.push_back({"", "and " + Count(summary.sessions.size() - kRowsShown, "more session")});
}

void WriteSummary(const Inspection& inspection, TextWriter& out) {
  const Summary& summary = inspection.summary;
  out.Line(fmt::format("{}: {}, {}", inspection.path, SourceKindName(summary.kind),
                       summary.complete() ? "complete" : "INCOMPLETE"));
  for (const std::string& loss : summary.losses) out.Line(loss, 2);
  if (!summary.is_verified)
    out.Line("read from its index; --verify also reads and checks every value", 2);
  Rows rows = {{"calls", CallsText(summary)}};
  if (summary.failed > 0) rows.push_back({"failed", Count(summary.failed, "call")});
  if (!summary.unfinished.empty()) {
    std::vector<std::string> ids;
    ids.reserve(summary.unfinished.size());
    for (const CallId id : summary.unfinished) ids.push_back(std::to_string(Number(id)));
    rows.push_back({"unfinished", "call " + JoinSome(ids, kRowsShown)});
  }
  std::string span = DurationText(summary.last_ns - summary.first_ns);
  if (summary.kind == SourceKind::kRecording)
    span += fmt::format(", on {} of {}", Count(summary.threads, "thread"),
                        Count(summary.processes.size(), "process"));
  rows.push_back({"time", span});
  rows.push_back({"tensors", fmt::format("{} fed, {} fetched", ByteText(summary.fed_bytes),
                                         ByteText(summary.fetched_bytes))});
  for (const std::string& served : inspection.served_models) rows.push_back({"model", served});
  AddHoldings(summary, rows);
  if (const auto& end = summary.program_end)
    rows.push_back({"program", "ended with " + ExitStatus{end->exit_code, end->signal}.ToString()});
  AddProcesses(summary, rows);
  AddSessions(summary, rows);
  out.Line();
  out.Table(rows, "ll");
}

void WriteSignatures(const Summary& summary, TextWriter& out) {
  if (summary.signatures.empty()) return;
  Rows rows = {{"runs", "failed", "time", "feeds -> fetches, ^targets"}};
  for (size_t i = 0; i < std::min(summary.signatures.size(), kRowsShown); ++i) {
    const auto& [kind, signature, calls, failed, total_ns] = summary.signatures[i];
    rows.push_back({std::to_string(calls), std::to_string(failed), DurationText(total_ns),
                    kind == CallKind::kExecute
                        ? Join(signature.targets, ", ")
                        : Flow(signature.feeds, signature.fetches, signature.targets)});
  }
  if (summary.signatures.size() > kRowsShown)
    rows.push_back(
        {"", "", "", fmt::format("and {} more", summary.signatures.size() - kRowsShown)});
  out.Line();
  out.Table(rows, "rrrl");
}

void WriteCalls(const std::vector<ListedCall>& calls, int64_t first_ns, TextWriter& out) {
  Rows rows = {{"call", "at", "took", "process", "thread", "session", "kind", "status", ""}};
  for (const ListedCall& call : calls) {
    rows.push_back({std::to_string(Number(call.id)), DurationText(call.begin_ns - first_ns),
                    call.duration_ns ? DurationText(*call.duration_ns) : "",
                    std::to_string(static_cast<uint32_t>(call.process)),
                    std::to_string(call.thread),
                    std::to_string(Number(MakesSession(call.kind) ? call.id : call.session)),
                    std::string(CallKindName(call.kind)), call.status, Details(call)});
  }
  out.Table(rows, "rrrrrrlll");
}

void WriteModel(const std::string& path, const ModelDescription& model, TextWriter& out) {
  std::string line = fmt::format("{}: {}, {}, {}", path, model.kind, Count(model.nodes, "node"),
                                 Count(model.functions, "function"));
  if (!model.tensorflow_version.empty())
    line += ", saved by TensorFlow " + model.tensorflow_version;
  out.Line(model.tags.empty() ? line : line + ", tagged " + Join(model.tags, ","));
  for (const auto& [name, signature] : model.signatures) {
    Rows rows;
    for (const TensorSlot& slot : signature.inputs)
      rows.push_back({"in", slot.key, SlotTypeText(slot), slot.tensor});
    for (const TensorSlot& slot : signature.outputs)
      rows.push_back({"out", slot.key, SlotTypeText(slot), slot.tensor});
    out.Line();
    out.Line(name.empty() ? "no signature; its placeholders, and the results that nothing uses"
                          : "signature " + name);
    out.Table(rows, "llll", 2);
  }
}

}  // namespace

ListedCall ListedCall::Of(const WholeCall& call, int64_t added_nodes) {
  const CallBegin& begin = call.begin;
  ListedCall listed{.id = begin.id,
                    .kind = begin.request.kind,
                    .process = begin.process,
                    .thread = begin.thread,
                    .session = begin.request.session,
                    .begin_ns = begin.time_ns,
                    .status = StatusWord(call),
                    .added_nodes = added_nodes,
                    .feeds = Types(call.feed_names(), begin.request.feeds),
                    .fetches = call.signature->fetches,
                    .targets = call.signature->targets};
  if (call.end) {
    listed.duration_ns = call.end->time_ns - begin.time_ns;
    listed.message = call.end->response.status.message;
    listed.outputs = Types(call.signature->fetches, call.end->response.outputs);
  }
  return listed;
}

std::string_view SourceKindName(SourceKind kind) {
  if (kind == SourceKind::kRecording) return "recording";
  if (kind == SourceKind::kPredictionLog) return "prediction-log";
  return kind == SourceKind::kStockLog ? "stock-log" : "model";
}

std::string SlotTypeText(const TensorSlot& slot) {
  return (slot.dtype == DType::kInvalid ? "" : DTypeName(slot.dtype)) +
         (slot.shape ? ShapeText(*slot.shape) : "");
}

std::string InspectionText(const Inspection& inspection) {
  TextWriter out;
  if (inspection.calls) {
    WriteCalls(*inspection.calls, inspection.summary.first_ns, out);
    for (const std::string& loss : inspection.summary.losses) out.Line(loss);
  } else if (inspection.lists_files) {
    WriteFiles(inspection.summary, Paths::kAll, out);
  } else if (inspection.model) {
    WriteModel(inspection.path, *inspection.model, out);
  } else {
    WriteSummary(inspection, out);
    WriteSignatures(inspection.summary, out);
    WriteGrowth(inspection.summary.growth, out);
    WriteFiles(inspection.summary, Paths::kChief, out);
  }
  return out.text();
}

}  // namespace tfreplay
