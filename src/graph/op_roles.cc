#include "graph/op_roles.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <utility>

#include "core/op_names.h"
#include "core/runtime_values.h"
#include "graph/call_depth.h"
#include "graph/saved_sources.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

std::string_view TextAttr(const tf::NodeDef& node, const char* name) {
  const tf::AttrValue* value = FindAttr(node, name);
  return value != nullptr ? std::string_view(value->s()) : "";
}

bool WritesFiles(const tf::NodeDef& node) {
  return IsOneOf(node.op(),
                 {"Save", "SaveSlices", "MergeV2Checkpoints", "WriteFile", "DatasetToTFRecord",
                  "SaveDataset", "DistributedSave", "CreateSummaryFileWriter", "DumpTensor",
                  "CalibrationStatisticsSaver"}) ||
         TextAttr(node, "output_stream").starts_with("file://");
}

bool UsesResourceVariable(std::string_view op) {
  if (op == "StatefulPartitionedCall") return false;
  return op.ends_with("VariableOp") ||
         StartsWithOneOf(op, {"Resource", "Rng", "Stateful", "AssignVariable", "ReadVariable"});
}

bool MayBlock(std::string_view op) {
  return StartsWithOneOf(
      op, {"QueueEnqueue", "QueueDequeue", "QueueClose", "ReaderRead", "BarrierTakeMany",
           "BarrierClose", "Stage", "Unstage", "MapStage", "MapUnstage", "MapPeek", "OrderedMap",
           "AccumulatorTakeGradient", "ResourceAccumulatorTakeGradient",
           "SparseAccumulatorTakeGradient", "Collective", "MutexLock"});
}

// The value of the named input. Null if it is absent or computed.
const tf::AttrValue* ConstantInput(const tf::NodeDef& node, const tf::OpDef& op,
                                   std::string_view name, const NodeLookup& lookup) {
  const int from_end = PlaceFromEnd(op, name);
  const auto data_inputs = std::ranges::count_if(
      node.input(), [](const std::string& input) { return !input.starts_with('^'); });
  if (from_end == 0 || from_end > data_inputs) return nullptr;
  const std::string_view input = node.input(static_cast<int>(data_inputs - from_end));
  const tf::NodeDef* source = lookup(ProducerName(input));
  return source != nullptr && source->op() == "Const" ? FindAttr(*source, "value") : nullptr;
}

// An interleave with no cycle_length of its own takes the number of cores.
bool MayCountCores(const tf::NodeDef& node, const tf::OpDef& op, const NodeLookup& lookup) {
  if (PlaceFromEnd(op, "cycle_length") == 0) return false;
  const tf::AttrValue* length = ConstantInput(node, op, "cycle_length", lookup);
  return length == nullptr || length->tensor().int64_val().empty() ||
         length->tensor().int64_val(0) <= 0;
}

// Whether the named input is a constant zero, or false. Nothing if it is absent or computed.
std::optional<bool> InputIsZero(const tf::NodeDef& node, const tf::OpDef& op, std::string_view name,
                                const NodeLookup& lookup) {
  const tf::AttrValue* value = ConstantInput(node, op, name, lookup);
  if (value == nullptr) return std::nullopt;
  const auto all_zero = [](const auto& values) {
    return std::ranges::all_of(values, [](auto one) { return one == 0; });
  };
  return all_zero(value->tensor().int64_val()) && all_zero(value->tensor().bool_val()) &&
         all_zero(value->tensor().tensor_content());
}

bool IsSloppy(const tf::NodeDef& node, const tf::OpDef& op, const NodeLookup& lookup) {
  // These ops return entries in hash order, number things in the order of arrival, or shuffle with
  // no seed.
  if (IsOneOf(node.op(), {"LookupTableExport", "AddSparseToTensorsMap", "AddManySparseToTensorsMap",
                          "TakeManySparseFromTensorsMap", "SdcaOptimizer", "RecordInput"}))
    return true;
  const tf::AttrValue* sloppy = FindAttr(node, "sloppy");
  const tf::AttrValue* deterministic = FindAttr(node, "deterministic");
  const tf::AttrValue* initialised = FindAttr(node, "init");
  // tf.data.Options start with `deterministic`, if that is set.
  const tf::AttrValue* options = FindAttr(node, "serialized_options");
  if (options != nullptr && options->s().starts_with(std::string_view("\x08\x00", 2))) return true;
  return (sloppy != nullptr && sloppy->b()) ||
         (deterministic != nullptr && deterministic->s() == "false") ||
         !InputIsZero(node, op, "sloppy", lookup).value_or(true) ||
         (node.op() == "Empty" && (initialised == nullptr || !initialised->b()));
}

bool RunsFunctionInParallel(std::string_view op) {
  return op.find("Dataset") != std::string_view::npos &&
         (op.find("Parallel") != std::string_view::npos ||
          op.find("MapAndBatch") != std::string_view::npos);
}

enum class Seeding { kNotRandom, kSeeded, kUnseeded };

// TensorFlow draws a seed of its own when both of an op's seeds are zero.
Seeding SeedingOf(const tf::NodeDef& node, const tf::OpDef& op, const NodeLookup& lookup) {
  if (IsOneOf(node.op(), {"NonDeterministicInts", "NegTrain"})) return Seeding::kUnseeded;
  if (FindAttrDef(op, "seed2") != nullptr) {
    return HasSeed(node) ? Seeding::kSeeded : Seeding::kUnseeded;
  }
  const bool both_zero = InputIsZero(node, op, "seed", lookup).value_or(false) &&
                         InputIsZero(node, op, "seed2", lookup).value_or(false);
  return both_zero ? Seeding::kUnseeded : Seeding::kNotRandom;
}

bool HasHandle(const std::vector<Port>& ports) {
  return std::ranges::any_of(ports, &Port::is_handle);
}

// For an op that takes a resource, and is not known only to read it. One with outputs is taken to
// look something up, and those outputs are checked. Loading a resource computes nothing.
bool UpdatesHiddenState(const tf::OpDef& op) {
  const std::string& name = op.name();
  if (op.output_arg_size() > 0) return name == "BoostedTreesCenterBias";
  const auto is_mentioned = [&](std::string_view word) {
    return name.find(word) != std::string::npos;
  };
  const OpNames loads_or_ends = {"Create",  "Init",    "Load",   "Import", "Deserialize",
                                 "Restore", "Destroy", "Delete", "Close"};
  return std::ranges::none_of(loads_or_ends, is_mentioned) && !name.ends_with("VariableOp") &&
         !name.ends_with("SummaryWriter") && OutsideKindOf(name) == OutsideKind::kNone &&
         !DrivesPipeline(name) &&
         !StartsWithOneOf(name, {"ResourceApply", "ResourceSparseApply", "ResourceScatter",
                                 "ResourceStridedSlice", "LookupTable", "Rng", "Sdca"});
}

}  // namespace

int PlaceFromEnd(const tf::OpDef& op, std::string_view input) {
  const auto& all = op.input_arg();
  return static_cast<int>(all.end() - std::ranges::find(all, input, &tf::OpDef::ArgDef::name));
}

bool HasSeed(const tf::NodeDef& node) {
  return std::ranges::any_of(std::array{"seed", "seed2"}, [&](const char* name) {
    const tf::AttrValue* value = FindAttr(node, name);
    return value != nullptr && value->i() != 0;
  });
}

// A dataset's graph and its options are no results either: each version serialises its own fields.
bool YieldsHandleText(std::string_view op) {
  return IsOneOf(op, {"IteratorToStringHandle", "MultiDeviceIteratorToStringHandle",
                      "GetSessionHandle", "DatasetToGraph", "IteratorGetModelProto", "GetOptions"});
}

void Roles::Include(const Roles& other) {
  for (auto node : {&Roles::unseeded, &Roles::clock, &Roles::sloppy, &Roles::counts_cores,
                    &Roles::pipeline, &Roles::random, &Roles::compiled_random, &Roles::python,
                    &Roles::variable_use, &Roles::fixed_table, &Roles::network, &Roles::collective,
                    &Roles::untapped_collective, &Roles::service, &Roles::remote_call}) {
    if (this->*node == nullptr) this->*node = other.*node;
  }
  for (auto flag : {&Roles::takes_values, &Roles::builds_pipeline, &Roles::counts_random,
                    &Roles::changes_handles, &Roles::makes_state, &Roles::reads_files,
                    &Roles::streams_files, &Roles::writes_files, &Roles::may_block,
                    &Roles::updates_hidden_state, &Roles::saves_argument, &Roles::assigns}) {
    this->*flag = this->*flag || other.*flag;
  }
  saved.Include(other.saved);
  arithmetic.Include(other.arithmetic);
}

void Roles::Compile() {
  compiled_random = random;
  if (collective != nullptr) untapped_collective = collective;
}

const tf::OpDef* RoleFinder::DefinitionOf(const tf::NodeDef& node) const {
  return FindDefinition(graph_, ops_, node);
}

Roles RoleFinder::Of(const tf::NodeDef& node) {
  return Of(
      node, [&](std::string_view name) { return graph_.FindNode(name); }, 0);
}

Roles RoleFinder::Of(const tf::NodeDef& node, const NodeLookup& lookup, int depth) {
  const std::string& op = node.op();
  Roles roles{.clock = op == "Timestamp" ? &node : nullptr,
              .python = OutsideKindOf(op) == OutsideKind::kPython ? &node : nullptr,
              .variable_use = UsesResourceVariable(op) ? &node : nullptr,
              .fixed_table = MakesFixedTable(op) ? &node : nullptr,
              .network = NeedsNetwork(op) ? &node : nullptr,
              .collective = IsCollective(op) ? &node : nullptr,
              .untapped_collective = op == "CollectiveInitializeCommunicator" ? &node : nullptr,
              .service = ReadsDataService(op) ? &node : nullptr,
              .remote_call = op == "RemoteCall" ? &node : nullptr,
              .arithmetic = ArithmeticOf(node),
              .takes_values = OutsideKindOf(op) != OutsideKind::kNone ||
                              FindAttr(node, kInvocationMark) != nullptr,
              .builds_pipeline = IsPipelineStage(op) || op == "MakeIterator",
              .assigns = ReplacesValue(op),
              .reads_files = ReadsFiles(op) || !TextAttr(node, "vocab_file").empty(),
              .streams_files = StreamsFiles(op),
              .writes_files = WritesFiles(node),
              .may_block = MayBlock(op)};
  const auto callees = Callees(graph_, node);
  const tf::OpDef* definition = DefinitionOf(node);
  if (definition != nullptr) {
    const Seeding seeding = SeedingOf(node, *definition, lookup);
    if (seeding == Seeding::kUnseeded) roles.unseeded = &node;
    roles.counts_random = seeding == Seeding::kSeeded;
    if (seeding != Seeding::kNotRandom) {
      roles.random = &node;
      roles.takes_values = true;
    }
    if (IsSloppy(node, *definition, lookup)) roles.sloppy = &node;
    if (IsPipelineStage(op) && MayCountCores(node, *definition, lookup)) roles.counts_cores = &node;
    const bool takes_handle = HasHandle(InputPorts(node, *definition));
    roles.changes_handles = takes_handle && callees.empty() && !OnlyForwards(op) && !OnlyReads(op);
    roles.updates_hidden_state = roles.changes_handles && UpdatesHiddenState(*definition);
    roles.makes_state =
        !takes_handle && definition->is_stateful() && HasHandle(OutputPorts(node, *definition));
  }
  Roles called;
  for (const tf::FunctionDef* callee : callees) called.Include(OfFunction(*callee, depth + 1));
  if (MustCompile(node.attr())) called.Compile();
  if (IsPipelineStage(op)) {
    for (const tf::NodeDef* culprit :
         {called.variable_use, called.clock, called.unseeded, called.python}) {
      if (culprit != nullptr) roles.pipeline = culprit;
    }
  }
  roles.Include(called);
  if (definition != nullptr && (WritesCheckpoint(op) || called.saves_argument)) {
    const SavedSources sources = FindSavedSources(node, *definition, lookup);
    roles.saved.Include(sources.tensors);
    roles.saves_argument = sources.has_argument;
  }
  // The function's invocations race for the next random number, or for a variable.
  if (RunsFunctionInParallel(op) && (called.random != nullptr || called.changes_handles))
    roles.sloppy = &node;
  return roles;
}

const Roles& RoleFinder::OfFunction(const tf::FunctionDef& function, int depth) {
  // The entry is made first, so that a recursive function finds itself and stops.
  auto [entry, is_new] = functions_.try_emplace(&function);
  Roles& roles = entry->second;
  if (!is_new) {
    has_recursed_ |= open_.contains(&function);
    return roles;
  }
  CheckDepthOfCalls(depth);
  open_.insert(&function);

  std::unordered_map<std::string_view, const tf::NodeDef*> nodes;
  for (const tf::NodeDef& node : function.node_def()) nodes[node.name()] = &node;
  const NodeLookup lookup = [&](std::string_view name) { return nodes[name]; };
  std::set<const tf::NodeDef*> savers, writers;
  for (const tf::NodeDef& node : function.node_def()) {
    const Roles own = Of(node, lookup, depth);
    if (own.saved.any) savers.insert(&node);
    if (own.changes_handles && own.variable_use != nullptr) writers.insert(&node);
    roles.Include(own);
  }
  roles.saved.all_are_unseen |= WritesAfterSaving(savers, writers, lookup);
  if (MustCompile(function.attr())) roles.Compile();
  open_.erase(&function);
  // An inner function of a cycle has seen only a part of its caller. The outermost has seen all.
  if (has_recursed_ && !open_.empty()) provisional_.push_back(&function);
  if (open_.empty()) {
    for (const tf::FunctionDef* inner : std::exchange(provisional_, {})) functions_.erase(inner);
    has_recursed_ = false;
  }
  return roles;
}

void RoleFinder::Forget() {
  functions_.clear();
  open_.clear();
  provisional_.clear();
  written_arguments_.clear();
}

}  // namespace tfreplay
