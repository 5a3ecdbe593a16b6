#include "report/compare_report.h"
#include "report/replay_json.h"

namespace tfreplay {
namespace {

Json DriftJson(const DriftPoint& point) {
  return {{"call", Number(point.call)}, {"error", NumberJson(point.error)}};
}

Json GraphChangeJson(const GraphChange& change) {
  return {{"node", change.node},
          {"what", change.what},
          {"first", OrNull(change.first)},
          {"second", OrNull(change.second)}};
}

}  // namespace

std::string ToJson(const CompareResult& result) {
  Json json = ReplayJson(result.replay);
  json.erase("time");
  json["base_tensorflow"] = OrNull(result.base_version);
  json["repeatability_test"] = result.is_repeatability_test;
  const auto& repeats = result.agrees_with_itself;
  json["agrees_with_itself"] =
      repeats ? Json{{"setup", repeats->own}, {"base", repeats->base}} : Json();
  json["drift"] = result.is_free_running ? ListOf(result.drift, DriftJson) : Json();
  json["control"] = result.is_free_running ? ListOf(result.control, DriftJson) : Json();
  return Document(json);
}

std::string ToJson(const DiffResult& result) {
  Json json = ReplayJson(result.replay);
  for (const char* key : {"time", "tensorflow", "tensorflow_log", "substituted", "stateless_ops",
                          "incompatibilities", "allow_read"})
    json.erase(key);
  json["calls"]["paired"] = result.paired_calls;
  json["calls"]["only_in_first"] = result.only_in_first;
  json["calls"]["only_in_second"] = result.only_in_second;
  json["causes"] = result.causes;
  json["graph_differences"] = ListOf(result.graph_changes, GraphChangeJson);
  json["feed_differences"] = ListOf(result.feed_differences, DifferenceJson);
  return Document(json);
}

}  // namespace tfreplay
