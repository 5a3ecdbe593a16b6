#include <algorithm>

#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/terminal.h"
#include "report/doctor_text.h"
#include "report/json.h"

namespace tfreplay::cli {
namespace {

class DoctorCommand : public Command {
 public:
  Description Describe() override {
    return {"doctor",
            "Find TensorFlows, ONNX Runtimes and LiteRTs, and try each",
            "It searches $TFREPLAY_TF, PATH, and virtual and conda environments.\nExits 1 if no "
            "TensorFlow works, or with --runtime, if a runtime there does not.\n\nExample:\n  "
            "tfreplay doctor --tf new-env/bin/python",
            {{"--tf", "TF", &chosen_, "Try only this TensorFlow"},
             {"--runtime", "ENV|LIB", &runtimes_, "Try only the ONNX Runtime and the LiteRT there"},
             JsonFlag(&json_)}};
  }

  int Run() override {
    const bool searches = chosen_.empty() && runtimes_.empty();
    std::vector<Installation> installations =
        searches ? DiscoverInstallations() : std::vector<Installation>{};
    for (const std::string& name : chosen_) installations.push_back(FindInstallation(name));
    if (searches) CheckDefault();

    std::vector<Checkup> checkups;
    for (const Installation& installation : installations) {
      checkups.push_back(CheckInstallation(installation));
      if (!json_) Print((checkups.size() > 1 ? "\n" : "") + CheckupText(checkups.back()));
    }
    const std::vector<RuntimeCheckup> runtimes =
        CheckModelRuntimes(searches            ? UsualPlaces()
                           : runtimes_.empty() ? chosen_
                                               : runtimes_);
    if (runtimes.empty() && !runtimes_.empty())
      throw Error(Join(runtimes_, ", ") +
                  " has neither ONNX Runtime nor LiteRT; install one there (pip install "
                  "onnxruntime ai-edge-litert), or check the path");
    for (size_t shown = checkups.size(); const RuntimeCheckup& runtime : runtimes) {
      if (!json_) Print((shown++ > 0 ? "\n" : "") + CheckupText(runtime));
    }
    if (json_) Print(ToJson(checkups, runtimes));
    if (!runtimes_.empty() && !std::ranges::all_of(runtimes, [](const RuntimeCheckup& one) {
          return one.problem.empty();
        }))
      return kFailed;
    if (!runtimes_.empty() && chosen_.empty()) return kPassed;
    return std::ranges::any_of(
               checkups, [](const Checkup& checkup) { return checkup.replay_problem.empty(); })
               ? kPassed
               : kFailed;
  }

 private:
  static void CheckDefault() {
    try {
      Tell("without --tf, commands use " + FindInstallation("").name);
    } catch (const Error& error) {
      Warn(std::string("there is no default TensorFlow: ") + error.what());
    }
  }

  std::vector<std::string> chosen_;
  std::vector<std::string> runtimes_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDoctorCommand() { return std::make_unique<DoctorCommand>(); }

}  // namespace tfreplay::cli
