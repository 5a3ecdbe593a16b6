#include "cli/reporter.h"

#include <unistd.h>

#include <algorithm>
#include "base/text.h"
#include "cli/flag_values.h"
#include "cli/terminal.h"
#include "report/page.h"
#include "report/rules_report.h"
#include "source/source_search.h"

namespace tfreplay::cli {

TestCase::Result TestResultOf(ExitCode exit) {
  if (exit == kPassed) return TestCase::Result::kPassed;
  return exit == kFailed ? TestCase::Result::kFailure : TestCase::Result::kError;
}

std::vector<Flag> Reporter::Flags() {
  std::vector<Flag> flags = {
      JsonFlag(&json_),
      {"--html", "FILE", &html_path_, "Also write the result as one web page, with charts"},
      {"--text", "FILE", &text_path_, "Also write it as text, for example alongside --json"}};
  if (junit_ == Junit::kOffered)
    flags.push_back({"--junit", "FILE", &junit_path_, "Also write it as JUnit XML, for CI"});
  flags.push_back(force_.Describe());
  return flags;
}

void Reporter::CheckPaths(std::vector<std::string> other_files) {
  for (const std::string& path : {text_path_, html_path_, junit_path_}) {
    if (path.empty()) continue;
    if (std::ranges::any_of(other_files, [&](const auto& other) {
          return !other.empty() && BelongsToSource(path, other);
        }))
      throw Error(path + " is named twice, as a report and as another file; choose another name");
    // With an empty shell variable after its flag, a report would take the first source's name.
    if (WouldReplaceCalls(path))
      throw Error(path +
                  " is a recording or a log, which no report may replace; choose another name");
    other_files.push_back(path);
    CheckOverwrite(path, overwrite());
    const fs::path folder = fs::absolute(path).parent_path();
    if (std::error_code ignored; !fs::exists(path, ignored) && access(folder.c_str(), W_OK) != 0)
      ThrowSystemError("cannot write " + path);
  }
  RetractJunit();
}

// An error may come before the paths are checked, as from a misspelt flag.
Reporter::~Reporter() {
  try {
    if (std::uncaught_exceptions() > 0 && overwrite() == Overwrite::kAllow) RetractJunit();
  } catch (const std::exception& error) {
    Warn(error.what());
  }
}

// An earlier pass must not outlive a command that ends with no result.
void Reporter::RetractJunit() const {
  if (std::error_code ignored; fs::is_regular_file(junit_path_, ignored) &&
                               InputFile::Open(junit_path_)->Read(0, 5) == "<?xml") {
    const TestCase unfinished{command_, TestCase::Result::kError, "unfinished",
                              "tfreplay ended with no result; see its standard error"};
    WriteFile(junit_path_, ToJunit("tfreplay." + command_, {unfinished}), overwrite());
  }
}

void Reporter::NoteRules(const std::optional<StoredRules>& rules) {
  if (!rules_) rules_.emplace();
  if (rules && std::ranges::count(*rules_, rules->file, &StoredRules::file) == 0)
    rules_->push_back(*rules);
}

int Reporter::Deliver(Report report) const {
  std::string json = json_ || wants_page() ? report.json() : "";
  if (rules_) report.text.AppendStyled(RulesText(*rules_));
  if (rules_ && !json.empty()) json = WithRules(json, *rules_);
  const std::string next = report.next.empty() ? "" : "tfreplay " + report.next;
  const std::string& text = report.text.plain();
  json_ ? Print(json) : PrintText(report.text);
  if (!text_path_.empty()) WriteFile(text_path_, text, overwrite());
  if (report.cases.empty())
    report.cases = {{report.source, TestResultOf(report.exit), report.verdict, text,
                     Seconds(Clock::now() - start_).count()}};
  if (!junit_path_.empty())
    WriteFile(junit_path_, ToJunit("tfreplay." + command_, report.cases), overwrite());
  if (wants_page()) {
    WriteFile(html_path_,
              ToHtml({command_, report.source, report.exit, text, json, report.charts(), next}),
              overwrite());
    if (!json_) Tell("wrote " + html_path_);
  }
  if (!json_ && !next.empty()) TellNext(report.next);
  return report.exit;
}

}  // namespace tfreplay::cli
