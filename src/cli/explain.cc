#include "explain/explain.h"

#include "base/text.h"
#include "cli/converted.h"
#include "cli/flag_values.h"
#include "cli/progress.h"
#include "cli/reporter.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "cli/verdicts.h"
#include "explain/script.h"
#include "report/charts.h"
#include "report/converted_report.h"
#include "report/explain_report.h"
#include "runtime/base_setup.h"

namespace tfreplay::cli {
namespace {

void Copy(const fs::path& path, OutputFile& to) {
  constexpr size_t kPiece = size_t{4} << 20;
  const auto from = InputFile::Open(path);
  for (uint64_t offset = 0; offset < from->size(); offset += kPiece)
    to.Append(from->Read(offset, kPiece));
  to.Flush();
}

class ExplainCommand : public Command {
 public:
  Description Describe() override {
    return Description{"explain",
                       "Find the op and the setting behind a difference, or the op behind a NaN",
                       "Exit status:\n  0  nothing to explain\n  1  a culprit was found\n"
                       "  2  bad usage or unreadable input\n"
                       "  3  it could not be located, or not everything was checked\n\n"
                       "Examples:\n"
                       "  tfreplay explain run.tfreplay --tf new/bin/python --base-tf "
                       "old/bin/python -o small.tfreplay\n"
                       "  tfreplay explain run.tfreplay --base-set grappler=off --script report\n"
                       "  tfreplay explain run.tfreplay --base-set xla=off --all\n"
                       "  tfreplay explain traffic.tfreplay --converted model.tflite\n"
                       "  tfreplay explain run.tfreplay   # why do two runs differ?\n"
                       "  tfreplay explain run.tfreplay --nan",
                       {SourceFlag(&source_)}}
        .With(setup_.FlagsForSeveralVersions())
        .With(base_.Flags())
        .With({{"--nan", "", &nan_, "Trace the first NaN or infinity; this needs no base"},
               {"--all", "", &all_, "Find every culprit in the call, and not only the first"},
               {"--repeat", "N", &repeat_,
                "Test this setup against itself, running calls N more times to catch\na race. With "
                "no --set and no base, 50 is the default"},
               {"-o,--output", "FILE", &output_,
                "Write the smallest recording that reproduces the problem"},
               {"--script", "DIR", &script_,
                "Write a Python script that reproduces it, with its .npy files"}})
        .With(judging_.Flags("Search only these calls; earlier ones still run"))
        .With(converted_.Flags())
        .With(reporter_.Flags())
        .With(model_.Flags());
  }

  int Run() override {
    reporter_.CheckPaths({source_, output_, converted_.file()});
    CheckFlags();
    std::optional<StagedFile> staged;
    const auto output =
        output_.empty() ? nullptr : staged.emplace(output_, reporter_.overwrite()).Create();
    const ScratchFolder scratch;
    // Returns the file's name, if there was one to write.
    const auto write_small_case = [&](const Explanation& found) -> std::string {
      if (output && !found.small_case)
        Warn(output_ + " was not written, because there is no problem that it could reproduce");
      if (!output || !found.small_case) return "";
      Copy(found.small_case->file, *output);
      staged->Commit();
      return output_;
    };
    if (converted_.is_given()) {
      ConvertedExplainReport report{ExplainConverted(scratch.path())};
      report.small_file = write_small_case(report.found.explanation);
      return DeliverConverted(report);
    }
    ExplainReport report{Explain(scratch.path())};
    const Explanation& found = report.explanation;
    report.small_file = write_small_case(found);
    if (found.small_case && !found.small_case->is_whole_call && !script_.empty()) {
      WriteScript(found, script_, reporter_.overwrite());
      report.script_file = fs::path(script_) / kScriptName;
    }

    if (!script_.empty() && report.script_file.empty())
      Warn("no script was written, because no ops reproduce the problem when run alone");
    return reporter_.Deliver({source_, StatusOf(found), found.culprit ? "found" : "not-located",
                              ExplainText(report, setup_.detail()), [&] { return ToJson(report); },
                              [&] { return ChartsOf(found); }, Next(report)});
  }

 private:
  static ExitCode StatusOf(const Explanation& found) {
    if (found.result == Explanation::Result::kNothingToExplain) return kPassed;
    return found.result == Explanation::Result::kFound ? kFailed : kUndecided;
  }

  ConversionFlags conversion_flags() {
    return {source_, setup_, base_, judging_, model_, reporter_};
  }

  ConvertedExplanation ExplainConverted(const fs::path& scratch) {
    Progress progress;
    const auto conversion =
        converted_.Open(conversion_flags(), ConvertedFlags::Results::kRecorded, progress);
    return ExplainConversion(*conversion, {conversion->compare(), scratch, !output_.empty(), all_});
  }

  int DeliverConverted(const ConvertedExplainReport& report) {
    const Explanation& found = report.found.explanation;
    std::string next =
        report.small_file.empty() ? "" : "replay" + converted_.Words(conversion_flags(), output_);
    if (!found.cause.empty())
      next = "replay" + converted_.Words(conversion_flags(), source_) + " --set " +
             CauseText(found.cause);
    return reporter_.Deliver({source_, StatusOf(found), found.culprit ? "found" : "not-located",
                              ExplainText(report, setup_.detail()), [&] { return ToJson(report); },
                              [&] { return ChartsOf(found); }, next});
  }

  // A setting that the cause changes is given once, with its new value.
  static std::string SettingWords(const char* flag, Settings::Values settings,
                                  const SettingChanges& changes, bool is_base) {
    for (const auto& [key, value, is_on_base] : changes) {
      if (is_on_base == is_base) settings[key] = value;
    }
    std::string words;
    for (const auto& [key, value] : settings)
      words += fmt::format(" {} {}", flag, ShellQuoted(fmt::format("{}={}", key, value)));
    return words;
  }

  std::string Next(const ExplainReport& report) {
    const Explanation& found = report.explanation;
    if (found.call == CallId::kNone || found.tried_several_versions ||
        (found.culprit && found.culprit->is_chance))
      return "";
    const auto tensorflow = [](const char* flag, const Setup& setup) {
      return setup.tensorflow.empty() ? ""
                                      : fmt::format(" {} {}", flag, ShellQuoted(setup.tensorflow));
    };
    const auto own = [&](const SettingChanges& changes) {
      return tensorflow("--tf", setup_.setup()) +
             SettingWords("--set", setup_.setup().settings, changes, false);
    };
    const std::string source = " " + ShellQuoted(source_) + WordsOf(model_.Flags());
    if (!report.small_file.empty())
      return nan_ ? "inspect " + ShellQuoted(output_) + " --list"
                  : "replay " + ShellQuoted(output_) + own({}) + judging_.AccessWords();
    if (found.cause.empty()) {
      if (found.is_in_dataset_function) return "";
      const bool is_compiled =
          found.culprit && (found.culprit->is_compiled || found.culprit->op == "XlaLaunch");
      return "watch" + source +
             own(is_compiled ? SettingChanges{{"xla", "off"}} : SettingChanges{}) +
             judging_.AccessWords() + " --calls " + std::to_string(Number(found.call)) +
             " --values";
    }
    if (found.is_repeatability_test)
      return "explain" + source + own(found.cause) + judging_.Words() + " --repeat " +
             std::to_string(std::max(found.repeats, kUsualRepeats));
    return "compare" + source + own(found.cause) + tensorflow("--base-tf", base_.setup()) +
           SettingWords("--base-set", base_.setup().settings, found.cause, true) + judging_.Words();
  }

  void CheckFlags() const {
    if (converted_.is_given()) {
      ConvertedFlags::Refuse({{"--nan", nan_},
                              {"--repeat", !repeat_.empty()},
                              {"--script", !script_.empty()},
                              {"several --tf", setup_.tensorflows().size() > 1}});
      CheckNotSource("-o", output_, converted_.file());
    }
    if (nan_ && (base_.is_given() || setup_.tensorflows().size() > 1))
      throw Error("--nan uses only one setup; drop --base-tf and --base-set, and give --tf once");
    if (nan_ && all_)
      throw Error("--all compares two setups, and --nan follows one value; drop one of them");
    if (!repeat_.empty() && (nan_ || setup_.tensorflows().size() > 1))
      throw Error("--repeat tests one setup against itself; drop --nan, and give --tf once");
    if (judging_.loads_package_ops() && setup_.tensorflows().size() > 1)
      throw Error("--load-package-ops needs one --tf; give them one at a time");
    CheckNotSource("-o", output_, source_);
    if (script_.empty()) return;
    if (std::error_code ignored;
        fs::exists(script_, ignored) && !fs::is_directory(script_, ignored))
      throw Error("--script " + script_ + " is a file; name a folder");
    CheckOverwrite(fs::path(script_) / kScriptName, reporter_.overwrite());
  }

  [[nodiscard]] Explanation Explain(const fs::path& scratch) {
    Progress progress;
    ExplainOptions options{{judging_.options(setup_), base_.setup(),
                            [&](const std::string& text) { progress.Show(text); }},
                           scratch,
                           !output_.empty() || !script_.empty(),
                           all_};
    options.base.verbose = options.replay.setup.verbose;
    options.replay.wants_charts = reporter_.wants_page();
    const SourceOpener open = OpenerOf(source_, model_.options());
    FitToSource(source_, model_.options(), reporter_, options.replay);
    judging_.AddPackageOps(open, options.replay, {&options.replay.setup});
    if (nan_) return ExplainNan(open, options);
    if (setup_.tensorflows().size() > 1)
      return ExplainFirstVersion(open, options, setup_.tensorflows());
    options.required_version =
        CompleteBase(options.base, options.replay.setup, RecordedVersion(*open()));
    judging_.AddPackageOps(open, options.replay, {&options.base});
    if (!repeat_.empty() && !base_.is_given()) {
      options.base = options.replay.setup;
      options.required_version.reset();
    }
    if (!repeat_.empty() || !base_.is_given())
      options.repeats = repeat_.empty() ? kUsualRepeats : ParseCount("--repeat", repeat_, 1);
    options.insists_on_repeats = !repeat_.empty();
    return ExplainDifference(open, options);
  }

  std::string source_;
  SetupFlags setup_;
  BaseFlags base_;
  ModelFlags model_;
  ConvertedFlags converted_;
  JudgingFlags judging_;
  Reporter reporter_{"explain", Reporter::Junit::kOffered};
  std::string output_;
  std::string script_;
  std::string repeat_;
  bool nan_ = false;
  bool all_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeExplainCommand() { return std::make_unique<ExplainCommand>(); }

}  // namespace tfreplay::cli
