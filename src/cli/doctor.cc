#include <algorithm>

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
            "Find TensorFlows, and try replaying and recording on each",
            "It searches $TFREPLAY_TF, PATH, and virtual and conda environments.\nExits 1 if none "
            "of them works.\n\nExample:\n  tfreplay doctor --tf new-env/bin/python",
            {{"--tf", "TF", &chosen_, "Try only this TensorFlow"}, JsonFlag(&json_)}};
  }

  int Run() override {
    std::vector<Installation> installations =
        chosen_.empty() ? DiscoverInstallations() : std::vector<Installation>{};
    for (const std::string& name : chosen_) installations.push_back(FindInstallation(name));
    if (chosen_.empty()) CheckDefault();

    std::vector<Checkup> checkups;
    for (const Installation& installation : installations) {
      checkups.push_back(CheckInstallation(installation));
      if (!json_) Print((checkups.size() > 1 ? "\n" : "") + CheckupText(checkups.back()));
    }
    if (json_) Print(ToJson(checkups));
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
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDoctorCommand() { return std::make_unique<DoctorCommand>(); }

}  // namespace tfreplay::cli
