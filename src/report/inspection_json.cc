#include "report/growth_report.h"
#include "report/holdings.h"
#include "report/json.h"
#include "report/json_parts.h"
#include "runtime/settings.h"

namespace tfreplay {
namespace {

Json ProcessJson(const ProcessBegin& process) {
  return {{"process", static_cast<uint32_t>(process.process)},
          {"pid", process.pid},
          {"executable", OrNull(process.executable)},
          {"working_directory", OrNull(process.working_directory)},
          {"tensorflow", OrNull(process.tensorflow_version)},
          {"environment", process.environment},
          {"cpu", OrNull(process.machine.cpu_model)},
          {"cpu_features", process.machine.cpu_features},
          {"cores", process.machine.cores}};
}

Json SessionJson(const Summary::Session& session) {
  return {{"session", Number(session.id)},
          {"target", session.target},
          {"eager", session.is_eager},
          {"functions", session.functions},
          {"nodes", session.nodes},
          {"nodes_added_after_first_run", session.late_nodes},
          {"devices", DevicesJson(session.devices)},
          {"settings", Settings::Describe(session.config, {})}};
}

Json SignatureJson(const Summary::SignatureUse& use) {
  return {{"feeds", use.signature.feeds},
          {"fetches", use.signature.fetches},
          {"targets", use.signature.targets},
          {"calls", use.calls},
          {"failed", use.failed},
          {"total_us", Microseconds(use.total_ns)}};
}

Json FileJson(const std::pair<const std::string, FileSeen>& entry) {
  const FileSeen& file = entry.second;
  return {{"path", file.path},
          {"kind", FileKindName(file.kind)},
          {"bytes", file.size},
          {"names", file.names}};
}

Json DataJson(const Summary::Data& data) { return {{"count", data.count}, {"bytes", data.bytes}}; }

Json ModelJson(const ModelDescription& model) {
  const auto signature_json = [](const auto& entry) {
    return Json{{"name", OrNull(entry.first)},
                {"inputs", ListOf(entry.second.inputs, SlotJson)},
                {"outputs", ListOf(entry.second.outputs, SlotJson)}};
  };
  return {{"kind", model.kind},   {"tensorflow", OrNull(model.tensorflow_version)},
          {"nodes", model.nodes}, {"functions", model.functions},
          {"tags", model.tags},   {"signatures", ListOf(model.signatures, signature_json)}};
}

}  // namespace

std::string ToJson(const Inspection& inspection) {
  const Summary& summary = inspection.summary;
  Json by_kind = Json::object();
  for (const auto& [kind, count] : summary.calls_by_kind)
    by_kind[std::string(CallKindName(kind))] = count;
  Json json = {
      {"source", SourceKindName(summary.kind)},
      {"complete", summary.complete()},
      {"verified", summary.is_verified},
      {"losses", summary.losses},
      {"calls",
       {{"total", summary.calls},
        {"failed", summary.failed},
        {"unfinished", summary.unfinished.size()},
        {"by_kind", by_kind}}},
      {"processes", summary.processes.size()},
      {"threads", summary.threads},
      {"duration_us", Microseconds(summary.last_ns - summary.first_ns)},
      {"bytes", {{"fed", summary.fed_bytes}, {"fetched", summary.fetched_bytes}}},
      {"program", summary.program_end ? Json{{"exit_code", summary.program_end->exit_code},
                                             {"signal", summary.program_end->signal}}
                                      : Json()},
      {"process_list", ListOf(summary.processes, ProcessJson)},
      {"sessions", ListOf(summary.sessions, SessionJson)},
      {"signatures", ListOf(summary.signatures, SignatureJson)},
      {"variables", DataJson(summary.variables)},
      {"outside_values", ByOutsideKind(summary.outside_values, OutsideKind::kService, DataJson)},
      {"files", ListOf(summary.files, FileJson)},
      {"libraries", summary.libraries},
      {"served_models", inspection.served_models},
      {"stateless_ops", summary.stateless_ops},
      {"unsampled_calls", summary.sample.unsampled},
      {"dropped_calls", summary.sample.dropped},
      {"leaves_out_calls", summary.leaves_out_calls},
  };
  json.update(GrowthJson(summary.growth));
  if (inspection.model) json["model"] = ModelJson(*inspection.model);
  if (inspection.calls) json["list"] = ListOf(*inspection.calls, CallJson);
  return Document(json);
}

}  // namespace tfreplay
