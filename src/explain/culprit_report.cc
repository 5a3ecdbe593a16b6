#include "explain/culprit_report.h"

#include "explain/culprit.h"
#include "explain/neighbourhood.h"
#include "graph/float64_rules.h"
#include "graph/new_nodes.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

std::optional<Both<double>> Float64Errors(const Both<Outcome>& alone, Fragment fragment,
                                          Laboratory& laboratory, const CompareOptions& options) {
  const DType dtype = ResultOf(alone.base).dtype();
  if (Widened(dtype) == dtype) return std::nullopt;
  // A result of the graph's own type would be rounded on its way back.
  std::string& fetch = fragment.run.fetch_names.front();
  fetch = AddNode(fragment.graph, "tfreplay_unrounded", "Cast",
                  {{"SrcT", dtype}, {"DstT", Widened(dtype)}}, {fetch})
              .name() +
          ":0";
  options.progress("running it in float64");
  Setup plain = options.replay.setup;
  plain.settings["precision"] = "float64";
  plain.settings["grappler"] = "off";
  // Turning XLA off changes the environment, and so costs another load of TensorFlow. oneDNN
  // needs no switch, as it has no float64 kernels.
  Settings::Values in_effect = Settings::Describe(laboratory.config(), laboratory.environment());
  in_effect.insert(plain.settings.begin(), plain.settings.end());
  if (in_effect.contains("xla") || in_effect.contains("env.TF_XLA_FLAGS"))
    plain.settings["xla"] = "off";
  const Outcome wide = laboratory.RunOn(plain, {&fragment, 1}, "float64").front();
  const Tensor reference = ResultOf(wide);
  if (!reference.has_value() || !wide.float64.narrow_ops.empty()) return std::nullopt;
  const auto error = [&](const Outcome& outcome) {
    return DistanceBetween(Cast(ResultOf(outcome), reference.dtype()), reference).absolute;
  };
  return Both<double>{error(alone.own), error(alone.base)};
}

}  // namespace

Culprit DescribeDifferenceAt(const Location& location, CallId call, Evidence& evidence,
                             Laboratory& laboratory, const CompareOptions& options) {
  const Region& region = location.culprit.region;
  Culprit culprit = DescribeCulprit(evidence, location.found, region);
  culprit.is_confirmed = location.is_confirmed;
  culprit.is_compiled = evidence.compiles_fragments();
  if (location.amplifier) culprit.amplifier = NameStep(evidence, *location.amplifier);
  // Inside XLA, no tap has seen the neighbours differ.
  if (options.replay.wants_charts && !culprit.is_compiled)
    culprit.neighbourhood = NeighbourhoodOf(evidence, region.result, options.replay, false);

  const auto& alone = location.culprit.alone;
  Both<Tensor> values{evidence.ValueOf(region.result, Side::kOwn),
                      evidence.ValueOf(region.result, Side::kBase)};
  if (alone && (culprit.is_compiled || region.result != location.found.result ||
                !values.own.has_value() || !values.base.has_value()))
    values = {ResultOf(alone->own), ResultOf(alone->base)};
  if (!values.own.has_value() || !values.base.has_value()) {
    const auto ending = [&](Side side) { return evidence.runs(side).log().outcome.Ending(); };
    culprit.endings = alone && culprit.is_compiled
                          ? Both<std::string>{alone->own.Ending(), alone->base.Ending()}
                          : Both<std::string>{ending(Side::kOwn), ending(Side::kBase)};
    return culprit;
  }
  culprit.difference =
      AssessInner(values, options.replay)
          .Describe(call, region.result.slot < 0 ? "variable" : "output",
                    options.replay.wants_charts ? Assessment::Map::kDraw : Assessment::Map::kOmit);
  if (alone && !culprit.is_random())
    culprit.float64_error =
        Float64Errors(*alone, BuildPlainFragment(evidence, region), laboratory, options);
  return culprit;
}

std::vector<NamedOp> OpsIn(const Region& region, Evidence& evidence) {
  std::vector<NamedOp> ops;
  for (const int step : WorkingSteps(region, evidence.flow()))
    ops.push_back(NameStep(evidence, {step}));
  return ops;
}

bool AddCulprit(Culprit culprit, std::vector<Culprit>& culprits) {
  size_t groups = 0;
  std::optional<size_t> group;
  for (Culprit& other : culprits) {
    if (other.node == culprit.node && other.function == culprit.function) {
      other.recurs = true;
      return false;
    }
    groups = std::max(groups, other.group + 1);
    if (other.op == culprit.op && other.kernels.own == culprit.kernels.own &&
        other.kernels.base == culprit.kernels.base)
      group = other.group;
  }
  culprit.group = group.value_or(groups);
  culprits.push_back(std::move(culprit));
  return true;
}

}  // namespace tfreplay
