// Declares the flags that mean the same in every command that has them. Each Flag points into the
// object that returned it, so that object must stay in place until parsing is done.
#pragma once

#include <optional>

#include "cli/command.h"
#include "cli/flag_values.h"
#include "model/plan.h"
#include "report/replay_text.h"
#include "source/source.h"
#include "tfreplay/replay.h"
#include "tfreplay/setup.h"

namespace tfreplay::cli {

class SetupFlags {
 public:
  std::vector<Flag> Flags();
  // With these, --tf may be repeated, and `setup` has the first.
  std::vector<Flag> FlagsForSeveralVersions();
  [[nodiscard]] const std::vector<std::string>& tensorflows() const { return tensorflows_; }
  [[nodiscard]] Setup setup() const;
  [[nodiscard]] std::optional<double> timeout_seconds() const;
  [[nodiscard]] Detail detail() const { return setup_.verbose ? Detail::kFull : Detail::kBrief; }

  // With --converted, --set is for the converted model's runtime, and `setup` would refuse its
  // keys. These three give the flags without checking the settings against TensorFlow's.
  [[nodiscard]] const std::string& tensorflow() const {
    return tensorflows_.empty() ? setup_.tensorflow : tensorflows_.front();
  }
  [[nodiscard]] std::map<std::string, std::string> unchecked_settings() const;
  [[nodiscard]] SetupFlags ForTensorFlowAlone() const;

 private:
  Setup setup_;
  std::vector<std::string> tensorflows_;
  std::vector<std::string> settings_;
  std::string timeout_;
};

// Chooses the base: the setup that another is compared with.
class BaseFlags {
 public:
  std::vector<Flag> Flags();
  [[nodiscard]] bool is_given() const {
    return !tensorflow_.empty() || !settings_.empty() || !libraries_.empty();
  }
  [[nodiscard]] Setup setup() const;

 private:
  std::string tensorflow_;
  std::vector<std::string> settings_;
  std::vector<std::string> libraries_;
};

// What a source's graphs may reach beyond the source.
class AccessFlags {
 public:
  std::vector<Flag> Flags();
  void ApplyTo(ReplayOptions& options) const;

 private:
  std::vector<std::string> allow_read_;
  std::vector<std::string> libraries_;
};

class ToleranceFlags {
 public:
  std::vector<Flag> Flags();
  void ApplyTo(ReplayOptions& options) const;

 private:
  std::vector<std::string> rtol_;
  std::vector<std::string> atol_;
};

class AcceptFlag {
 public:
  Flag Describe();
  // Throws Error for a word that is no kind of unchecked work.
  [[nodiscard]] std::set<FindingCode> kinds() const;
  // The words that the flag takes.
  static std::vector<std::string> Choices();

 private:
  std::vector<std::string> words_;
};

class ModelFlags {
 public:
  std::vector<Flag> Flags();
  [[nodiscard]] ModelOptions options() const;

 private:
  ModelOptions options_;
  std::string tags_;
  std::string seed_;
  std::string served_model_;
};

class CallsFlag {
 public:
  Flag Describe(std::string help) { return {"--calls", "A-B", &text_, std::move(help)}; }
  [[nodiscard]] CallRange range() const;

 private:
  std::string text_;
};

// What the commands that run calls and judge them all take, besides a setup.
class JudgingFlags {
 public:
  std::vector<Flag> Flags(std::string help_for_calls);
  std::vector<Flag> FlagsButCalls();
  [[nodiscard]] bool loads_package_ops() const { return loads_package_ops_; }
  // Gives each setup its environment's build of the source's op libraries, if the user has agreed.
  void AddPackageOps(const SourceOpener& open, const ReplayOptions& options,
                     const std::vector<Setup*>& setups) const;
  [[nodiscard]] ReplayOptions options(const SetupFlags& setup) const;
  // The flags as they were typed, for the next command: all except --calls, or only those that
  // grant access.
  std::string Words();
  std::string AccessWords();

 private:
  std::vector<Flag> AccessAndPackageFlags();

  CallsFlag calls_;
  ToleranceFlags tolerances_;
  AcceptFlag accept_;
  AccessFlags access_;
  bool loads_package_ops_ = false;
};

class ForceFlag {
 public:
  Flag Describe() { return {"--force", "", &force_, "Overwrite existing files"}; }
  [[nodiscard]] Overwrite overwrite() const {
    return force_ ? Overwrite::kAllow : Overwrite::kRefuse;
  }

 private:
  bool force_ = false;
};

// Those of the flags that were given, as words for a shell, each after a space.
std::string WordsOf(const std::vector<Flag>& flags);

Flag FailFastFlag(bool* fail_fast);
Flag JsonFlag(bool* json);
Flag SourceFlag(std::string* path);

}  // namespace tfreplay::cli
