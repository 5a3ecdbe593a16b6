#include <fmt/core.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "model/model_file.h"
#include "proto/config.pb.h"
#include "report/json.h"
#include "source/source.h"
#include "tensor/npy_folder.h"
#include "tfreplay/session.h"
#include "trace/trace_options.h"

namespace tfreplay::cli {
namespace {

std::string FullTrace() {
  tf::RunOptions options;
  options.set_output_partition_graphs(true);
  return WithTraceLevel(options.SerializeAsString(), TraceLevel::kFull);
}

Status RunRequest(Session& session, const Request& request, std::vector<Tensor>* outputs,
                  std::string* metadata) {
  NamedTensors feeds;
  for (size_t i = 0; i < request.feeds.size(); ++i)
    feeds.emplace_back(request.feed_names[i], request.feeds[i]);
  return session.Run(metadata != nullptr ? FullTrace() : "", feeds, request.fetch_names,
                     request.targets, outputs, metadata);
}

RunReport Execute(Session& session, const ModelPlan& plan, std::string* metadata) {
  RunReport report{.tensorflow_version = session.tensorflow_version(),
                   .status = session.Create(plan.graph),
                   .random_inputs = plan.random_inputs};
  for (const Request& request : plan.loading) {
    if (report.status.ok()) report.status = RunRequest(session, request, nullptr, nullptr);
  }
  std::vector<Tensor> values;
  const int64_t start = MonotonicNs();
  const bool has_work = !plan.main.fetch_names.empty() || !plan.main.targets.empty();
  if (report.status.ok() && has_work)
    report.status = RunRequest(session, plan.main, &values, metadata);
  report.duration_ns = MonotonicNs() - start;
  if (!report.status.ok()) return report;

  std::map<std::string, Tensor> by_name;
  for (size_t i = 0; i < values.size(); ++i) by_name[plan.main.fetch_names[i]] = values[i];
  for (size_t i = 0; i < plan.main.feeds.size(); ++i)
    by_name[plan.main.feed_names[i]] = plan.main.feeds[i];
  for (const TensorSlot& slot : plan.outputs)
    report.outputs.push_back({slot.key, slot.tensor, by_name[slot.tensor], ""});
  return report;
}

void TellFailure(const Status& status) {
  Tell("TensorFlow failed with " + status.ToString());
  if (const std::string remedy = ModelRemedy(status); !remedy.empty()) Tell(remedy);
}

class RunCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "run",
        "Run a model once, and print or save its outputs",
        "Exits 1 if TensorFlow reports an error.\n\n"
        "Examples:\n  tfreplay run saved_model/ --input x=batch.npy --outdir out\n"
        "  tfreplay run frozen.pb --input wav_data=clip.wav --fetch labels_softmax:0",
        {{"MODEL", "", &path_, "A SavedModel, a GraphDef or a MetaGraph, binary or text"}}}
        .With(model_.Flags())
        .With({{"--outdir", "DIR", &outdir_, "Write one .npy for each output"},
               {"-o,--output", "FILE", &recording_, "Record the run, to replay it later"},
               {"--metadata", "FILE", &metadata_, "Trace the run, and write its RunMetadata"},
               {"--allow-read", "DIR", &allow_read_,
                "Let the model read files in this folder, besides its own"},
               force_.Describe(),
               JsonFlag(&json_)})
        .With(setup_.Flags());
  }

  int Run() override {
    const ModelOptions options = model_.options();
    const ModelPlan plan = PlanModel(OpenModel(path_, options), options);
    NpyFolder folder(outdir_, force_.overwrite());
    const std::vector<fs::path> files = ReserveFiles(plan, folder);
    const std::unique_ptr<Session> session = Open(plan);
    TellAboutInputs(plan, options);

    std::string metadata;
    RunReport report = Execute(*session, plan, metadata_.empty() ? nullptr : &metadata);
    const Status closed = session->Close();
    if (report.status.ok()) {
      for (size_t i = 0; i < files.size(); ++i) Save(report.outputs[i], folder, files[i]);
      if (!metadata_.empty()) WriteFile(metadata_, metadata, force_.overwrite());
    }
    Print(json_ ? ToJson(report) : RunText(report));
    if (!report.status.ok()) TellFailure(report.status);
    if (closed.code == Code::kDataLoss) throw Error(closed.message);
    if (report.status.ok() && !closed.ok()) {
      Tell("TensorFlow gave these results, and then failed to close: " + closed.ToString());
      return kFailed;
    }
    if (report.status.ok() && !json_)
      TellNext((recording_.empty() ? "bench " + ShellQuoted(path_) + WordsOf(model_.Flags())
                                   : "replay " + ShellQuoted(recording_)));
    return report.status.ok() ? kPassed : kFailed;
  }

 private:
  // Before anything runs, so that a clash costs no time.
  std::vector<fs::path> ReserveFiles(const ModelPlan& plan, NpyFolder& folder) const {
    CheckNotSource("-o", recording_, path_);
    CheckNotSource("--metadata", metadata_, path_);
    if (!metadata_.empty() && !recording_.empty() && IsSameFile(metadata_, recording_))
      throw Error("-o and --metadata name the same file; choose another name for one");
    if (!metadata_.empty()) CheckOverwrite(metadata_, force_.overwrite());
    std::vector<fs::path> files;
    for (const TensorSlot& output : plan.outputs) {
      if (!outdir_.empty()) files.push_back(folder.Reserve(output.key));
    }
    return files;
  }

  [[nodiscard]] std::unique_ptr<Session> Open(const ModelPlan& plan) const {
    SessionOptions options{.setup = setup_.setup(),
                           .config = plan.config,
                           .record_to = recording_,
                           .overwrite_recording = force_.overwrite() == Overwrite::kAllow,
                           .confine_to = plan.folders};
    options.confine_to->insert(options.confine_to->end(), allow_read_.begin(), allow_read_.end());
    options.timeout_seconds = setup_.timeout_seconds().value_or(options.timeout_seconds);
    std::unique_ptr<Session> session;
    if (const Status status = Session::New(options, &session); !status.ok())
      throw Error(status.message);
    return session;
  }

  static void Save(RunReport::Output& output, const NpyFolder& folder, const fs::path& file) {
    if (folder.Write(file, output.value)) {
      output.file = file;
    } else {
      Warn(fmt::format("{} is a {}, which NumPy cannot hold", output.key, TypeText(output.value)));
    }
  }

  std::string path_;
  ModelFlags model_;
  SetupFlags setup_;
  ForceFlag force_;
  std::string outdir_;
  std::string recording_;
  std::string metadata_;
  std::vector<std::string> allow_read_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace tfreplay::cli
