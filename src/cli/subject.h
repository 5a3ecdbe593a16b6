// Opens a source for the commands that run it, and tells the user which of a model's inputs are
// made up.
#pragma once

#include <memory>
#include "cli/reporter.h"
#include "measure/subject.h"

namespace tfreplay::cli {

// Opens a recording, a stock log or a model, and says which of a model's inputs are made up.
std::unique_ptr<Subject> OpenSubject(const fs::path& path, const ModelOptions& model,
                                     const ReplayOptions& options);

// Throws Error for an unreadable source. It tells once about the inputs that it makes up.
SourceOpener OpenerOf(const fs::path& path, const ModelOptions& model);

// Completes the options that the flags gave. It decides which of the tolerances' names are
// patterns, and adds the rules of the tfreplay.toml beside the source, which `reporter` will show.
void FitToSource(const fs::path& path, const ModelOptions& model, Reporter& reporter,
                 ReplayOptions& options);

// Says which inputs are made up, and what else is odd about them.
void TellAboutInputs(const ModelPlan& plan, const ModelOptions& model);

}  // namespace tfreplay::cli
