// Puts the causes (causes.h) into words.
#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "pairing/causes.h"

namespace tfreplay {
namespace {

std::string WeightText(const WeightChange& change) {
  switch (change.how) {
    case WeightChange::How::kOtherSeed:
      return "the initial weights differ: the initialiser has another seed for ";
    case WeightChange::How::kOtherInitialiser:
      return "the initial weights differ: other ops draw them for ";
    case WeightChange::How::kOtherValue:
      return "the weights differ: the program gives other values to ";
    default:
      return fmt::format(
          "the weights differ: these are {} in the first run, and {} in the second: ",
          OriginText(change.origins.first), OriginText(change.origins.second));
  }
}

}  // namespace

std::string_view OriginText(Origin origin) {
  return origin == Origin::kDrawn     ? "drawn at random"
         : origin == Origin::kTrained ? "trained"
                                      : "given or loaded";
}

std::string_view RoleName(Role role) {
  constexpr std::array<std::string_view, 6> kNames = {"bookkeeping", "writing",    "computation",
                                                      "inference",   "evaluation", "training"};
  return kNames.at(static_cast<size_t>(role));
}

std::vector<std::string> Describe(const Causes& causes) {
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  for (const WeightChange& change : causes.weights) {
    const std::string text = WeightText(change);
    const auto same =
        std::ranges::find_if(groups, [&](const auto& group) { return group.first == text; });
    (same != groups.end() ? *same : groups.emplace_back(text, std::vector<std::string>()))
        .second.push_back(change.variable);
  }
  std::vector<std::string> sentences;
  sentences.reserve(groups.size() + causes.inputs.size());
  for (const auto& [text, variables] : groups) sentences.push_back(text + JoinSome(variables, 3));
  std::set<std::pair<Role, InputChange::How>> told;
  for (const InputChange& change : causes.inputs) {
    const InputChange::How how = change.how;
    const Role role = change.role;
    if (!told.emplace(role, how).second) continue;
    const bool is_order = how == InputChange::How::kOtherOrder;
    const char* weights = !causes.have_same_weights.contains(role) ? ""
                          : is_order                               ? "the same weights and "
                                                                   : "the same weights, but ";
    const char* what = is_order ? "the same rows, in another order or in other batches"
                       : how == InputChange::How::kByChance
                           ? "other inputs, which are left to chance"
                           : "other inputs";
    sentences.push_back(fmt::format("{} gets {}{}, from call {} on", RoleName(role), weights, what,
                                    Number(change.difference.call)));
  }
  return sentences;
}

}  // namespace tfreplay
