#include <fmt/core.h>
#include <algorithm>

#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/compiled_hint.h"
#include "cli/progress.h"
#include "cli/publish_flags.h"
#include "cli/reporter.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "report/charts.h"
#include "report/frames.h"
#include "report/json_parts.h"
#include "report/watch_report.h"
#include "report/watched_tensor.h"
#include "source/source.h"
#include "tfdbg/destination.h"

namespace tfreplay::cli {
namespace {

constexpr const char* kDefaultDump = "watch.tfdump";

DType ParseDType(const std::string& name) {
  std::vector<std::string> names;
  for (int number = 1; number <= static_cast<int>(DType::kFloat4E2m1fn); ++number) {
    const auto dtype = static_cast<DType>(number);
    if (!IsHandle(dtype) && names.emplace_back(DTypeName(dtype)) == name) return dtype;
  }
  throw Error("--dtype " + name + " is not a type that can be watched" + Suggestion(name, names));
}

ExitCode WatchExitCode(const WatchResult& result) {
  if (!result.problems.empty() || !result.model_status.ok() ||
      (result.replay && result.replay->verdict > Verdict::kDiverged))
    return kFailed;
  const bool is_cut_short = result.replay && result.replay->stopped_at_damage;
  const bool is_out_of_reach = result.tensors == 0 && result.gpu_kernels > 0;
  return result.calls > 0 && !is_cut_short && !is_out_of_reach ? kPassed : kUndecided;
}

class WatchCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "watch",
        "Run the calls, and show the tensors inside them",
        "Without --to or --values, it only summarises each tensor.\n"
        "Exits 1 if a URL failed or a call newly failed, and 3 if no call could be run,\n"
        "no chosen node could be read, or damage ended the replay early.\n\n"
        "Examples:\n  tfreplay watch run.tfreplay --calls 412 --dtype float32\n"
        "  tfreplay watch run.tfreplay --node '^dense/' --values\n"
        "  tfreplay watch saved_model/ --to grpc://localhost:6064 --gated",
        {SourceFlag(&source_),
         {"--node", "REGEX", &nodes_, "Only nodes with this in their names"},
         {"--op", "REGEX", &ops_, "Only nodes with this in their op types"},
         {"--dtype", "TYPE", &dtypes_, "Only tensors of this type, such as float32"},
         calls_.Describe("Only these calls; earlier ones still run"),
         accept_.Describe(),
         {"--list", "", &list_, "One line for each tensor of each call and iteration"},
         {"--values", "", &values_,
          std::string("Keep the values in ") + kDefaultDump + ", unless --to says where"}}}
        .With(publish_.Flags())
        .With({{"--gated", "", &gated_, "Send a server only the tensors that it asks for"},
               {"--frames", "", &frames_, ""}})
        .With(reporter_.Flags())
        .With(setup_.Flags())
        .With(access_.Flags())
        .With(model_.Flags());
  }

  int Run() override {
    WatchOptions options = ReadOptions();
    std::vector<std::string> other_files = {source_};
    std::ranges::transform(options.publishing.urls, std::back_inserter(other_files), DumpPathOf);
    reporter_.CheckPaths(other_files);
    const bool json = reporter_.wants_json();
    MagnitudeChart chart;
    WatchTally tally;
    Progress progress;
    std::string list;
    CallId last_call = CallId::kNone;
    options.warn = [&](const std::string& text) {
      progress.Clear();
      Warn(text);
    };
    options.on_tensor = [&](CallId call, const DebugTensor& tensor) {
      tally.Add(call, tensor);
      if (reporter_.wants_page()) chart.Add(Number(call), tensor);
      if (frames_) WriteFrame(call, tensor, Print);
      if (list_ && json)
        list +=
            (list.empty() ? "\n    " : ",\n    ") + WatchedTensorJson("call", Number(call), tensor);
      if (list_ && !json)
        Print(fmt::format("call {}  {}\n", Number(call), WatchedTensorText(tensor)));
      if (std::exchange(last_call, call) != call && !list_)
        progress.Show(fmt::format("watching call {}", Number(call)));
    };
    const auto source = OpenerOf(source_, model_.options())();
    HintAtCompiledFunctions(*source, options.replay.setup);
    const WatchResult result = Watch(*source, options);
    progress.Clear();
    if (result.tensors == 0 && !dtypes_.empty() && !gated_ && WatchExitCode(result) == kPassed)
      throw Error("--dtype " + Join(dtypes_, ", ") +
                  " matches no tensor of these nodes; drop it to see their types");

    Report report{source_,
                  WatchExitCode(result),
                  "",
                  WatchText(result, tally, setup_.detail()),
                  [&] {
                    const std::string document = ToJson(result, tally);
                    return list_ && json ? WithField(document, "list", "[" + list + "]") : document;
                  },
                  [&] { return chart.ToJson(); }};
    if (tally.first_bad() && result.disk_bytes == 0)
      report.next = "explain " + ShellQuoted(source_) + " --nan" + WordsOf(setup_.Flags()) +
                    WordsOf(access_.Flags()) + WordsOf(model_.Flags());
    const int exit = reporter_.Deliver(std::move(report));
    TellErrorAndDump(result, options.publishing.urls);
    return exit;
  }

 private:
  [[nodiscard]] WatchOptions ReadOptions() const {
    WatchOptions options{{.setup = setup_.setup(),
                          .calls = calls_.range(),
                          .timeout_seconds = setup_.timeout_seconds()},
                         nodes_,
                         ops_};
    options.replay.accept = accept_.kinds();
    access_.ApplyTo(options.replay);
    std::ranges::transform(dtypes_, std::back_inserter(options.dtypes), ParseDType);
    options.publishing = publish_.options(reporter_.overwrite());
    options.wants_values = frames_;
    // The reader of the frames may take any time over one.
    if (frames_ && !options.replay.timeout_seconds)
      options.replay.timeout_seconds = kForever.count();
    options.publishing.gated = gated_;
    std::vector<std::string>& urls = options.publishing.urls;
    if (values_ && urls.empty()) urls.emplace_back(kDefaultDump);
    if (gated_ && std::ranges::none_of(urls, IsGrpcUrl))
      throw Error("--gated needs a server to open the gates; add --to grpc://HOST:PORT");
    for (const std::string& url : urls) CheckNotSource("--to", DumpPathOf(url), source_);
    return options;
  }

  static void TellErrorAndDump(const WatchResult& result, const std::vector<std::string>& urls) {
    if (!result.model_status.ok())
      Tell("TensorFlow failed with " + result.model_status.ToString() + "\n" +
           ModelRemedy(result.model_status));
    const auto dump =
        std::ranges::find_if(urls, [](const std::string& url) { return !DumpPathOf(url).empty(); });
    if (dump == urls.end() || result.disk_bytes == 0) return;
    const std::string path = DumpPathOf(*dump);
    if (std::error_code ignored;
        !fs::is_regular_file(path, ignored) && !fs::is_directory(path, ignored))
      return;
    Tell(fmt::format("wrote {}\n  next: tfreplay inspect {} --list", ByteText(result.disk_bytes),
                     ShellQuoted(path)));
  }

  std::string source_;
  std::vector<std::string> nodes_;
  std::vector<std::string> ops_;
  std::vector<std::string> dtypes_;
  CallsFlag calls_;
  AcceptFlag accept_;
  PublishFlags publish_;
  SetupFlags setup_;
  AccessFlags access_;
  ModelFlags model_;
  bool list_ = false;
  bool values_ = false;
  bool gated_ = false;
  bool frames_ = false;  // For the Python package.
  Reporter reporter_{"watch", Reporter::Junit::kNotOffered};
};

}  // namespace

std::unique_ptr<Command> MakeWatchCommand() { return std::make_unique<WatchCommand>(); }

}  // namespace tfreplay::cli
