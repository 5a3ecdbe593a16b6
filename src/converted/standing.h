// Decides which of a source's calls a converted model stands for. A program may run several models,
// so a disagreement alone does not tell a faulty file from another model's calls.
#pragma once

#include "converted/audition.h"

namespace tfreplay {

struct Standing {
  enum class Kind {
    kStandsFor,
    kInDoubt,  // It may stand for them, and they cannot be judged.
    kOtherModel,
  };

  Kind kind = Kind::kOtherModel;
  std::string reason;  // Unless it stands for them.
};

// One for each form. `castings` has one for each too.
std::vector<Standing> DecideStandings(const std::vector<CallForm>& forms,
                                      const std::vector<Casting>& castings, Precision precision);

}  // namespace tfreplay
