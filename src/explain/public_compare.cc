#include "base/scratch_folder.h"
#include "compare/compare_setups.h"
#include "explain/explain.h"
#include "runtime/base_setup.h"
#include "tfreplay/compare.h"

namespace tfreplay {
namespace {

SourceOpener Reopener(const Recording& source) {
  if (!source.Reopen())
    throw Error("this source cannot be read twice at once; open a file with Recording::Open");
  return [&source] { return source.Reopen(); };
}

CompareOptions OptionsFor(const SourceOpener& open, const ReplayOptions& replay,
                          const Setup& base) {
  CompareOptions options{replay, base};
  options.required_version = CompleteBase(options.base, replay.setup, RecordedVersion(*open()));
  return options;
}

}  // namespace

ReplayResult Compare(const Recording& source, const ReplayOptions& options, const Setup& base) {
  const SourceOpener open = Reopener(source);
  return CompareSetups(open, OptionsFor(open, options, base), Coupling::kLocked).replay;
}

Diagnosis Explain(const Recording& source, const ReplayOptions& options, const Setup& base) {
  const SourceOpener open = Reopener(source);
  const ScratchFolder scratch;
  Explanation found = ExplainDifference(open, {OptionsFor(open, options, base), scratch.path()});
  Diagnosis diagnosis{std::move(found.replay), std::nullopt, CauseText(found.cause),
                      found.obstacle};
  if (const auto& culprit = found.culprit)
    diagnosis.culprit = {found.call, culprit->node, culprit->op, culprit->source_line};
  return diagnosis;
}

}  // namespace tfreplay
