#include "compare/diff.h"

#include <fmt/core.h>

#include "base/process.h"
#include "calls/call_range.h"
#include "compare/call_pairs.h"
#include "compare/handed_out.h"
#include "compare/pair_review.h"
#include "compare/variable_readings.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"
#include "replay/difference.h"
#include "replay/option_checks.h"
#include "replay/setup_report.h"
#include "replay/tolerances.h"
#include "runtime/settings.h"

namespace tfreplay {
namespace {

using Call = CallReader::Call;
using Chosen = FileOmissions::Chosen;
using Step = CallPairs::Step;

// One file's calls that run graphs, and what comes between them.
struct File {
  explicit File(Recording& source)
      : reader(source, TensorValues::kRead, [this](const Event& event) { Note(event); }),
        omissions(source) {}

  void Note(const Event& event) {
    omissions.Note(event);
    if (const auto loss = DescribeLoss(event)) losses.emplace(*loss, CodeOfLoss(event));
    if (const auto* snapshot = std::get_if<Snapshot>(&event)) variables.Add(*snapshot);
    if (const auto* released = std::get_if<HandlesReleased>(&event)) variables.Forget(*released);
    if (const auto* taken = std::get_if<ValueTaken>(&event)) handed_out.Add(*taken);
    if (const auto* end = std::get_if<ProgramEnd>(&event))
      ending = ExitStatus{end->exit_code, end->signal}.ToString();
  }

  void Advance(Chosen chosen) {
    if (call) {
      omissions.NoteCall(*call, chosen);
      variables.MovePast(*call);
    }
    while ((call = reader.Next()) && !RunsGraph(call->begin.request.kind)) {
      omissions.NoteCall(*call, Chosen::kNo);
      other_calls.push_back(call->begin.id);
      if (call->failed()) ++failed_other_calls;
    }
    if (call) written = handed_out.TakeFor(*call);
  }

  CallReader reader;
  std::optional<Call> call;
  HandedOut handed_out;
  std::vector<OutsideValue> written;  // By `call`.
  FileOmissions omissions;
  VariableReadings variables{omissions};
  std::vector<CallId> other_calls;
  uint64_t failed_other_calls = 0;
  std::map<std::string, FindingCode> losses;
  std::string ending;  // The program's. A stock log does not tell it.
};

std::map<std::string, std::string> SetupOf(const Call& call) {
  const ProcessBegin& process = call.session->process;
  Settings::Values values = Settings::Describe(call.config(), process.environment);
  values["tensorflow"] = process.tensorflow_version;
  values["cpu"] = process.machine.cpu_model;
  return values;
}

class Differ {
 public:
  Differ(Recording& first, Recording& second, const ReplayOptions& options)
      : options_(options),
        pairs_(PairCalls(first, second)),
        first_(first),
        second_(second),
        review_(options, result_.replay) {}

  DiffResult Run() {
    CheckRange(options_.calls, pairs_.last_call);
    first_.Advance(Chosen::kNo);
    second_.Advance(Chosen::kNo);
    for (const Step step : pairs_.steps) {
      if (options_.fail_fast && review_.has_failed()) break;
      Take(step);
    }
    Finish();
    return std::move(result_);
  }

 private:
  void Take(Step step) {
    const std::optional<Call>& a = first_.call;
    const std::optional<Call>& b = second_.call;
    if (a) {
      for (const std::string& name : a->signature->fetches)
        output_names_.insert(TensorName::Parse(name).ToString());
    }
    const bool counts = options_.calls.Contains(a ? a->begin.id : CallId{pairs_.last_call});
    if (counts && step == Step::kBoth && a && b) {
      Compare(*a, *b);
    } else if (counts && step == Step::kFirstOnly && a) {
      ++result_.only_in_first;
      review_.ReviewUnpaired(*a, first_.written, "first");
    } else if (counts && step == Step::kSecondOnly && b) {
      ++result_.only_in_second;
      review_.ReviewUnpaired(*b, second_.written, "second");
    }

    // The other file has no such update, so what it has read is no longer of the same moment.
    if (step == Step::kFirstOnly && a && WritesVariables(*a)) second_.variables.Clear();
    if (step == Step::kSecondOnly && b && WritesVariables(*b)) first_.variables.Clear();
    const Chosen chosen = counts ? Chosen::kYes : Chosen::kNo;
    if (step != Step::kSecondOnly) first_.Advance(chosen);
    if (step != Step::kFirstOnly) second_.Advance(chosen);
    if (!counts) return ForgetReadings();
    for (const ValuePair& variable : first_.variables.TakePairs(second_.variables)) {
      output_names_.insert(TensorName::Parse(variable.name).ToString());
      review_.ReviewVariable(variable);
    }
  }

  void ForgetReadings() {
    first_.variables.Clear();
    second_.variables.Clear();
  }

  void Compare(const Call& a, const Call& b) {
    ++result_.paired_calls;
    if (a.session && b.session &&
        seen_.emplace(a.begin.request.session, a.signature, b.begin.request.session, b.signature)
            .second) {
      CompareSetups(a, b);
      CompareGraphs(a, b);
      if (!result_.graph_changes.empty()) review_.NoteChangedGraph();
    }
    const bool may_be_another = !CompareFeeds(a, b) || !a.effects.influences.empty();
    review_.ReviewPair(a, b,
                       pairs_.has_overlaps && may_be_another ? PairReview::Order::kByChance
                                                             : PairReview::Order::kFixed);
    // Which ops of a failed call ran is a matter of timing.
    if (!a.end || !b.end || a.failed() || b.failed()) return;
    for (const OutsideValue& value : first_.written) {
      for (size_t i = 0; i < value.inputs.size(); ++i)
        output_names_.insert(TensorName::Parse(NameOfInput(value, i)).ToString());
    }
    review_.ReviewHandedOut(std::move(first_.written), std::move(second_.written));
  }

  void CompareSetups(const Call& a, const Call& b) {
    auto first = SetupOf(a);
    auto second = SetupOf(b);
    for (const auto& [name, value] : second) first.try_emplace(name);
    std::vector<SetupDifference>& known = result_.replay.setup_differences;
    for (const auto& [name, value] : first) {
      const auto text = [&, &key = name](const std::string& one) {
        return !one.empty() ? one : key == "tensorflow" || key == "cpu" ? kNotRecorded : "default";
      };
      if (value != second[name] && std::ranges::count(known, name, &SetupDifference::name) == 0)
        known.push_back({name, text(value), text(second[name])});
    }
  }

  void CompareGraphs(const Call& a, const Call& b) {
    const OpTable& first_ops = first_.reader.ops();
    const OpTable& second_ops = second_.reader.ops();
    // A plain eager op's attrs name this run's resources, and its types show in its feeds.
    if (a.op && a.session->model.graph().FindFunction(a.op->op()) == nullptr) return;
    for (GraphChange& change :
         FindGraphChanges({a.Flat(first_ops, CompiledCalls::kSpelledOut), first_ops},
                          {b.Flat(second_ops, CompiledCalls::kSpelledOut), second_ops})) {
      if (changed_.emplace(change.node, change.what).second)
        result_.graph_changes.push_back(std::move(change));
    }
  }

  // Returns whether they are the same.
  bool CompareFeeds(const Call& a, const Call& b) {
    bool are_same = true;
    for (ValuePair& feed :
         PairValues(a.feed_names(), a.begin.request.feeds, b.feed_names(), b.begin.request.feeds)) {
      if (IsHandle(feed.first.dtype())) continue;
      if (a.feed_names().empty())
        feed.name = fmt::format("input {} of {}", feed.index, a.op ? a.op->op() : "");
      const Comparison comparison = tfreplay::Compare(feed.second, feed.first, {});
      if (comparison.agreement <= Agreement::kClose || comparison.agreement == Agreement::kNoValue)
        continue;
      are_same = false;
      if (changed_.emplace(feed.name, "feed").second)
        result_.feed_differences.push_back(
            DescribeDifference(a.begin.id, feed.name, feed.first, feed.second, comparison, {}));
    }
    return are_same;
  }

  void Finish() {
    const bool is_called_off = options_.fail_fast && review_.has_failed();
    if (!is_called_off) CheckOutputNames(options_, output_names_);
    for (const CallId call : first_.other_calls) {
      if (options_.calls.Contains(call)) review_.Pass();
    }
    if (first_.failed_other_calls != second_.failed_other_calls && !review_.has_failed()) {
      review_.BlameFile(
          FindingCode::kErrorChanged,
          fmt::format("of the calls that set sessions up, {} failed in the first file "
                      "and {} in the second",
                      first_.failed_other_calls, second_.failed_other_calls));
    }
    if (!first_.ending.empty() && !second_.ending.empty() && first_.ending != second_.ending &&
        options_.calls.last >= pairs_.last_call) {
      review_.BlameFile(FindingCode::kProgramEndDiffers,
                        fmt::format("the first program ended with {} and the second with {}, for a "
                                    "reason that no call shows",
                                    first_.ending, second_.ending));
    }
    for (const auto& [loss, code] : first_.losses)
      review_.BlameFile(code, "in the first file: " + loss);
    for (const auto& [loss, code] : second_.losses)
      review_.BlameFile(code, "in the second file: " + loss);
    review_.EndCalls();
    if (!is_called_off) {
      first_.omissions.Report(options_.calls, result_.replay, "in the first file: ");
      second_.omissions.Report(options_.calls, result_.replay, "in the second file: ");
    }
    review_.Finish();
  }

  const ReplayOptions& options_;
  const CallPairs pairs_;
  File first_;
  File second_;
  DiffResult result_;
  PairReview review_;
  std::set<std::tuple<CallId, const Signature*, CallId, const Signature*>> seen_;
  std::set<std::pair<std::string, std::string>> changed_;
  std::set<std::string> output_names_;
};

}  // namespace

DiffResult Diff(Recording& first, Recording& second, const ReplayOptions& options) {
  CheckOptions(options);
  return Differ(first, second, options).Run();
}

}  // namespace tfreplay
