#include "report/charts.h"

#include <fmt/core.h>

#include <cmath>

#include "explain/explanation.h"
#include "measure/bench.h"
#include "report/json_parts.h"
#include "tfreplay/debug_publisher.h"
#include "trace/lanes.h"

namespace tfreplay {
namespace {

// Long lists are written as text, a column at a time: a tree of values would be slow and large.
template <typename Items, typename Text>
std::string Column(const Items& items, const Text& text) {
  std::string json = "[";
  for (const auto& item : items) json.append(json.size() > 1 ? "," : "").append(text(item));
  return json + "]";
}

// JavaScript parses 1e999 as Infinity, for which JSON has no word.
std::string Rounded(double value) {
  return std::isfinite(value) ? fmt::format("{:.4g}", value) : "1e999";
}

// Numbers each name when it is first met, so that a chart holds it only once.
uint32_t NumberOf(const std::string& name, std::map<std::string, uint32_t>& numbers) {
  return numbers.try_emplace(name, numbers.size()).first->second;
}

std::string NamesJson(const std::map<std::string, uint32_t>& numbers) {
  std::vector<std::string> names(numbers.size());
  for (const auto& [name, number] : numbers) names[number] = name;
  return Dump(names);
}

std::string MapJson(const Difference& difference, const DifferenceMap& map) {
  const auto decade = [](const auto& entry) {
    return fmt::format("[{},{},{}]", entry.first, entry.second.within, entry.second.beyond);
  };
  return fmt::format(
      R"({{"call":{},"tensor":{},"type":{},"row_axes":{},"rows":{},"columns":{},"cell_rows":{},)"
      R"("cell_columns":{},"cells":{},"decades":{},"equal":{},"unmatched":{}}})",
      Number(difference.call), Dump(difference.tensor), Dump(difference.recorded_type),
      map.row_axes, map.rows, map.columns, map.cell_rows, map.cell_columns,
      Column(map.cells, [](const auto& row) { return Column(row, Rounded); }),
      Column(map.by_decade, decade), map.equal, map.unmatched);
}

void AddMap(const Difference& difference, std::vector<std::string>& maps) {
  if (difference.map) maps.push_back(MapJson(difference, *difference.map));
}

std::string ReplayFields(const ReplayResult& result, std::vector<std::string> maps) {
  for (const Finding& finding : result.findings) {
    for (const Difference& difference : finding.differences) AddMap(difference, maps);
  }
  if (result.least_close) AddMap(*result.least_close, maps);
  const auto column = [&](const auto& text) { return Column(result.history, text); };
  return fmt::format(
      R"("history":{{"call":{},"verdict":{},"share":{},"recorded_us":{},"replayed_us":{}}},"maps":{})",
      column([](const CallMark& mark) { return std::to_string(Number(mark.call)); }),
      column([](const CallMark& mark) { return std::to_string(static_cast<int>(mark.verdict)); }),
      column([](const CallMark& mark) { return Rounded(mark.share_of_tolerance); }),
      column([](const CallMark& mark) { return Rounded(mark.recorded_us); }),
      column([](const CallMark& mark) { return Rounded(mark.replayed_us); }),
      Column(maps, std::identity()));
}

std::string NeighbourJson(const Neighbour& one) {
  constexpr std::array kStates = {"unseen", "identical", "close", "differs", "finite", "poisoned"};
  return Dump({{"node", one.node},
               {"op", one.op},
               {"iteration", OrNull(one.iteration)},
               {"state", kStates[static_cast<size_t>(one.state)]},
               {"level", one.level},
               {"inputs", one.inputs}});
}

std::string TimelineJson(const std::string& run_metadata) {
  const StepTrace trace = StepTrace::Parse(run_metadata, StepTrace::Keep::kTimes);
  std::map<std::string, uint32_t> names, lanes;
  std::map<uint32_t, Lanes> by_device;
  const auto column = [&](const auto& number) {
    return Column(trace.ops(), [&](const OpRun& op) { return fmt::format("{}", number(op)); });
  };
  const std::string name = column(
      [&](const OpRun& op) { return NumberOf(fmt::format("{} ({})", op.node, op.op), names); });
  const std::string lane = column([&](const OpRun& op) {
    const std::string& device = trace.devices()[op.device];
    return NumberOf(fmt::format("{} #{}", device.substr(device.rfind('/') + 1),
                                by_device[op.device].Take(op.start_us, op.end_us()) + 1),
                    lanes);
  });
  return fmt::format(
      R"({{"names":{},"lanes":{},"name":{},"lane":{},"begin_us":{},"duration_us":{}}})",
      NamesJson(names), NamesJson(lanes), name, lane,
      column([&](const OpRun& op) { return op.start_us - trace.ops().front().start_us; }),
      column([](const OpRun& op) { return Microseconds(op.duration_ns); }));
}

std::string SetupJson(const SetupTimes& times) {
  const auto percentiles = [](const SignatureTimes& signature) {
    return Column(signature.percentiles_ns, [](double ns) { return Rounded(ns / 1000); });
  };
  return fmt::format(R"({{"percentiles_us":{},"timeline":{}}})",
                     Column(times.signatures, percentiles), TimelineJson(times.trace));
}

}  // namespace

std::string ChartsOf(const ReplayResult& result) { return "{" + ReplayFields(result, {}) + "}"; }

std::string ChartsOf(const Explanation& explanation) {
  const Culprit culprit = explanation.culprit.value_or(Culprit{});
  std::vector<std::string> maps;
  if (std::optional<Difference> difference = culprit.difference) {
    difference->tensor = "the " + difference->tensor + " of " + culprit.node;
    AddMap(*difference, maps);
  }
  return fmt::format(R"({{"graph":{},{}}})", Column(culprit.neighbourhood, NeighbourJson),
                     ReplayFields(explanation.replay, std::move(maps)));
}

std::string ChartsOf(const BenchResult& result) {
  return fmt::format(R"({{"main":{},"setups":{}}})", result.main, Column(result.setups, SetupJson));
}

void CallChart::Add(const WholeCall& call) {
  const CallBegin& begin = call.begin;
  spans_.push_back(
      {Number(begin.id), begin.time_ns, call.end ? call.end->time_ns - begin.time_ns : 0,
       NumberOf(DescribeCall(begin.request.kind, *call.signature), names_),
       NumberOf(fmt::format("{}/{}", static_cast<uint32_t>(begin.process), begin.thread), lanes_),
       call.end && !call.failed()});
}

std::string CallChart::ToJson() const {
  const int64_t start = spans_.empty() ? 0 : std::ranges::min(spans_, {}, &Span::begin_ns).begin_ns;
  const auto column = [&](const auto& number) {
    return Column(spans_, [&](const Span& span) { return fmt::format("{}", number(span)); });
  };
  return fmt::format(
      R"({{"timeline":{{"names":{},"lanes":{},"call":{},"name":{},"lane":{},"ok":{},"begin_us":{},"duration_us":{}}}}})",
      NamesJson(names_), NamesJson(lanes_), column(std::mem_fn(&Span::call)),
      column(std::mem_fn(&Span::name)), column(std::mem_fn(&Span::lane)),
      column([](const Span& span) { return span.is_ok ? 1 : 0; }),
      column([&](const Span& span) { return (span.begin_ns - start) / 1000; }),
      column([](const Span& span) { return Microseconds(span.duration_ns); }));
}

void MagnitudeChart::Add(uint64_t call, const DebugTensor& tensor) {
  if (!tensor.summary) return;
  Extremes& extremes = by_call_[call];
  extremes.largest =
      std::fmax(extremes.largest, std::fmax(tensor.summary->max, -tensor.summary->min));
  extremes.nans_and_infinities += tensor.summary->nans + tensor.summary->infinities();
}

std::string MagnitudeChart::ToJson() const {
  return fmt::format(
      R"({{"magnitudes":{{"call":{},"largest":{},"bad":{}}}}})",
      Column(by_call_, [](const auto& entry) { return std::to_string(entry.first); }),
      Column(by_call_, [](const auto& entry) { return Rounded(entry.second.largest); }),
      Column(by_call_,
             [](const auto& entry) { return std::to_string(entry.second.nans_and_infinities); }));
}

}  // namespace tfreplay
