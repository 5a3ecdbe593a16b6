#include "cli/converted.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/subject.h"
#include "cli/verdicts.h"
#include "converted/converted_check.h"
#include "report/charts.h"
#include "report/converted_report.h"

namespace tfreplay::cli {

std::vector<Flag> ConvertedFlags::Flags() {
  return {{"--converted", "FILE", &file_,
           "Hold this .onnx or .tflite file against TensorFlow. --set is then\nits runtime's: "
           "optimization (off|basic|extended|all),\nkernels (xnnpack|builtin|reference), threads"},
          {"--runtime", "ENV|LIB", &runtime_,
           "Where ONNX Runtime or LiteRT is (default: --tf's environment)"},
          {"--map", "OURS=THEIRS", &map_,
           "Join an input or output of TensorFlow's with one of that file's"},
          {"--converted-signature", "S", &signature_,
           "That file's signature (default: serving_default, or its only one)"},
          {"--min-snr", "DB", &least_snr_,
           "Least signal-to-noise ratio of each channel (default: 15 if it is\nquantised, 35 in "
           "half precision)"},
          {"--max-changed", "SHARE", &most_changed_,
           "Largest share of its clear decisions that may change (default:\n0.02, or 0.1 for "
           "outputs that are classes)"}};
}

bool ConvertedFlags::is_given() const {
  if (file_.empty() && !(runtime_.empty() && signature_.empty() && map_.empty() &&
                         least_snr_.empty() && most_changed_.empty()))
    throw Error(
        "--runtime, --map, --converted-signature, --min-snr and --max-changed are about a "
        "converted model; name it with --converted FILE");
  return !file_.empty();
}

void ConvertedFlags::Refuse(std::initializer_list<std::pair<const char*, bool>> flags) {
  for (const auto& [name, is_given] : flags) {
    if (is_given)
      throw Error(fmt::format("--converted does not go with {}; drop one of them", name));
  }
}

ConvertedOptions ConvertedFlags::options(const ConversionFlags& flags) const {
  ConvertedOptions options{file_, signature_,
                           runtime_.empty() ? flags.setup.tensorflow() : runtime_,
                           flags.setup.unchecked_settings()};
  for (const std::string& pair : map_) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == pair.size())
      throw Error("--map " + pair + " needs two names; write OURS=THEIRS, with TensorFlow's first");
    options.map.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
  if (!least_snr_.empty()) options.least_snr = ParseAmount("--min-snr", least_snr_);
  if (!most_changed_.empty()) options.most_changed = ParseAmount("--max-changed", most_changed_);
  if (options.most_changed > 1)
    throw Error("--max-changed " + most_changed_ + " is no share; write 0.05 for 5%");
  return options;
}

std::unique_ptr<Conversion> ConvertedFlags::Open(const ConversionFlags& flags, Results results,
                                                 Progress& progress, bool fail_fast) const {
  ConvertedOptions converted = options(flags);
  converted.runs_tensorflow = results == Results::kFromTensorFlow || flags.base.is_given();
  CompareOptions compare{flags.judging.options(flags.setup.ForTensorFlowAlone()),
                         flags.base.setup(), [&progress](const std::string& text) {
                           if (progress.is_due()) progress.Show(text);
                         }};
  compare.replay.fail_fast = fail_fast;
  compare.replay.wants_charts = flags.reporter.wants_page();
  const SourceOpener open = OpenerOf(flags.source, flags.model.options());
  FitToSource(flags.source, flags.model.options(), flags.reporter, compare.replay);
  if (compare.base.tensorflow.empty()) compare.base.tensorflow = compare.replay.setup.tensorflow;
  compare.base.verbose = compare.replay.setup.verbose;
  flags.judging.AddPackageOps(open, compare.replay, {&compare.base});
  compare.replay.setup = compare.base;
  return std::make_unique<Conversion>(open, std::move(converted), std::move(compare));
}

int ConvertedFlags::Check(const ConversionFlags& flags, Results results, bool fail_fast) {
  Progress progress;
  const std::unique_ptr<Conversion> conversion = Open(flags, results, progress, fail_fast);
  const ConvertedResult result = CheckConversion(*conversion);
  progress.Clear();
  const Verdict verdict = result.replay.verdict;
  const std::string same = Words(flags, flags.source);
  const std::string next =
      verdict == Verdict::kUnverifiable
          ? "inspect " + ShellQuoted(flags.source) + " --list" + WordsOf(flags.model.Flags())
          : (verdict <= Verdict::kClose ? "bench" : "explain") + same;
  return flags.reporter.Deliver(
      {flags.source, ExitCodeOf(verdict), std::string(VerdictName(verdict)),
       ConvertedText(result, flags.setup.detail()), [&] { return ToJson(result); },
       [&] { return ChartsOf(result.replay); }, next});
}

std::string ConvertedFlags::Words(const ConversionFlags& flags, const std::string& source) {
  return " " + ShellQuoted(source) + (source == flags.source ? WordsOf(flags.model.Flags()) : "") +
         WordsOf(Flags()) +
         WordsOf(flags.setup.tensorflows().empty() ? flags.setup.Flags()
                                                   : flags.setup.FlagsForSeveralVersions()) +
         WordsOf(flags.base.Flags()) + flags.judging.Words();
}

}  // namespace tfreplay::cli
