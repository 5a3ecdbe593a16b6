#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include "measure/op_costs.h"
#include "measure/statistics.h"
#include "proto/run_metadata.pb.h"
#include "support.h"
#include "trace/lanes.h"

namespace tfreplay {
namespace {

TEST(StatisticsTest, TheIntervalIsWilcoxons) {
  // For 6 values it is their range. For 10, the tables' critical value is 8, and the ninth lowest
  // of the means of pairs from 1 to 10 is 3.
  for (const auto& [count, low] : std::map<int, double>{{6, 1}, {10, 3}}) {
    std::vector<double> ratios;
    for (int i = 1; i <= count; ++i) ratios.push_back(std::exp(i));
    const RatioEstimate estimate = EstimateRatio(ratios);
    EXPECT_NEAR(std::log(estimate.ratio), (count + 1) / 2.0, 1e-9);
    EXPECT_NEAR(std::log(estimate.low), low, 1e-9);
    EXPECT_NEAR(std::log(estimate.high), count + 1 - low, 1e-9);
  }
  EXPECT_TRUE(std::isinf(EstimateRatio({2, 2, 2, 2, 2}).high));
}

TEST(StatisticsTest, TheIntervalMissesTheTruthOnceInTwentyUnderHeavyTails) {
  std::mt19937 random(1);
  std::lognormal_distribution<> stall(-3, 1.5);
  constexpr int kTrials = 4000;
  int misses = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<double> ratios(6 + trial % 12);
    for (double& ratio : ratios) ratio = 1.1 * (1 + stall(random)) / (1 + stall(random));
    const RatioEstimate estimate = EstimateRatio(ratios);
    misses += estimate.low > 1.1 || estimate.high < 1.1 ? 1 : 0;
  }
  EXPECT_LT(misses, kTrials * 0.055);
  EXPECT_GT(misses, kTrials * 0.025);
}

TEST(StatisticsTest, QuantilesFollowTheWeights) {
  EXPECT_EQ(Quantiles({{30, 1}, {10, 8}, {20, 1}}, {0.5, 0.85, 0.99}),
            (std::vector<double>{10, 20, 30}));
}

TEST(LanesTest, NoTwoSpansOnALaneTouchAndSortedOnesNeedNoSpareLane) {
  std::mt19937 random(2);
  for (const bool is_sorted : {true, false}) {
    std::vector<std::pair<int64_t, int64_t>> spans(500);
    for (auto& [start, end] : spans) end = (start = random() % 1000) + random() % 50;
    if (is_sorted) std::ranges::sort(spans);
    Lanes lanes;
    std::map<uint32_t, std::set<int64_t>> taken;
    std::map<int64_t, size_t> depth;
    for (const auto& [start, end] : spans) {
      std::set<int64_t>& lane = taken[lanes.Take(start, end)];
      for (int64_t time = start; time <= end; ++depth[time++])
        ASSERT_TRUE(lane.insert(time).second);
    }
    size_t deepest = 0;
    for (const auto& [time, count] : depth) deepest = std::max(deepest, count);
    EXPECT_TRUE(!is_sorted || taken.size() == deepest);
  }
}

TEST(OpCostsTest, TheCriticalPathGoesRoundLoopsAndPassesOverCallers) {
  std::string nodes;
  const auto ran = [&](const std::string& name, const std::string& call, int start, int duration) {
    nodes += "node_stats { node_name: '" + name + "' timeline_label: '" + name + " = " + call +
             "' all_start_micros: " + std::to_string(start) +
             " all_end_rel_micros: " + std::to_string(duration) + " }";
  };
  ran("x", "Const()", 1, 1);
  ran("caller", "PartitionedCall(x)", 2, 100);
  ran("side", "Exp(x)", 2, 25);
  ran("loop/merge", "Merge(x, loop/body/step)", 2, 0);
  ran("loop/body/step", "Exp(loop/merge:0)", 3, 10);
  ran("loop/merge", "Merge(x, loop/body/step)", 13, 1);
  ran("loop/body/step", "Exp(loop/merge)", 14, 20);
  ran("end", "Add(side, caller, ^loop/body/step)", 110, 2);
  const auto trace = StepTrace::Parse(
      Serialised<tf::RunMetadata>("step_stats { dev_stats { device: 'cpu' " + nodes + " } }"),
      StepTrace::Keep::kTimes);

  std::string path;
  for (const OpCost& step : CriticalPath(trace)) path += step.node + " ";
  EXPECT_EQ(path, "x loop/merge loop/body/step loop/merge loop/body/step end ");

  OpTimes times;
  times.Add(trace);
  const std::vector<OpCost> costs = CostsByNode({{&times, 10}});
  EXPECT_EQ(costs.at(0).node, "loop/body/step");
  EXPECT_EQ(costs.at(0).median_ns, 30'000);
  EXPECT_EQ(CostsByType(costs).at(0).total_ns, 550'000);
  EXPECT_EQ(CostsByScope(costs).at(0).total_ns, 310'000);
  EXPECT_EQ(CostsByScope(costs).at(1).name, "loop/body");
}

}  // namespace
}  // namespace tfreplay
