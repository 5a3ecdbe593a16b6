#include "converted/audition.h"

#include <fmt/core.h>

#include "base/text.h"

namespace tfreplay {
namespace {

template <typename Items, typename Describe>
std::string ListText(const Items& items, const Describe& describe) {
  constexpr size_t kMostShown = 6;
  std::vector<std::string> texts;
  std::ranges::transform(items, std::back_inserter(texts), describe);
  return JoinSome(texts, kMostShown);
}

}  // namespace

Audition::Audition(const CallForm& form, const Linker& linker, const ModelGraph& graph)
    : form_(form), graph_(graph), named_outputs_(linker.NamedOutputs(form)) {
  for (Links& inputs : linker.InputChoices(form)) {
    for (size_t i = 0; i < inputs.size() && !choices_.empty(); ++i) {
      if (inputs[i].ours != choices_.front().inputs[i].ours) open_inputs_.insert(i);
    }
    choices_.push_back({std::move(inputs)});
  }
  first_choices_ = choices_.size();
}

std::vector<CallId> Audition::CallsToTry(bool has_rivals) const {
  constexpr size_t kUsualCalls = 8;
  const bool is_plain = !has_rivals && choices_.size() == 1 && form_.input_types.size() == 1 &&
                        form_.outputs.size() == 1 && graph_.outputs.size() == 1;
  // Where shapes vary, the model may take only some of them.
  const size_t wanted = is_plain ? 2 : std::max(kUsualCalls, form_.input_types.size());
  const size_t count = choices_.empty() ? 0 : std::min(wanted, form_.calls.size());
  std::vector<CallId> calls(count);
  for (size_t i = 0; i < count; ++i) calls[i] = form_.calls[i * form_.calls.size() / count];
  return calls;
}

Audition::Errors Audition::ErrorsOf(const ModelCall& call, const Links& inputs,
                                    const Prediction& prediction) const {
  const bool is_all_channels_first = std::ranges::any_of(inputs, &Link::is_channels_first);
  Errors errors;
  for (size_t ours = 0; ours < form_.outputs.size(); ++ours) {
    const Tensor expected = call.ResultAt(form_.outputs[ours]);
    for (size_t theirs = 0; theirs < prediction.outputs.size(); ++theirs) {
      const Tensor& output = prediction.outputs[theirs];
      for (const bool is_first : {false, true}) {
        // A square output that agrees only when it is transposed is more likely wrong.
        const bool is_unlikely =
            is_first && !is_all_channels_first && output.shape() == expected.shape();
        errors[{ours, theirs, is_first}] =
            is_unlikely || expected.element_count() != output.element_count()
                ? INFINITY
                : RelativeError(expected, InTensorFlowsTerms(
                                              output, {.is_channels_first = is_first}, expected));
      }
    }
  }
  return errors;
}

void Audition::Try(const ModelCall& call, Predictor& predictor) {
  for (Choice& choice : choices_) {
    try {
      const Prediction prediction =
          predictor.Predict(FeedingOf(graph_, choice.inputs, call.inputs));
      if (prediction.status.ok()) {
        choice.errors.push_back(ErrorsOf(call, choice.inputs, prediction));
        choice.obstacle =
            fmt::format("it gives {}, and the file {}", ListText(call.response.outputs, TypeText),
                        ListText(prediction.outputs, TypeText));
      }
      choice.has_failed |= !prediction.status.ok();
    } catch (const Error& error) {
      if (choice.errors.empty()) choice.obstacle = error.what();
    }
  }
  // A choice that is far behind need not be tried again.
  constexpr double kFarBehind = 100, kSmallError = 1e-3;
  double least = INFINITY;
  for (const Choice& choice : choices_) least = std::min(least, MeanError(choice));
  std::erase_if(choices_, [&](const Choice& choice) {
    return MeanError(choice) > kFarBehind * std::max(least, kSmallError / kFarBehind);
  });
}

Links Audition::OutputsFor(const Choice& choice) const {
  std::vector<std::pair<double, Link>> ranked;
  for (const auto& entry : choice.errors.empty() ? Errors() : choice.errors.front()) {
    double sum = 0;
    bool has_fitted = false;
    for (const Errors& errors : choice.errors) {
      sum += std::min(errors.at(entry.first), kGrossError);
      has_fitted |= std::isfinite(errors.at(entry.first));
    }
    const auto& [ours, theirs, is_first] = entry.first;
    if (has_fitted) ranked.emplace_back(sum, Link{ours, theirs, LinkBasis::kShape, is_first});
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, Link>::first);
  Links links = named_outputs_;
  for (Link& link : links) {
    const auto best = std::ranges::find_if(ranked, [&](const auto& one) {
      return one.second.ours == link.ours && one.second.theirs == link.theirs;
    });
    link.is_channels_first = best != ranked.end() && best->second.is_channels_first;
  }
  const auto shares_port = [](const Link& a, const Link& b) {
    return a.ours == b.ours || a.theirs == b.theirs;
  };
  const auto drop_taken = [&] {
    std::erase_if(ranked, [&](const auto& one) {
      return std::ranges::any_of(links,
                                 [&](const Link& link) { return shares_port(link, one.second); });
    });
  };
  drop_taken();
  const auto open = ranked;
  for (; !ranked.empty(); drop_taken()) {
    Link& link = links.emplace_back(ranked.front().second);
    if (std::ranges::any_of(open, [&](const auto& one) {
          return (one.second.ours == link.ours) != (one.second.theirs == link.theirs);
        }))
      link.basis = LinkBasis::kValue;
  }
  if (links.empty() && form_.outputs.size() == 1 && graph_.outputs.size() == 1)
    links.emplace_back();
  return links;
}

double Audition::MeanError(const Choice& choice) const {
  double sum = 0;
  const Links outputs = OutputsFor(choice);
  if (choice.errors.empty() || outputs.empty()) return INFINITY;
  for (const Errors& errors : choice.errors) {
    for (const Link& link : outputs)
      sum += std::min(errors.at({link.ours, link.theirs, link.is_channels_first}), 2 * kGrossError);
  }
  return sum / static_cast<double>(choice.errors.size() * outputs.size());
}

Casting Audition::Result() const {
  if (choices_.empty()) {
    return {.obstacle = fmt::format(
                "it takes {}, and the file {}", ListText(form_.input_types.front(), TypeText),
                ListText(graph_.inputs,
                         [&](const ModelPort& port) { return PortText(graph_, port); }))};
  }
  const Choice& best =
      *std::ranges::min_element(choices_, {}, [&](const Choice& one) { return MeanError(one); });
  Casting casting{
      best.inputs,  OutputsFor(best), true, INFINITY, best.has_failed && best.errors.empty(),
      best.obstacle};
  // Nothing shows which belong together, but `explain` needs outputs to walk back from.
  for (size_t i = 0;
       casting.has_failed && i < std::min(form_.outputs.size(), graph_.outputs.size()); ++i) {
    if (std::ranges::none_of(casting.outputs,
                             [&](const Link& link) { return link.ours == i || link.theirs == i; }))
      casting.outputs.push_back({i, i});
  }
  for (const size_t input : open_inputs_) casting.inputs[input].basis = LinkBasis::kValue;
  constexpr double kAlike = 2, kRounding = 1e-6;
  casting.takes_any_order =
      choices_.size() == first_choices_ && std::ranges::all_of(choices_, [&](const Choice& one) {
        return MeanError(one) <= kAlike * MeanError(best) + kRounding;
      });
  for (const Errors& errors : casting.outputs.empty() ? std::vector<Errors>() : best.errors) {
    double worst = 0;
    for (const Link& link : casting.outputs)
      worst = std::max(worst, errors.at({link.ours, link.theirs, link.is_channels_first}));
    casting.error = std::min(casting.error, worst);
  }
  return casting;
}

}  // namespace tfreplay
