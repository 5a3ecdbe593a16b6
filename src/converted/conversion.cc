#include "converted/conversion.h"

#include "replay/option_checks.h"

namespace tfreplay {

Conversion::Conversion(SourceOpener open, ConvertedOptions options, CompareOptions compare)
    : open_(std::move(open)),
      options_(std::move(options)),
      compare_(std::move(compare)),
      file_(ConvertedFile::Open(options_.file, options_.signature)),
      settings_(ModelSettings::Parse(file_->product(), options_.settings)),
      installation_(FindModelRuntime(file_->product(), options_.runtime)),
      runtime_(StartRuntime(settings_)),
      calls_(FindModelCalls(*open_(), compare_.replay.calls)) {
  if (graph().precision == Precision::kFull && (options_.least_snr || options_.most_changed)) {
    throw Error("--min-snr and --max-changed are for quantised and half-precision models, and " +
                options_.file.native() + " is neither; use --rtol and --atol");
  }
  CheckOptions(compare_.replay);
  std::set<std::string> outputs;
  for (const CallForm& form : calls_.forms) {
    for (const CallPort& port : form.outputs) outputs.insert(port.tensor);
  }
  CheckOutputNames(compare_.replay, outputs);
  compare_.progress("loading " + options_.file.native());
  predictor_ = std::make_unique<Predictor>(*file_, options_.file, *runtime_, settings_);
  Cast();
}

std::unique_ptr<ModelRuntime> Conversion::StartRuntime(const ModelSettings& settings) const {
  std::vector<fs::path> readable = file_->data_files();
  readable.push_back(options_.file);
  return std::make_unique<ModelRuntime>(
      installation_,
      ModelRuntime::Limits{readable, compare_.replay.timeout_seconds, compare_.base.verbose},
      settings);
}

void Conversion::Use(const SettingValues& settings) {
  if (settings == std::exchange(options_.settings, settings)) return;
  settings_ = ModelSettings::Parse(file_->product(), settings);
  predictor_.reset();
  runtime_ = StartRuntime(settings_);
  predictor_ = std::make_unique<Predictor>(*file_, options_.file, *runtime_, settings_);
}

void Conversion::Cast() {
  const Linker linker(graph(), options_, calls_.forms);
  std::vector<Audition> auditions;
  std::set<CallKey> tried;
  std::set<CallId> fitting;
  for (const CallForm& form : calls_.forms) {
    const std::vector<CallId> calls =
        auditions.emplace_back(form, linker, graph()).CallsToTry(calls_.forms.size() > 1);
    for (const CallId call : calls) tried.insert({call, auditions.size() - 1});
    if (!calls.empty()) fitting.insert(form.calls.begin(), form.calls.end());
  }
  if (options_.runs_tensorflow || calls_.lacks_results)
    base_ = std::make_unique<BaseResults>(*open_(), fitting, compare_);
  ForEach(tried, [&](const ModelCall& call) {
    if (call.response.status.ok()) auditions[call.form].Try(call, *predictor_);
    return true;
  });
  for (const Audition& audition : auditions) castings_.push_back(audition.Result());
  standings_ = DecideStandings(calls_.forms, castings_, graph().precision);
}

std::set<CallKey> Conversion::ChosenCalls() const {
  std::set<CallKey> chosen;
  for (size_t form = 0; form < standings_.size(); ++form) {
    if (standings_[form].kind != Standing::Kind::kStandsFor) continue;
    for (const CallId call : calls_.forms[form].calls) chosen.insert({call, form});
  }
  return chosen;
}

void Conversion::ForEach(std::set<CallKey> wanted,
                         const std::function<bool(ModelCall&)>& visit) const {
  ReadModelCalls(*open_(), calls_, std::move(wanted), [&](ModelCall& call) {
    if (base_) call.response = base_->Of(call.id);
    return visit(call);
  });
}

}  // namespace tfreplay
