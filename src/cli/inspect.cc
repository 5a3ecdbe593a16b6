#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/inspect_dump.h"
#include "cli/reporter.h"
#include "cli/terminal.h"
#include "format/open.h"
#include "model/model_file.h"
#include "report/charts.h"
#include "report/json.h"
#include "serving/prediction_log.h"
#include "source/source.h"
#include "tensor/npy_folder.h"

namespace tfreplay::cli {
namespace {

ModelDescription DescriptionOf(const ModelFile& model) {
  const tf::MetaGraphDef& meta_graph = model.meta_graph;
  const auto& info = meta_graph.meta_info_def();
  ModelDescription description{model.kind,
                               info.tensorflow_version(),
                               meta_graph.graph_def().node_size(),
                               meta_graph.graph_def().library().function_size(),
                               {info.tags().begin(), info.tags().end()},
                               SignaturesOf(meta_graph)};
  if (description.signatures.empty()) description.signatures[""] = GuessSignature(meta_graph);
  return description;
}

class InspectCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "inspect",
        "Show what a recording, a stock log, a model or a dump holds",
        "It reads past damage, and reports it. It needs no TensorFlow.\n\n"
        "Examples:\n  tfreplay inspect run.tfreplay\n  tfreplay inspect run.tfreplay --calls 12 "
        "--outdir call12\n  tfreplay inspect watch.tfdump --nan",
        {{"SOURCE", "", &source_,
          "A recording, a TF_REPLAY_LOG_FILE log, a PredictionLog, a model,\nor a dump of watched "
          "tensors"},
         {"--list", "", &list_, "One line for each call, or each tensor of a dump"},
         {"--files", "", &files_, "Every path that the recording holds or names"},
         {"--verify", "", &verify_,
          "Read all of a dump or a large recording; exit 3 unless it is whole"},
         calls_.Describe("Only these calls, or these runs of a dump"),
         {"--outdir", "DIR", &outdir_,
          "Write outputs as DIR/NAME.npy, and feeds as DIR/feeds/NAME.npy.\n"
          "For several calls, each has a folder DIR/CALL/"}}}
        .With(reporter_.Flags())
        .With(query_.Flags())
        .With(model_.Flags());
  }

  int Run() override {
    reporter_.CheckPaths({source_});
    if (const auto dump = TensorDump::Open(source_)) return ReportDump(*dump);
    if (query_.needs_dump())
      throw Error(
          source_ +
          " is not a dump, and those options need one; make one with `tfreplay watch --values`");
    Inspection inspection{
        .path = source_, .summary = {.kind = SourceKind::kModel}, .lists_files = files_};
    if (const auto source = Open(inspection)) Read(*source, inspection);

    if (!outdir_.empty())
      Tell(fmt::format("wrote {} under {}", Count(files_written_, "tensor"), outdir_));
    Report report{source_,
                  verify_ && !inspection.summary.complete() ? kUndecided : kPassed,
                  "",
                  InspectionText(inspection),
                  [&] { return ToJson(inspection); },
                  [&] { return chart_.ToJson(); }};
    if (!list_ && !files_ && outdir_.empty() && inspection.summary.complete())
      report.next =
          (inspection.model ? "run " : "replay ") + ShellQuoted(source_) + WordsOf(model_.Flags());
    return reporter_.Deliver(std::move(report));
  }

 private:
  int ReportDump(TensorDump& dump) {
    if (files_) throw Error(source_ + " is a dump, which names no files; drop --files");
    query_.runs = calls_.range();
    query_.lists = list_;
    query_.verifies = verify_;
    query_.outdir = outdir_;
    query_.overwrite = reporter_.overwrite();
    const DumpReport found = InspectDump(source_, dump, query_);
    return reporter_.Deliver({source_, verify_ && !found.losses.empty() ? kUndecided : kPassed, "",
                              DumpText(found), [&] { return ToJson(found); },
                              [&] {
                                MagnitudeChart chart;
                                for (const auto& item : found.items)
                                  chart.Add(item.run, item.tensor);
                                return chart.ToJson();
                              }});
  }
  // Returns null if only a model's description is wanted, and its calls cannot be planned without
  // more flags, as when it has several signatures.
  std::unique_ptr<Recording> Open(Inspection& inspection) const {
    const ModelOptions options = model_.options();
    if (HoldsCalls(source_)) return OpenSource(source_, options);
    const ModelFile model = OpenModel(source_, options);
    inspection.model = DescriptionOf(model);
    try {
      return StreamOf(PlanModel(model, options));
    } catch (const Error&) {
      if (list_ || !outdir_.empty() || options.chooses_calls()) throw;
      return nullptr;
    }
  }

  void Read(Recording& source, Inspection& inspection) {
    const CallRange range = calls_.range();
    std::vector<ListedCall> calls;
    const std::function visit = [&](const WholeCall& call) {
      if (list_) calls.push_back(ListedCall::Of(call, AddedNodes(call)));
      if (reporter_.wants_page()) chart_.Add(call);
      if (outdir_.empty()) return;
      const fs::path folder = range.first == range.last
                                  ? fs::path(outdir_)
                                  : fs::path(outdir_) / std::to_string(Number(call.begin.id));
      Export(folder / "feeds", call.feed_names(), call.begin.request.feeds);
      if (call.end) Export(folder, call.signature->fetches, call.end->response.outputs);
    };
    const bool wants_calls = list_ || reporter_.wants_page() || !outdir_.empty();
    inspection.served_models = ServedModelsOf(source);
    inspection.summary =
        Summarise(source, range, verify_ ? Reading::kEverything : Reading::kByIndex,
                  wants_calls ? visit : nullptr);
    std::ranges::sort(calls, {}, &ListedCall::id);
    if (list_) inspection.calls = std::move(calls);
  }

  void Export(const fs::path& path, const std::vector<std::string>& names,
              const std::vector<Tensor>& tensors) {
    NpyFolder folder(path, reporter_.overwrite());
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (IsHandle(tensors[i].dtype()) && !tensors[i].has_value()) continue;
      if (folder.Write(folder.Reserve(NameAt(names, i)), tensors[i])) {
        ++files_written_;
      } else {
        Warn(fmt::format("{} is a {} whose values are not in the source", NameAt(names, i),
                         TypeText(tensors[i])));
      }
    }
  }

  std::string source_;
  ModelFlags model_;
  DumpQuery query_;
  CallsFlag calls_;
  Reporter reporter_{"inspect", Reporter::Junit::kNotOffered};
  CallChart chart_;
  std::string outdir_;
  bool list_ = false;
  bool files_ = false;
  bool verify_ = false;

  uint64_t files_written_ = 0;
};

}  // namespace

std::unique_ptr<Command> MakeInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace tfreplay::cli
