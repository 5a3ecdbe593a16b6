#include "compare/diff.h"

#include <fmt/core.h>

#include "base/text.h"
#include "calls/call_range.h"
#include "compare/call_pairs.h"
#include "compare/diffed_file.h"
#include "compare/pair_review.h"
#include "compare/weight_names.h"
#include "graph/tensor_name.h"
#include "pairing/causes.h"
#include "pairing/working_nodes.h"
#include "proto/graph.pb.h"
#include "replay/difference.h"
#include "replay/option_checks.h"
#include "replay/outcome.h"
#include "replay/setup_report.h"
#include "replay/tolerances.h"
#include "runtime/settings.h"

namespace tfreplay {
namespace {

using Call = CallReader::Call;
using Chosen = FileOmissions::Chosen;
using Match = PairReview::Match;
using Step = CallPairs::Step;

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
        runs_(first, second),
        pairs_(PairCalls(runs_, first, second)),
        first_(first, runs_.first),
        second_(second, runs_.second),
        review_(options, result_.replay) {
    if (pairs_.is_by_meaning)
      std::tie(first_.weight_names, second_.weight_names) = NameWeights(runs_);
  }

  [[nodiscard]] const RunPairs& runs() const { return runs_; }
  [[nodiscard]] bool is_by_meaning() const { return pairs_.is_by_meaning; }
  [[nodiscard]] const std::string& row_mixer() const { return row_mixer_; }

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
  void NoteOutputName(const std::string& name) {
    output_names_.insert(TensorName::Parse(name).ToString());
  }

  [[nodiscard]] bool IsPassedOver(const DiffedFile& file) const {
    return pairs_.is_by_meaning && file.sketch().role() == Role::kBookkeeping;
  }

  void TakeAlone(DiffedFile& file, const Call& call, bool has_rows) {
    const bool is_first = &file == &first_;
    if (has_rows && RowQueue::CanTake(call, file.sketch().rows)) {
      file.rows.Add(call, file.sketch().rows);
      return CompareRows();
    }
    if (IsPassedOver(file)) return is_first ? review_.Pass() : void();
    ++(is_first ? result_.only_in_first : result_.only_in_second);
    review_.ReviewUnpaired(call, file.written, is_first ? "first" : "second");
  }

  void CompareRows() {
    while (first_.rows.rows() > 0 && second_.rows.rows() >= first_.rows.rows_in_front()) {
      const Call b = second_.rows.Take(first_.rows.rows_in_front());
      const Call a = first_.rows.Take(first_.rows.rows_in_front());
      ++result_.paired_calls;
      if (CompareGraphsOnce(a, b) && row_mixer_.empty()) {
        const FlatGraph graph = a.Flat(first_.reader.ops(), CompiledCalls::kSpelledOut);
        if (const FlatGraph::Node* node = FirstToMixRows(graph))
          row_mixer_ = fmt::format("{} ({})", node->definition->name(), node->definition->op());
      }
      review_.ReviewPair(a, b, Match::kSure, std::nullopt);
    }
  }

  void ReviewLoneRows() {
    for (DiffedFile* file : {&first_, &second_}) {
      if (file->rows.rows() == 0) continue;
      ++(file == &first_ ? result_.only_in_first : result_.only_in_second);
      review_.ReviewUnpaired(file->rows.Take(file->rows.rows()), {},
                             file == &first_ ? "first" : "second");
    }
  }

  void Take(Step step) {
    const bool takes_first =
        step == Step::kBoth || step == Step::kFirstOnly || step == Step::kRowsOfFirst;
    const bool takes_second = step == Step::kBoth || !takes_first;
    const std::optional<Call>& a = first_.call;
    const std::optional<Call>& b = second_.call;
    if (a) {
      for (const std::string& name : a->signature->fetches) NoteOutputName(name);
    }
    const bool counts = options_.calls.Contains(a ? a->begin.id : CallId{pairs_.last_call});
    if (counts && step == Step::kBoth && a && b) {
      Compare(*a, *b);
    } else if (counts && !takes_second && a) {
      TakeAlone(first_, *a, step == Step::kRowsOfFirst);
    } else if (counts && !takes_first && b) {
      TakeAlone(second_, *b, step == Step::kRowsOfSecond);
    }

    // The other file has no such update, so what it has read is no longer of the same moment.
    if (!takes_second && a && WritesVariables(*a) && !IsPassedOver(first_))
      second_.variables.Clear();
    if (!takes_first && b && WritesVariables(*b) && !IsPassedOver(second_))
      first_.variables.Clear();
    const auto advance = [&](DiffedFile& file) {
      const bool is_passed_over = file.call && IsPassedOver(file);
      file.Advance(!counts ? Chosen::kNo : is_passed_over ? Chosen::kPassedOver : Chosen::kYes);
    };
    if (takes_first) advance(first_);
    if (takes_second) advance(second_);
    if (!counts) return ForgetReadings();
    for (const ValuePair& variable : first_.variables.TakePairs(second_.variables)) {
      NoteOutputName(variable.name);
      review_.ReviewVariable(variable);
    }
  }

  void ForgetReadings() {
    first_.variables.Clear();
    second_.variables.Clear();
  }

  // Returns whether these two signatures have not been paired before.
  bool CompareGraphsOnce(const Call& a, const Call& b) {
    if (!a.session || !b.session ||
        !seen_.emplace(a.begin.request.session, a.signature, b.begin.request.session, b.signature)
             .second)
      return false;
    CompareSetups(a, b);
    CompareGraphs(a, b);
    if (!result_.graph_changes.empty()) review_.NoteChangedGraph();
    return true;
  }

  // A stretch also returns the counters and the shapes that the program read.
  [[nodiscard]] std::optional<PairReview::Outputs> OutputsByMeaning(const Call& a,
                                                                    const Call& b) const {
    if (!pairs_.is_by_meaning || !a.end || !b.end || (!a.stretch && !b.stretch))
      return std::nullopt;
    const auto results_of = [](const Sketch& sketch, const std::vector<Tensor>& outputs) {
      std::pair<std::vector<size_t>, std::vector<Tensor>> results;
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (IsHandle(outputs[i].dtype()) ||
            (sketch.is_stretch &&
             std::ranges::count(sketch.flow->results, static_cast<int>(i)) == 0))
          continue;
        results.first.push_back(i);
        results.second.push_back(outputs[i]);
      }
      return results;
    };
    const auto [our_places, ours] = results_of(first_.sketch(), a.end->response.outputs);
    const auto [their_places, theirs] = results_of(second_.sketch(), b.end->response.outputs);
    PairReview::Outputs outputs;
    for (const auto& [i, j] : PairResults(ours, theirs, TensorOrder::kNone))
      outputs.pairs.emplace_back(our_places[i], their_places[j]);
    outputs.has_lone = HasLoneResults(outputs.pairs, {ours.size(), a.stretch != nullptr},
                                      {theirs.size(), b.stretch != nullptr});
    return outputs;
  }

  void Compare(const Call& a, const Call& b) {
    ReviewLoneRows();
    ++result_.paired_calls;
    CompareGraphsOnce(a, b);
    // The causes speak of initial weights, and of the inputs of calls that take them in other ways.
    const bool has_like_feeds =
        !pairs_.is_by_meaning && first_.sketch().flow->initial_draws.empty();
    const bool may_be_another =
        (has_like_feeds && !CompareFeeds(a, b)) || !a.effects.influences.empty();
    Match match = pairs_.has_overlaps && may_be_another ? Match::kByChance : Match::kSure;
    if (TakeOtherBatches(first_.sketch(), second_.sketch())) match = Match::kOtherBatches;
    review_.ReviewPair(a, b, match, OutputsByMeaning(a, b));
    // Which ops of a failed call ran is a matter of timing.
    if (!a.end || !b.end || a.failed() || b.failed()) return;
    for (const OutsideValue& value : first_.written) {
      for (size_t i = 0; i < value.inputs.size(); ++i) NoteOutputName(NameOfInput(value, i));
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
    for (GraphChange& change : FindGraphChanges(
             {a.Flat(first_ops, CompiledCalls::kSpelledOut), first_ops},
             {b.Flat(second_ops, CompiledCalls::kSpelledOut), second_ops},
             RunsEagerly(a.begin.request.kind) ? MatchNodes::kByStructure : MatchNodes::kByName)) {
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
    ReviewLoneRows();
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
  const RunPairs runs_;
  const CallPairs pairs_;
  DiffedFile first_;
  DiffedFile second_;
  DiffResult result_;
  PairReview review_;
  std::set<std::tuple<CallId, const Signature*, CallId, const Signature*>> seen_;
  std::set<std::pair<std::string, std::string>> changed_;
  std::set<std::string> output_names_;
  // The first op that mixes a batch's rows, in calls whose batches have other sizes in each run.
  std::string row_mixer_;
};

// Two versions of Keras write one model in many other ways. That is worth listing only where the
// results differ, and nothing else explains it.
void DropHarmlessChanges(bool has_causes, DiffResult& result) {
  constexpr size_t kFewChanges = 8;
  const size_t count = result.graph_changes.size();
  const bool agrees = result.replay.verdict <= Verdict::kClose;
  if (count == 0 || (!agrees && (!has_causes || count <= kFewChanges))) return;
  result.graph_changes.clear();
  result.replay.notes.push_back(
      fmt::format("the graphs are written otherwise in {}, {}", Count(count, "place"),
                  agrees ? "with no effect on the results"
                         : "and only `tfreplay check` can tell whether that matters"));
}

void AddCauses(const Differ& differ, Recording& first, Recording& second, DiffResult& result) {
  const Causes causes =
      result.replay.verdict > Verdict::kClose ? FindCauses(differ.runs(), first, second) : Causes{};
  result.causes = Describe(causes);
  if (!differ.row_mixer().empty() && result.replay.verdict == Verdict::kDiverged)
    result.causes.push_back(fmt::format(
        "from {} on, a row's result depends on the other rows in its batch", differ.row_mixer()));
  if (differ.is_by_meaning()) DropHarmlessChanges(!result.causes.empty(), result);
  if (causes.inputs.empty()) return;
  result.graph_changes.insert(result.graph_changes.begin(), causes.dataset_changes.begin(),
                              causes.dataset_changes.end());
  for (const InputChange& change : causes.inputs) {
    if (change.how != InputChange::How::kOtherOrder &&
        std::ranges::count(result.feed_differences, change.difference.call, &Difference::call) == 0)
      result.feed_differences.push_back(change.difference);
  }
}

}  // namespace

DiffResult Diff(Recording& first, Recording& second, const ReplayOptions& options) {
  CheckOptions(options);
  Differ differ(first, second, options);
  DiffResult result = differ.Run();
  AddCauses(differ, first, second, result);
  return result;
}

}  // namespace tfreplay
