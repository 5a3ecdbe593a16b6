#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include "base/text.h"
#include "report/bench_report.h"
#include "report/coverage_report.h"
#include "report/growth_report.h"
#include "report/text_writer.h"

namespace tfreplay {
namespace {

using Rows = std::vector<TextWriter::Row>;
using Kind = BenchReport::Kind;

std::string Time(double ns) {
  return (ns < 0 ? "-" : "") + DurationText(std::llround(std::abs(ns)));
}
std::string Share(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "";
}
std::string Memory(std::optional<int64_t> bytes) { return bytes ? ByteText(*bytes) : "unknown"; }
std::string Rate(double per_second) {
  return per_second >= 100 ? fmt::format("{:.0f}", per_second) : fmt::format("{:.3g}", per_second);
}

std::string InOwner(const std::string& owner) {
  constexpr std::string_view kEagerCall = "Execute ";
  return owner.empty()
             ? ""
             : "  in " + owner.substr(owner.starts_with(kEagerCall) ? kEagerCall.size() : 0);
}

std::string RatioText(const std::optional<RatioEstimate>& ratio) {
  return ratio ? fmt::format("{:.3f} ({:.3f} to {:.3f})", ratio->ratio, ratio->low, ratio->high)
               : "";
}

// Plain if the interval holds 1.
Tone ToneOfChange(const RatioEstimate& ratio) {
  if (ratio.is_slower()) return Tone::kBad;
  return ratio.is_faster() ? Tone::kGood : Tone::kPlain;
}

std::string SetupName(const SetupTimes& times) {
  std::string name = times.pass_result.tensorflow_version;
  if (times.pass_result.is_converted())
    name = times.pass_result.product + (name.empty() ? "" : " " + name);
  for (const auto& [key, value] : times.setup.settings) name += fmt::format(" {}={}", key, value);
  return name;
}

template <typename Items, typename Member>
double Sum(const Items& items, Member member) {
  double sum = 0;
  for (const auto& item : items) sum += item.*member;
  return sum;
}

class BenchWriter {
 public:
  BenchWriter(const BenchReport& report, Detail detail)
      : report_(report),
        result_(report.result),
        own_(result_.setups.front()),
        most_rows_(detail == Detail::kFull ? SIZE_MAX : 8) {}

  StyledText Write() {
    if (!result_.has_failed()) {
      WriteHeadline();
      if (report_.kind != Kind::kAlone) WriteSetups();
      if (own_.signatures.size() > 1) WriteSignatures();
      if (report_.kind == Kind::kAgainstBase) WriteChanges();
      if (report_.kind != Kind::kSweep) WriteOps();
    }
    WriteGrowth(report_.growth, out_);
    WriteFindings();
    const std::vector<std::string> notes = BenchNotes(report_);
    if (!notes.empty()) out_.Line();
    for (const std::string& note : notes) out_.Labelled("note", note);
    return out_.styled();
  }

 private:
  // `rows` starts with its heading.
  void Table(Rows rows, std::string_view alignments) {
    if (rows.size() < 2) return;
    const size_t hidden = rows.size() - 1 - std::min(rows.size() - 1, most_rows_);
    rows.resize(rows.size() - hidden);
    out_.Line();
    out_.Table(rows, alignments);
    if (hidden > 0) out_.Omitted(fmt::format("{} more", hidden));
  }

  void WriteComparison() {
    if (const auto& ratio = own_.ratio) {
      const Tone tone = ToneOfChange(*ratio);
      out_.TonedLine({"", tone, tone == Tone::kPlain ? "no clear difference" : ChangeName(*ratio),
                      fmt::format(": {:.3f} times the base's time (95% interval {:.3f} to {:.3f})",
                                  ratio->ratio, ratio->low, ratio->high)});
    }
    if (!report_.max_slowdown) return;
    static const std::map<Gate, std::string_view> kGateWords = {
        {Gate::kPassed, "passed"},
        {Gate::kTooSlow, "FAILED"},
        {Gate::kTooNoisy,
         "undecided, because the limit is inside the 95% interval; raise --seconds or --rounds, or "
         "use a quieter machine"},
        {Gate::kSlowerElsewhere,
         "undecided, because a long call that the totals leave out exceeds the limit"},
        {Gate::kIdleSetting, "undecided, because a setting had no effect on what ran"},
        {Gate::kIncomplete, "undecided, because not every call could be timed"}};
    out_.Line(fmt::format("--max-slowdown {:g}: {}", *report_.max_slowdown,
                          kGateWords.at(JudgeSlowdown(result_, *report_.max_slowdown))));
    if (const SignatureTimes* other = SlowerOutsideTotals(result_, *report_.max_slowdown))
      out_.Line(fmt::format("call {}, {}: {}; choose it alone with --calls",
                            Number(other->group.first_call), other->group.description,
                            RatioText(other->ratio)),
                2);
  }

  void WriteHeadline() {
    const SignatureTimes& main = own_.signatures[result_.main];
    if (report_.kind == Kind::kAgainstBase) WriteComparison();
    if (report_.kind == Kind::kSweep) {
      const auto median = [&](const SetupTimes& times) {
        return times.signatures[result_.main].median_ns;
      };
      out_.Line("lowest median: " +
                SetupName(*std::ranges::min_element(result_.setups, {}, median)));
    }
    if (report_.kind != Kind::kAlone)
      return out_.Line(
          fmt::format("ratios are of all steady calls, in {}; the times below are of {}",
                      Count(result_.rounds, "round"), main.group.description),
          2);
    out_.Line(fmt::format("median {}: {} on TensorFlow {}", Time(main.median_ns),
                          main.group.description, SetupName(own_)));
    out_.Line(fmt::format("p90 {}, p99 {}, from {} in {}", Time(main.p90_ns), Time(main.p99_ns),
                          Count(main.runs, "steady run"), Count(result_.rounds, "round")),
              2);
    out_.Line("first call " + Time(main.first_ns) +
                  (main.warmup_ns ? ", warm-up " + Time(*main.warmup_ns) : ""),
              2);
    out_.Line(fmt::format("{} calls a second, on {}", Rate(main.calls_per_second),
                          Count(main.threads, "thread")),
              2);
    out_.Line("peak memory of tensors " + Memory(own_.peak_bytes), 2);
    for (const auto& [device, bytes] : own_.gpu_peak_bytes)
      out_.Line(ByteText(bytes) + " on " + device, 4);
  }

  void WriteSetups() {
    Rows rows = {{"setup", "median", "p90", "p99", "first call", "calls/s", "peak", "results",
                  "ratio (95% interval)"}};
    for (size_t side = 0; const SetupTimes& times : result_.setups) {
      const SignatureTimes& main = times.signatures[result_.main];
      rows.push_back(
          {SetupName(times), Time(main.median_ns), Time(main.p90_ns), Time(main.p99_ns),
           Time(main.first_ns), Rate(main.calls_per_second), Memory(times.peak_bytes),
           std::string(times.pass_result.verdict ? VerdictName(*times.pass_result.verdict) : ""),
           side++ == result_.reference ? "base" : RatioText(times.ratio)});
    }
    out_.Line();
    out_.Table(rows, "lrrrrrrll");
  }

  void WriteSignatures() {
    std::vector<SignatureTimes> signatures = own_.signatures;
    std::ranges::stable_sort(signatures, std::greater(), [](const SignatureTimes& times) {
      return std::pair(times.is_counted, times.total_ns);
    });
    const bool has_ratios = report_.kind == Kind::kAgainstBase;
    Rows rows = {{"calls", "share", "median", "p99", "first call", has_ratios ? "ratio" : "peak",
                  "signature"}};
    for (const SignatureTimes& times : signatures) {
      const bool counts = times.runs > 0 || times.is_counted;
      rows.push_back({std::to_string(times.group.calls),
                      times.is_counted ? Share(times.total_ns, own_.total_ns) : "-",
                      counts ? Time(times.median_ns) : "-", counts ? Time(times.p99_ns) : "-",
                      times.first_ns > 0 ? Time(times.first_ns) : "not run",
                      has_ratios ? RatioText(times.ratio) : Memory(times.peak_bytes),
                      times.group.description});
    }
    Table(rows, "rrrrrrl");
  }

  void WriteChanges() {
    if (!own_.ratio || ToneOfChange(*own_.ratio) == Tone::kPlain) return;
    const std::vector<OpCost>& base = result_.setups[result_.reference].ops;
    for (const bool by_node : {true, false}) {
      Rows rows = {{"change", "base", "this", by_node ? "by node, over all calls" : "by op type"}};
      for (const CostChange& change : (by_node ? ChangesByNode : ChangesByType)(base, own_.ops)) {
        const double difference = change.own_ns - change.base_ns;
        rows.push_back(
            {(difference > 0 ? "+" : "") + Time(difference),
             change.base_ns > 0 ? Time(change.base_ns) : "-",
             change.own_ns > 0 ? Time(change.own_ns) : "-",
             change.name + (by_node ? " (" + change.op + ")" : "") + InOwner(change.owner)});
      }
      Table(rows, "rrrl");
    }
  }

  void WriteOps() {
    const double total = Sum(own_.ops, &OpCost::total_ns);
    Rows nodes = {{"share", "median", "op", "node"}};
    for (const OpCost& cost : own_.ops)
      nodes.push_back({Share(cost.total_ns, total), Time(cost.median_ns), cost.op,
                       cost.node + InOwner(cost.owner)});
    Table(nodes, "rrll");
    for (const auto& [heading, costs] : {std::pair("op type", CostsByType(own_.ops)),
                                         std::pair("scope", CostsByScope(own_.ops))}) {
      Rows rows = {{"share", "nodes", heading}};
      for (const GroupCost& cost : costs)
        rows.push_back({Share(cost.total_ns, total), std::to_string(cost.nodes), cost.name});
      Table(rows, "rrl");
    }
    WriteCriticalPath();
  }

  // Its longest steps, in their order.
  void WriteCriticalPath() {
    const std::vector<OpCost>& path = own_.critical_path;
    if (path.empty()) return;
    std::vector<size_t> steps(path.size());
    std::iota(steps.begin(), steps.end(), 0);
    std::ranges::stable_sort(steps, std::greater(),
                             [&](size_t step) { return path[step].total_ns; });
    steps.resize(std::min(steps.size(), most_rows_));
    std::ranges::sort(steps);
    out_.Line();
    out_.Line(fmt::format("critical path: {} in {}{}", Time(Sum(path, &OpCost::total_ns)),
                          Count(path.size(), "op"),
                          steps.size() < path.size() ? ", of which the longest are" : ""));
    Rows rows;
    for (const size_t step : steps)
      rows.push_back({Time(path[step].total_ns), path[step].op, path[step].node});
    out_.Table(rows, "rll", 2);
  }

  void WriteFindings() {
    for (size_t side = 0; const SetupTimes& times : result_.setups) {
      const bool is_base = side++ == result_.reference && report_.kind == Kind::kAgainstBase;
      const PassResult& pass_result = times.pass_result;
      const std::vector<Unchecked>& unchecked = pass_result.coverage.unchecked;
      if (pass_result.verdict <= Verdict::kClose && unchecked.empty()) continue;
      if (!out_.text().empty()) out_.Line();
      std::string what = "timed";
      if (pass_result.verdict) what = fmt::format("results: {}", VerdictName(*pass_result.verdict));
      if (pass_result.has_failed()) what = "cannot be timed";
      out_.Line(fmt::format("{} on {}{}{}", what, is_base ? "the base, " : "",
                            pass_result.is_converted() ? "" : "TensorFlow ", SetupName(times)));
      // The ledger gives the reasons for `unverifiable`.
      if (pass_result.verdict > Verdict::kClose && pass_result.verdict != Verdict::kUnverifiable)
        out_.Paragraph(pass_result.finding, 2);
      WriteCoverage(pass_result.coverage, {}, out_);
    }
  }

  const BenchReport& report_;
  const BenchResult& result_;
  const SetupTimes& own_;
  const size_t most_rows_;
  TextWriter out_;
};

}  // namespace

StyledText BenchText(const BenchReport& report, Detail detail) {
  return BenchWriter(report, detail).Write();
}

}  // namespace tfreplay
