#include "explain/user_terms.h"

#include "base/text.h"
#include "calls/call_reader.h"
#include "calls/whole_calls.h"
#include "core/op_names.h"
#include "graph/source_line.h"
#include "graph/tensor_name.h"
#include "replay/judge.h"

namespace tfreplay {
namespace {

// The places of all functions, and those of the calls that are asked for.
class SourcePlaces {
 public:
  SourcePlaces(Recording& source, const std::set<CallId>& calls) {
    // The recorder may leave places out of a stretch. An earlier one with the same ops then serves.
    std::unordered_map<size_t, std::string> fullest;
    source.Rewind(TensorValues::kSkip);
    while (auto event = source.Next()) {
      auto* begin = std::get_if<CallBegin>(&*event);
      if (begin == nullptr) continue;
      Request& request = begin->request;
      if (request.kind == CallKind::kAddFunction && !request.places.empty())
        of_functions_.push_back(request.places);
      if (calls.contains(begin->id)) of_calls_[begin->id] = {request.places};
      if (request.kind != CallKind::kEagerOps) continue;
      std::string& best = fullest[std::hash<std::string>()(request.graph)];
      if (request.places.size() >= best.size()) best = request.places;
      if (calls.contains(begin->id)) of_calls_[begin->id].push_back(best);
    }
  }

  [[nodiscard]] std::string Of(CallId call, const std::string& node,
                               const std::string& function) const {
    if (!function.empty()) return SourceLineOf(node, function, of_functions_);
    return of_calls_.contains(call) ? SourceLineOf(node, "", of_calls_.at(call)) : "";
  }

 private:
  std::vector<std::string> of_functions_;
  std::map<CallId, std::vector<std::string>> of_calls_;
};

// Keras puts the nodes of a layer in a name scope, and TensorFlow adds scopes of its own.
std::string UserScopeOf(const Culprit& culprit) {
  std::vector<std::string> scopes = Split(culprit.node, '/');
  if (!scopes.empty()) scopes.pop_back();
  const bool is_gradient = std::erase_if(scopes, [](const std::string& scope) {
                             return IsOneOf(WithoutSerial(scope), {"gradients", "gradient_tape"});
                           }) > 0;
  std::erase_if(scopes, [](const std::string& scope) {
    const std::string_view stem = WithoutSerial(scope);
    return stem == "while" || stem == "cond" || stem.ends_with("_grad");
  });
  return scopes.empty() ? "" : (is_gradient ? "the gradient of " : "") + Join(scopes, "/");
}

// One step says too little, so the guess rests on the whole recorded run.
std::optional<Loss> FindLoss(Recording& source, uint64_t step) {
  ImpactWatch watch;
  CallReader reader(source, TensorValues::kSkip);
  while (const auto call = reader.Next()) {
    if (!call->end || !RunsGraph(call->begin.request.kind)) continue;
    JudgedCall judged{call->begin.id, call->begin.request.kind, call->begin.request.session,
                      call->signature};
    judged.effects = &call->effects;
    judged.updated_variables = UpdatedVariables(call->effects);
    for (size_t i = 0; const Tensor& output : call->end->response.outputs) {
      const std::string name = NameAt(call->signature->fetches, i++);
      if (output.element_count() == 1)
        watch.Note(judged, {name, output, output}, Agreement::kIdentical);
    }
    watch.NoteEnd(judged);
  }
  const std::vector<TrainingCurve> curves = watch.Result().curves;
  if (curves.empty()) return std::nullopt;
  Loss loss{curves.front().tensor, curves.front().is_named_as_loss};
  for (const TrainingCurve::Point& point : curves.front().points) {
    if (point.step == step) loss.recorded = point.recorded;
  }
  return loss;
}

}  // namespace

void AddUserTerms(Recording& source, Explanation& explanation) {
  if (explanation.step > 0) explanation.loss = FindLoss(source, explanation.step);
  if (!explanation.culprit && explanation.chances.empty()) return;
  DataOrigin* data = explanation.nan && explanation.nan->data ? &*explanation.nan->data : nullptr;
  std::set<CallId> calls = {explanation.call, data != nullptr ? data->call : CallId::kNone};
  for (const Chance& chance : explanation.chances) calls.insert(chance.call);
  const SourcePlaces places(source, calls);

  const auto complete = [&](Culprit& culprit) {
    culprit.scope = UserScopeOf(culprit);
    if (culprit.source_line.empty())
      culprit.source_line = places.Of(explanation.call, culprit.node, culprit.function);
  };
  for (Chance& chance : explanation.chances)
    chance.source_line = places.Of(chance.call, chance.node, chance.function);
  if (data != nullptr) data->source_line = places.Of(data->call, data->holder, "");
  if (explanation.culprit) complete(*explanation.culprit);
  std::ranges::for_each(explanation.culprits, complete);
}

}  // namespace tfreplay
