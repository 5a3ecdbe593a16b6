#include "replay/impact_watch.h"

#include <fmt/core.h>

#include "core/dtype.h"
#include "graph/tensor_name.h"
#include "replay/fetched_output.h"
#include "replay/judge.h"
#include "replay/score_tally.h"
#include "replay/training_curves.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

template <typename Predicate>
bool DependsOn(const Effects& effects, size_t output, const Predicate& is_wanted) {
  if (output >= effects.outputs.size()) return std::ranges::any_of(effects.influences, is_wanted);
  return std::ranges::any_of(effects.outputs[output].influences,
                             [&](int index) { return is_wanted(effects.influences[index]); });
}

// Whether the output is what the model starts from: a variable, or an element of a dataset.
bool IsModelInput(std::string_view node, const Effects& effects, size_t output) {
  if (output < effects.outputs.size() && effects.outputs[output].role != OutputRole::kValue)
    return true;
  if (node.starts_with("OptionalGetValue")) {
    return DependsOn(effects, output,
                     [](const Influence& from) { return from.op.ends_with("AsOptional"); });
  }
  const std::string_view leaf = WithoutSerial(node.substr(node.rfind('/') + 1));
  return leaf.starts_with("IteratorGetNext") || leaf == "ReadVariableOp";
}

bool AreRealFloatsAlike(const Tensor& a, const Tensor& b) {
  return IsFloating(a.dtype()) && PartsPerElement(a.dtype()) == 1 && a.dtype() == b.dtype() &&
         a.shape() == b.shape() && a.has_value() && b.has_value() && !a.bytes().empty();
}

}  // namespace

bool FetchedOutput::NameHas(std::initializer_list<std::string_view> words) const {
  const auto is_same = [](char own, char lower) {
    return (own >= 'A' && own <= 'Z' ? own - 'A' + 'a' : own) == lower;
  };
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::search(name.begin(), name.end(), word.begin(), word.end(), is_same) != name.end();
  });
}

size_t UpdatedVariables(const Effects& effects) {
  return std::ranges::count_if(effects.writes, [&](const Effects::Write& write) {
    return effects.influences[write.state].kind == Influence::Kind::kFloatVariable &&
           write.builds_on_itself();
  });
}

struct ImpactWatch::Collectors {
  ScoreTally scores;
  TrainingCurves curves;
  size_t last_updated_variables = 0;
};

ImpactWatch::ImpactWatch() : collectors_(std::make_unique<Collectors>()) {}
ImpactWatch::~ImpactWatch() = default;

void ImpactWatch::Note(const JudgedCall& call, const Compared& values, Agreement agreement) {
  if (!call.is_chosen || call.is_snapshot || call.effects == nullptr ||
      values.role != Compared::Role::kOutput || !AreRealFloatsAlike(values.expected, values.actual))
    return;
  const std::vector<std::string>& fetches = call.signature->fetches;
  const size_t index = std::ranges::find(fetches, values.name) - fetches.begin();
  const TensorName name = TensorName::Parse(values.name);
  if (index == fetches.size() || IsModelInput(name.node, *call.effects, index)) return;

  const bool is_eager = RunsEagerly(call.kind);
  const std::string_view stem = is_eager ? WithoutSerial(name.node) : name.node;
  // With `steps_per_execution`, Keras's function returns an Optional, which a later call opens.
  const bool opens_optional = is_eager && stem == "OptionalGetValue";
  const bool is_function =
      opens_optional || (is_eager && (stem.starts_with("__") || stem.ends_with("PartitionedCall")));
  const FetchedOutput output{
      .call = call.id,
      .name = values.name,
      .expected = values.expected,
      .actual = values.actual,
      .is_identical = agreement == Agreement::kIdentical,
      .family = fmt::format("{}:{}", stem, name.slot),
      .eager_op = std::string(is_eager && !is_function ? stem : ""),
      .is_from_function = is_function,
      .reads_variables =
          DependsOn(*call.effects, index, [](const Influence& from) { return from.is_variable(); }),
      .updated_variables =
          opens_optional ? collectors_->last_updated_variables : call.updated_variables};
  if (values.expected.element_count() == 1) return collectors_->curves.Add(output);
  collectors_->scores.Add(output);
}

void ImpactWatch::NoteEnd(const JudgedCall& call) {
  if (call.updated_variables == 0) return;
  collectors_->last_updated_variables = call.updated_variables;
  collectors_->curves.NoteUpdate();
}

ModelImpact ImpactWatch::Result() const {
  return {collectors_->scores.Result(), collectors_->curves.Result()};
}

}  // namespace tfreplay
