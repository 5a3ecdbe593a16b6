// Sends a command's result where its flags say: to the terminal, and to files in other formats.
#pragma once

#include <deque>
#include <functional>

#include "base/clock.h"
#include "cli/shared_flags.h"
#include "replay/stored_rules.h"
#include "report/junit.h"
#include "report/styled_text.h"

namespace tfreplay::cli {

struct Report {
  std::string source;
  ExitCode exit = kPassed;
  std::string verdict;
  StyledText text;
  std::function<std::string()> json;
  std::function<std::string()> charts = [] { return ""; };
  std::string next;             // What to type after "tfreplay", if anything.
  std::vector<TestCase> cases;  // By default the report is the one case.
};

TestCase::Result TestResultOf(ExitCode exit);

class Reporter {
 public:
  enum class Junit { kOffered, kNotOffered };
  Reporter(std::string command, Junit junit) : command_(std::move(command)), junit_(junit) {}

  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  ~Reporter();

  // --force is among them.
  std::vector<Flag> Flags();
  [[nodiscard]] Overwrite overwrite() const { return force_.overwrite(); }
  [[nodiscard]] bool wants_json() const { return json_; }
  [[nodiscard]] bool wants_page() const { return !html_path_.empty(); }

  // Call this before the work, so that a bad path fails early. Throws Error if a report cannot be
  // written, or would overwrite one of `other_files`.
  void CheckPaths(std::vector<std::string> other_files);
  // For a command that obeys tfreplay.toml. Every form of its report then lists these files.
  void NoteRules(const std::optional<StoredRules>& rules);
  // Prints the report, writes its files, and returns its exit status.
  int Deliver(Report report) const;

 private:
  void RetractJunit() const;

  std::string command_;
  Junit junit_;
  Clock::time_point start_ = Clock::now();
  std::optional<std::vector<StoredRules>> rules_;
  ForceFlag force_;
  bool json_ = false;
  std::string text_path_;
  std::string html_path_;
  std::string junit_path_;
};

}  // namespace tfreplay::cli
