#include "upgrade/check.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scratch_folder.h"
#include "base/text.h"
#include "cli/progress.h"
#include "cli/reporter.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "cli/verdicts.h"
#include "format/open.h"
#include "replay/packages.h"
#include "report/charts.h"
#include "report/check_report.h"
#include "runtime/installation.h"

namespace tfreplay::cli {
namespace {

// The folder of the environment's programs.
fs::path BinOf(const Installation& installation, const char* flag) {
  std::error_code ignored;
  const fs::path name = installation.name;
  const auto python = FindOnPath(fs::is_directory(name, ignored) ? (name / "bin/python").native()
                                                                 : installation.name);
  if (!python || installation.name.find(".so") != std::string::npos)
    throw Error(fmt::format(
        "{} {} has no Python to run the program with; name an environment, or check two recordings",
        flag, installation.name));
  return fs::absolute(*python).parent_path();
}

SourceOpener OpenerOfCalls(const std::string& path) {
  if (!HoldsCalls(path))
    throw Error(path + " is not a recording; make one in each environment with `tfreplay record`");
  return [path] { return OpenSource(path, {}); };
}

class CheckCommand : public Command {
 public:
  Description Describe() override {
    Description description{
        "check",
        "Say whether a program does in a new environment what it did in an old one",
        std::string("It runs COMMAND twice, once with each environment's bin first on PATH. If the "
                    "two runs\n"
                    "get different data, it runs it once more in the old one, to see whether that "
                    "is chance.\n\n") +
            kVerdictStatuses +
            "Examples:\n  tfreplay check --base-tf old-env --tf new-env -- python app.py\n"
            "  tfreplay check old.tfreplay new.tfreplay --tf new-env --base-tf old-env",
        {{"[RECORDING]", "", &recordings_,
          "In place of COMMAND: the old run's recording, and then the new one's"}},
        &command_};
    return description.With(setup_.Flags())
        .With(base_.Flags())
        .With({{"--keep", "DIR", &keep_,
                "Keep the recordings there, as old.tfreplay and new.tfreplay"}})
        .With(judging_.FlagsButCalls())
        .With(reporter_.Flags());
  }

  int Run() override {
    CheckFlags();
    reporter_.CheckPaths(recordings_);
    const ScratchFolder scratch;
    Progress progress;
    CheckOptions options{{{judging_.options(setup_), base_.setup()}, scratch.path()},
                         !base_.setup().tensorflow.empty()};
    options.progress = [&](const std::string& text) { progress.Show(text); };
    options.replay.wants_charts = reporter_.wants_page();
    // The old run names its outputs otherwise than the transplant does.
    options.replay.on_unused_tolerance = [](const std::string& /*name*/) {};
    const std::vector<std::string> files =
        command_.empty() ? recordings_ : RecordBoth(scratch.path(), options);
    if (!command_.empty()) {
      options.record_again = [&] {
        progress.Clear();
        Tell(
            "the two runs differ in their data or their steps, so the old one runs once more, to "
            "see whether that is chance");
        return OpenerOfCalls(Record(options.base, "--base-tf", scratch.path() / "again.tfreplay"));
      };
    }
    const Both<SourceOpener> open{OpenerOfCalls(files[1]), OpenerOfCalls(files[0])};
    FitToSource(files[0], {}, reporter_, options.replay);
    // A program that the user has just run may load again what it loaded then.
    if (judging_.loads_package_ops() || !command_.empty()) {
      const std::vector<fs::path>& given = options.replay.load_libraries;
      AddPackageOps(*open.base(), given, options.replay.setup);
      AddPackageOps(*open.own(), given, options.replay.setup);
      if (options.has_base) AddPackageOps(*open.base(), given, options.base);
    }
    const CheckResult result = Check(open.base, open.own, options);
    progress.Clear();
    const Verdict verdict = result.replay.verdict;
    return reporter_.Deliver({command_.empty() ? Join(files, " and ") : Join(command_, " "),
                              ExitCodeOf(verdict), std::string(VerdictName(verdict)),
                              CheckText(result, setup_.detail()), [&] { return ToJson(result); },
                              [&] { return ChartsOf(result.replay); }, Next(result, files)});
  }

 private:
  void CheckFlags() const {
    if (command_.empty() == recordings_.empty() || (command_.empty() && recordings_.size() != 2))
      throw Error(
          "write the program after --, as in `tfreplay check --base-tf old-env --tf new-env -- "
          "python app.py`, or give two recordings");
    if (command_.empty() && !keep_.empty())
      throw Error("--keep is for a program that check records itself; drop it");
    if (!command_.empty() && base_.setup().tensorflow.empty())
      throw Error("--base-tf is missing; name the old environment with it");
    for (const char* name : {"old.tfreplay", "new.tfreplay"}) {
      if (!keep_.empty()) CheckOverwrite(fs::path(keep_) / name, reporter_.overwrite());
    }
  }

  std::vector<std::string> RecordBoth(const fs::path& scratch, const CheckOptions& options) {
    // A bad --tf throws here, before the old run has cost any time.
    BinOf(installations_.Find(options.replay.setup.tensorflow), "--tf");
    const fs::path folder = keep_.empty() ? scratch : fs::path(keep_);
    if (std::error_code error; !fs::create_directories(folder, error) && error)
      throw Error(fmt::format("--keep {} cannot be made: {}; choose another folder", keep_,
                              error.message()));
    Tell("the program runs twice: now in the old environment, and then in the new one");
    const std::string first = Record(options.base, "--base-tf", folder / "old.tfreplay");
    if (RecordedVersion(*Recording::Open(first)).empty())
      throw Error(
          "the program made no TensorFlow call in the old environment; run it there by itself to "
          "see why");
    Tell("now in the new environment");
    return {first, Record(options.replay.setup, "--tf", folder / "new.tfreplay")};
  }

  // Standard output is the report's, so the program's own goes to standard error.
  std::string Record(const Setup& setup, const char* flag, const fs::path& file) {
    const Installation& installation = installations_.Find(setup.tensorflow);
    SpawnOptions spawn{.command = {fs::read_symlink("/proc/self/exe"), "record", "--quiet", "-o",
                                   fs::absolute(file), "--"},
                       .descriptors = {{STDOUT_FILENO, STDERR_FILENO}}};
    spawn.command.insert(spawn.command.end(), command_.begin(), command_.end());
    // A variable such as TF_USE_LEGACY_KERAS decides which graphs Python builds.
    for (const auto& [key, value] : setup.settings) {
      if (key.starts_with("env.")) spawn.environment[key.substr(key.find('.') + 1)] = value;
    }
    spawn.environment["PATH"] =
        BinOf(installation, flag).native() + ":" + spawn.environment["PATH"];
    std::error_code ignored;
    fs::remove(file, ignored);
    const pid_t recorder = Spawn(spawn);
    TEMP_FAILURE_RETRY(waitpid(recorder, nullptr, 0));
    if (!fs::exists(file, ignored))
      throw Error(command_.front() + " could not be recorded; see the error above");
    const std::string used = RecordedProcess(*Recording::Open(file)).tensorflow_library;
    if (!used.empty() && !IsWithin(used, fs::weakly_canonical(installation.root).native()))
      throw Error(
          fmt::format("the program loaded {}, which is not the TensorFlow of {} {}; start it as "
                      "`python ...`, with no path",
                      used, flag, installation.name));
    return file;
  }

  std::string Next(const CheckResult& result, const std::vector<std::string>& files) {
    if (!command_.empty() && keep_.empty()) return "";
    const std::string old_run = " " + ShellQuoted(files[0]);
    if (result.cause == CheckResult::Cause::kKernel && base_.is_given())
      return "explain" + old_run + WordsOf(setup_.Flags()) + WordsOf(base_.Flags()) +
             judging_.Words() + " --script reproduction";
    return result.cause == CheckResult::Cause::kNone
               ? ""
               : "diff" + old_run + " " + ShellQuoted(files[1]);
  }

  std::vector<std::string> recordings_;
  std::vector<std::string> command_;
  SetupFlags setup_;
  BaseFlags base_;
  JudgingFlags judging_;
  std::string keep_;
  Installations installations_;
  Reporter reporter_{"check", Reporter::Junit::kOffered};
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace tfreplay::cli
