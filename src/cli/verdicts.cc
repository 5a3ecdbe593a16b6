#include "cli/verdicts.h"

#include "cli/subject.h"
#include "cli/terminal.h"
#include "model/model_file.h"
#include "recording/open.h"
#include "runtime/source.h"

namespace tfreplay::cli {

ExitCode ExitCodeOf(Verdict verdict) {
  if (verdict <= Verdict::kClose) return kPassed;
  return verdict <= Verdict::kUnverifiable ? kUndecided : kFailed;
}

SourceOpener OpenerOf(const fs::path& path, const ModelOptions& model) {
  if (HoldsCalls(path)) {
    RefuseModelOptions(path, model);
    return [path] { return Recording::Open(path); };
  }
  const auto plan = std::make_shared<ModelPlan>(PlanModel(OpenModel(path, model), model));
  TellAboutInputs(*plan, model);
  return [plan] { return StreamOf(*plan); };
}

void WarnOfEach(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) Warn(text);
}

}  // namespace tfreplay::cli
