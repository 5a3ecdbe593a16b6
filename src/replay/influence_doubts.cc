#include "replay/influence_doubts.h"

#include <fmt/core.h>

#include "core/op_names.h"

namespace tfreplay {
namespace {

using Kind = Influence::Kind;

bool GetsDraws(const std::string& op, const Supplied& supplied) {
  if (IsOneOf(op, {"RandomShuffleQueue"})) return supplied.queues;
  const SeedAttrs seeds = IsPipelineStage(op) ? SeedAttrs::kAbsent : SeedAttrs::kZero;
  return supplied.draws && OutsideKindOf(op, seeds) != OutsideKind::kNone;
}

}  // namespace

Stream StreamOf(Kind kind, const Supplied& supplied) {
  if (kind == Kind::kIterator && supplied.values) return Stream::kIterator;
  return kind == Kind::kRandomCounter && supplied.draws ? Stream::kRandomCounter : Stream::kNone;
}

FindingId DependenceOn(FindingCode code, const Influence& influence, const std::string& what,
                       const std::string& remedy, Findings& findings) {
  return findings.Add(code,
                      fmt::format("depends on {} ({}), {}", influence.name, influence.op, what),
                      remedy, what);
}

CallPlan::Input InputForNonState(const Influence& influence, const Supplied& supplied,
                                 Findings& findings) {
  const auto doubted = [&](FindingCode code, Doubt kind, Stream stream, const std::string& what,
                           const std::string& remedy) {
    CallPlan::Input input{.stream = stream};
    input.doubts.Add(kind, DependenceOn(code, influence, what, remedy, findings));
    return input;
  };
  const Stream iterator = StreamOf(Kind::kIterator, supplied);
  const Stream stage = IsPipelineStage(influence.op) ? iterator : Stream::kNone;
  switch (influence.kind) {
    case Kind::kUnseeded:
      if (GetsDraws(influence.op, supplied)) return {};
      return doubted(FindingCode::kUnseededOp,
                     stage != Stream::kNone ? Doubt::kPipeline : Doubt::kUnrepeatable, stage,
                     "a random op with no seed",
                     supplied.draws ? "give it a seed, and record again"
                                    : "record with `tfreplay record` and without --no-seed, or set "
                                      "a seed in the program");
    case Kind::kClock:
      if (supplied.values) return {};
      return doubted(FindingCode::kClock, Doubt::kUnrepeatable, Stream::kNone,
                     "which reads the clock",
                     "record with `tfreplay record`, or feed the time instead");
    case Kind::kSloppy:
      return doubted(FindingCode::kNondeterministicOp, Doubt::kRace, stage,
                     "whose result varies from run to run",
                     "make it deterministic, as by dropping `sloppy` or `num_parallel_calls`");
    case Kind::kCores:
      if (!supplied.has_other_cores) return {};
      return doubted(FindingCode::kCoreCount, Doubt::kCores, Stream::kNone,
                     "whose order depends on the number of cores",
                     "give it a cycle_length, or replay on as many cores as were recorded");
    case Kind::kPipeline:
      if (!supplied.values) return {};
      return doubted(FindingCode::kDatasetTiming, Doubt::kPipeline, iterator,
                     "which a dataset runs at no fixed time",
                     "take the dataset's elements from an iterator, outside the function");
    case Kind::kService:
      return doubted(FindingCode::kNeedsNetwork, Doubt::kPipeline, iterator,
                     "whose elements come from the tf.data service",
                     "take the dataset's elements from an iterator, outside the function");
    case Kind::kRemoteCall:
      if (!supplied.has_other_devices) return {};
      return doubted(FindingCode::kDatasetTiming, Doubt::kPipeline, iterator,
                     "which fetches a dataset's elements from a device that is not here",
                     "take the dataset's elements from an iterator, outside the function");
    case Kind::kCompiledRandom:
      return doubted(FindingCode::kXlaRandom, Doubt::kMissing, Stream::kNone,
                     "which XLA runs with a generator of its own",
                     "use tf.random.Generator or a stateless op under jit_compile");
    case Kind::kUnordered:
      if (influence.raced == Kind::kQueue && supplied.queues) return {};
      return doubted(FindingCode::kUnorderedState, Doubt::kRace,
                     StreamOf(influence.raced, supplied),
                     "which this call both changes and reads, in no fixed order",
                     "fetch it in a call of its own, or order the two with control dependencies");
    default:
      return {};
  }
}

}  // namespace tfreplay
