#include "cli/shared_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"
#include "calls/call_range.h"
#include "replay/packages.h"
#include "runtime/settings.h"

namespace tfreplay::cli {

namespace {

std::map<std::string, std::string> SplitSettings(const std::string& flag,
                                                 const std::vector<std::string>& texts) {
  std::map<std::string, std::string> settings;
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos)
      throw Error(
          fmt::format("{} {} has no value; write KEY=VALUE, such as grappler=off", flag, text));
    settings[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return settings;
}

std::map<std::string, std::string> ParseSettings(const std::string& flag,
                                                 const std::vector<std::string>& texts) {
  std::map<std::string, std::string> settings = SplitSettings(flag, texts);
  const Settings checked(settings, flag);
  return settings;
}

// Each of `texts` is VALUE or NAME:VALUE. A tensor's name may have a colon of its own.
void ReadTolerances(const std::string& flag, const std::vector<std::string>& texts,
                    std::optional<double> ToleranceChoice::*part, ReplayOptions& options) {
  for (const std::string& text : texts) {
    const size_t colon = text.rfind(':');
    ToleranceChoice& choice = colon == std::string::npos
                                  ? options.tolerance
                                  : options.tolerance_by_output[text.substr(0, colon)];
    choice.*part = ParseAmount(flag, text.substr(colon + 1));
  }
}

}  // namespace

std::vector<Flag> SetupFlags::Flags() {
  return {{"--tf", "TF", &setup_.tensorflow,
           "A Python executable, an environment's folder or a libtensorflow*.so\n(default: "
           "$TFREPLAY_TF, else the python on PATH)"},
          {"--set", "K=V", &settings_,
           "Change a setting: onednn, grappler, grappler.PASS, xla (on|off),\nthreads, "
           "inter_threads, gpus, tf32, env.NAME"},
          {"--timeout", "SECONDS", &timeout_, "Stop TensorFlow if one call takes longer"},
          {"--verbose", "", &setup_.verbose,
           "Show TensorFlow's own log, and do not shorten the report"}};
}

std::vector<Flag> SetupFlags::FlagsForSeveralVersions() {
  std::vector<Flag> flags = Flags();
  flags.front().destination = &tensorflows_;
  flags.front().help += ".\nGive several to find the first version that differs";
  return flags;
}

Setup SetupFlags::setup() const {
  Setup setup = setup_;
  setup.tensorflow = tensorflow();
  setup.settings = ParseSettings("--set", settings_);
  return setup;
}

std::map<std::string, std::string> SetupFlags::unchecked_settings() const {
  return SplitSettings("--set", settings_);
}

SetupFlags SetupFlags::ForTensorFlowAlone() const {
  SetupFlags flags = *this;
  flags.settings_.clear();
  return flags;
}

std::optional<double> SetupFlags::timeout_seconds() const {
  if (timeout_.empty()) return std::nullopt;
  const double seconds = ParseAmount("--timeout", timeout_);
  if (seconds == 0) throw Error("--timeout 0 leaves no time; give a number of seconds above 0");
  return seconds;
}

std::vector<Flag> BaseFlags::Flags() {
  return {
      {"--base-tf", "TF", &tensorflow_,
       "The base's TensorFlow (default: --tf, if it is the recorded version)"},
      {"--base-set", "K=V", &settings_, "Change one of the base's settings (default: as recorded)"},
      {"--base-load-library", "FILE", &libraries_,
       "Load this library of custom ops on the base, in place of --load-library"}};
}

Setup BaseFlags::setup() const {
  Setup setup{tensorflow_, ParseSettings("--base-set", settings_)};
  for (const std::string& library : libraries_) {
    if (std::error_code ignored; !fs::exists(library, ignored))
      throw Error("--base-load-library " + library + " does not exist; check the path");
  }
  if (!libraries_.empty()) setup.libraries.emplace(libraries_.begin(), libraries_.end());
  return setup;
}

std::vector<Flag> AccessFlags::Flags() {
  return {{"--allow-read", "DIR", &allow_read_, "Let the graphs read files in this folder"},
          {"--load-library", "FILE", &libraries_,
           "Load this library of custom ops, which runs with your rights"}};
}

void AccessFlags::ApplyTo(ReplayOptions& options) const {
  options.allow_read.assign(allow_read_.begin(), allow_read_.end());
  options.load_libraries.assign(libraries_.begin(), libraries_.end());
}

std::vector<Flag> ToleranceFlags::Flags() {
  return {{"--rtol", "[NAME:]X", &rtol_,
           "Relative tolerance for floats, or for the outputs and variables\nthat NAME matches, "
           "such as '*/bias'. Also read from tfreplay.toml"},
          {"--atol", "[NAME:]X", &atol_, "Absolute tolerance, likewise"}};
}

void ToleranceFlags::ApplyTo(ReplayOptions& options) const {
  ReadTolerances("--rtol", rtol_, &ToleranceChoice::rtol, options);
  ReadTolerances("--atol", atol_, &ToleranceChoice::atol, options);
}

Flag AcceptFlag::Describe() {
  return {"--accept", "KIND", &words_,
          "Let this kind of unchecked work pass. It is still reported"};
}

std::vector<std::string> AcceptFlag::Choices() {
  std::vector<std::string> names;
  for (const FindingCode kind : UncheckedKinds()) names.emplace_back(FindingCodeName(kind));
  std::ranges::sort(names);
  return names;
}

std::set<FindingCode> AcceptFlag::kinds() const {
  const std::vector<FindingCode> known = UncheckedKinds();
  std::set<FindingCode> kinds;
  for (const std::string& word : words_) {
    const auto kind = std::ranges::find(known, word, FindingCodeName);
    if (kind == known.end())
      throw Error(fmt::format("--accept {} is not a kind of unchecked work; choose from {}", word,
                              Join(Choices(), ", ")));
    kinds.insert(*kind);
  }
  return kinds;
}

std::vector<Flag> ModelFlags::Flags() {
  return {
      {"--signature", "S", &options_.signature,
       "A model's signature (default: serving_default, or its only one)"},
      {"--input", "NAME=FILE", &options_.inputs,
       "A model's input: .npy, .npz, or any file's bytes as a string.\nFILE.npz alone gives one "
       "for each array. The rest are random"},
      {"--fetch", "TENSOR", &options_.fetches, "A model's output, by signature key or tensor name"},
      {"--checkpoint", "PREFIX", &options_.checkpoint,
       "Restore a model's variables from this checkpoint"},
      {"--init", "NODE", &options_.init_nodes, "Run this node of a model first"},
      {"--tags", "A,B", &tags_, "Choose among a SavedModel's graphs (default: serve)"},
      {"--seed", "N", &seed_, "Seed for a model's random inputs (default: 0)"},
      {"--model", "DIR", &served_model_,
       "A PredictionLog's SavedModel (default: the one beside it)"}};
}

ModelOptions ModelFlags::options() const {
  ModelOptions options = options_;
  options.tags = Split(tags_, ',');
  const auto seed = seed_.empty() ? 0 : ParseNumber<uint64_t>(seed_);
  if (!seed) throw Error("--seed " + seed_ + " is not a valid seed; give a whole number from 0 up");
  options.seed = *seed;
  options.served_model = served_model_;
  return options;
}

CallRange CallsFlag::range() const { return text_.empty() ? CallRange{} : ParseCallRange(text_); }

std::vector<Flag> JudgingFlags::Flags(std::string help_for_calls) {
  return Description()
      .With(tolerances_.Flags())
      .With({accept_.Describe(), calls_.Describe(std::move(help_for_calls))})
      .With(AccessAndPackageFlags())
      .flags;
}

std::vector<Flag> JudgingFlags::FlagsButCalls() {
  std::vector<Flag> flags = Flags("");
  std::erase_if(flags, [](const Flag& flag) { return flag.names == "--calls"; });
  return flags;
}

std::vector<Flag> JudgingFlags::AccessAndPackageFlags() {
  std::vector<Flag> flags = access_.Flags();
  flags.push_back({"--load-package-ops", "", &loads_package_ops_,
                   "Load each environment's own build of the installed packages\nwhose custom ops "
                   "the program used"});
  return flags;
}

void JudgingFlags::AddPackageOps(const SourceOpener& open, const ReplayOptions& options,
                                 const std::vector<Setup*>& setups) const {
  for (Setup* setup : setups) {
    if (loads_package_ops_) tfreplay::AddPackageOps(*open(), options.load_libraries, *setup);
  }
}

ReplayOptions JudgingFlags::options(const SetupFlags& setup) const {
  ReplayOptions options{.setup = setup.setup(),
                        .calls = calls_.range(),
                        .timeout_seconds = setup.timeout_seconds(),
                        .accept = accept_.kinds()};
  tolerances_.ApplyTo(options);
  access_.ApplyTo(options);
  return options;
}

std::string JudgingFlags::AccessWords() { return WordsOf(AccessAndPackageFlags()); }

std::string JudgingFlags::Words() {
  return WordsOf(tolerances_.Flags()) + WordsOf({accept_.Describe()}) +
         WordsOf(AccessAndPackageFlags());
}

std::string WordsOf(const std::vector<Flag>& flags) {
  std::string words;
  for (const Flag& flag : flags) {
    const std::string name = " " + Split(flag.names, ',').back();
    const auto add = [&](const std::string& value) {
      if (!value.empty()) words += name + " " + ShellQuoted(value);
    };
    std::visit(Overloaded{[&](const bool* on) { words += *on ? name : ""; },
                          [&](const std::string* value) { add(*value); },
                          [&](const std::vector<std::string>* values) {
                            std::ranges::for_each(*values, add);
                          }},
               flag.destination);
  }
  return words;
}

Flag FailFastFlag(bool* fail_fast) {
  return {"--fail-fast", "", fail_fast, "Stop at the first failure"};
}

Flag JsonFlag(bool* json) { return {"--json", "", json, "Print one JSON object"}; }

Flag SourceFlag(std::string* path) {
  return {"SOURCE", "", path, "A recording, a TF_REPLAY_LOG_FILE log, a PredictionLog, or a model"};
}

}  // namespace tfreplay::cli
