#include "cli/subject.h"

#include <fmt/core.h>
#include "cli/terminal.h"
#include "format/open.h"
#include "model/model_file.h"
#include "replay/survey.h"
#include "replay/tolerances.h"
#include "report/inspection.h"
#include "source/source.h"

namespace tfreplay::cli {

std::unique_ptr<Subject> OpenSubject(const fs::path& path, const ModelOptions& model,
                                     const ReplayOptions& options) {
  if (HoldsCalls(path)) return RecordedSubject(OpenerOf(path, model), options);
  if (StepTrace::Load(path, StepTrace::Keep::kTimes))
    throw Error(path.string() +
                " is a RunMetadata, which cannot be run; `tfreplay trace` shows it");
  const ModelPlan plan = PlanModel(OpenModel(path, model), model);
  auto subject = ModelSubject(plan, options);
  TellAboutInputs(plan, model);
  return subject;
}

SourceOpener OpenerOf(const fs::path& path, const ModelOptions& model) {
  if (HoldsCalls(path)) return [path, model] { return OpenSource(path, model); };
  const auto plan = std::make_shared<ModelPlan>(PlanModel(OpenModel(path, model), model));
  TellAboutInputs(*plan, model);
  return [plan] { return StreamOf(*plan); };
}

void FitToSource(const fs::path& path, const ModelOptions& model, Reporter& reporter,
                 ReplayOptions& options) {
  const auto output_names = [&] { return OutputNamesOf(*OpenSource(path, model)); };
  SeparatePatterns(options.tolerance_by_output, options.tolerance_by_pattern, output_names);
  reporter.NoteRules(ApplyRulesBeside(path, output_names, options));
}

void TellAboutInputs(const ModelPlan& plan, const ModelOptions& model) {
  for (const std::string& warning : plan.warnings) Warn(warning);
  for (const TensorSlot& slot : plan.random_inputs)
    Tell(fmt::format("{} was not given, so it is a made-up {} (--seed {})", slot.key,
                     SlotTypeText(slot), model.seed));
}

}  // namespace tfreplay::cli
