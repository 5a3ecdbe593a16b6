#include "report/bench_report.h"
#include "report/coverage_report.h"
#include "report/growth_report.h"
#include "report/json_parts.h"

namespace tfreplay {
namespace {

double RoundedMicroseconds(double nanoseconds) { return std::round(nanoseconds) / 1000; }

Json RatioJson(const std::optional<RatioEstimate>& ratio) {
  if (!ratio)
    return {
        {"ratio", nullptr}, {"ratio_low", nullptr}, {"ratio_high", nullptr}, {"change", nullptr}};
  return {{"ratio", ratio->ratio},
          {"ratio_low", ratio->low},
          {"ratio_high", NumberJson(ratio->high)},
          {"change", ChangeName(*ratio)}};
}

Json TimesJson(const SignatureTimes& times) {
  return {{"signature", times.group.description},
          {"median_us", RoundedMicroseconds(times.median_ns)},
          {"p90_us", RoundedMicroseconds(times.p90_ns)},
          {"p99_us", RoundedMicroseconds(times.p99_ns)},
          {"first_call_us", RoundedMicroseconds(times.first_ns)},
          {"warmup_us", OrNull(times.warmup_ns, RoundedMicroseconds)},
          {"runs", times.runs},
          {"calls_per_second", times.calls_per_second},
          {"concurrency", times.threads}};
}

Json SignatureTimesJson(const SignatureTimes& times) {
  Json json = TimesJson(times);
  json.update({{"call", Number(times.group.first_call)},
               {"calls", times.group.calls},
               {"repeated", times.is_repeated},
               {"counted", times.is_counted},
               {"total_us", RoundedMicroseconds(times.total_ns)},
               {"peak_bytes", OrNull(times.peak_bytes)}});
  json.update(RatioJson(times.ratio));
  return json;
}

Json SetupTimesJson(const SetupTimes& times, size_t main) {
  const PassResult& pass_result = times.pass_result;
  Json json = {{"tensorflow", OrNull(pass_result.tensorflow_version)},
               {"settings", times.setup.settings},
               {"failed", pass_result.has_failed()},
               {"results", OrNull(pass_result.verdict, VerdictName)},
               {"finding", OrNull(pass_result.finding)},
               {"coverage", CoverageJson(pass_result.coverage)}};
  if (pass_result.is_converted()) {
    json["converted"] = {{"runtime", pass_result.product}, {"version", json["tensorflow"]}};
    json["tensorflow"] = nullptr;
  }
  // A setup that was not timed has the same fields, as nulls.
  const Json blank = TimesJson({});
  for (const auto& field : blank.items()) json[field.key()] = nullptr;
  if (!times.signatures.empty()) json.update(TimesJson(times.signatures[main]));
  json.update(
      {{"total_us", times.signatures.empty() ? Json() : Json(RoundedMicroseconds(times.total_ns))},
       {"peak_bytes", OrNull(times.peak_bytes)},
       {"gpu_peak_bytes", times.gpu_peak_bytes},
       {"unmeasured_calls", times.unmeasured_calls}});
  json.update(RatioJson(times.ratio));
  json["signatures"] = ListOf(times.signatures, SignatureTimesJson);
  return json;
}

Json OpCostJson(const OpCost& cost) {
  return {{"node", cost.node},
          {"op", cost.op},
          {"in", OrNull(cost.owner)},
          {"median_us", RoundedMicroseconds(cost.median_ns)},
          {"total_us", RoundedMicroseconds(cost.total_ns)}};
}

Json StepJson(const OpCost& step) {
  return {
      {"node", step.node}, {"op", step.op}, {"duration_us", RoundedMicroseconds(step.total_ns)}};
}

Json GroupJson(const GroupCost& cost) {
  return {
      {"name", cost.name}, {"nodes", cost.nodes}, {"total_us", RoundedMicroseconds(cost.total_ns)}};
}

Json CostChangeJson(const CostChange& change) {
  Json json = change.op.empty()
                  ? Json{{"op", change.name}}
                  : Json{{"node", change.name}, {"op", change.op}, {"in", OrNull(change.owner)}};
  json.update({{"base_total_us", RoundedMicroseconds(change.base_ns)},
               {"total_us", RoundedMicroseconds(change.own_ns)}});
  return json;
}

Json GateJson(const BenchReport& report) {
  if (!report.max_slowdown) return nullptr;
  const Gate gate = JudgeSlowdown(report.result, *report.max_slowdown);
  if (gate == Gate::kTooSlow || report.result.has_failed()) return "failed";
  return gate == Gate::kPassed ? "passed" : "undecided";
}

}  // namespace

std::string ToJson(const BenchReport& report) {
  const BenchResult& result = report.result;
  const SetupTimes& own = result.setups.front();
  const auto setup_json = [&](const SetupTimes& times) {
    return SetupTimesJson(times, result.main);
  };
  Json json = setup_json(own);
  json.update({{"rounds", result.rounds},
               {"gate", GateJson(report)},
               {"tracing_cost", OrNull(own.tracing_cost)},
               {"ops", ListOf(own.ops, OpCostJson)},
               {"op_types", ListOf(CostsByType(own.ops), GroupJson)},
               {"scopes", ListOf(CostsByScope(own.ops), GroupJson)},
               {"critical_path", ListOf(own.critical_path, StepJson)},
               {"notes", BenchNotes(report)}});
  json.update(GrowthJson(report.growth));
  if (report.kind == BenchReport::Kind::kSweep) json["sweep"] = ListOf(result.setups, setup_json);
  if (report.kind == BenchReport::Kind::kAgainstBase) {
    const SetupTimes& base = result.setups[result.reference];
    json.update({{"base", setup_json(base)},
                 {"same_setup", report.is_repeatability_test},
                 {"op_changes", ListOf(ChangesByNode(base.ops, own.ops), CostChangeJson)},
                 {"op_type_changes", ListOf(ChangesByType(base.ops, own.ops), CostChangeJson)}});
  }
  return Document(json);
}

}  // namespace tfreplay
