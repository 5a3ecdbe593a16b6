#include "pairing/outline.h"

#include "core/dtype.h"
#include "core/op_names.h"
#include "pairing/alignment.h"
#include "pairing/call_inputs.h"
#include "pairing/op_classes.h"
#include "proto/graph.pb.h"
#include "replay/invocation_calls.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

// Whether the value is unlike any that comes from elsewhere, as zeros and an accuracy of 1 are not.
bool IsTellingValue(const Tensor& tensor) {
  if (!tensor.has_value() || IsHandle(tensor.dtype())) return false;
  const auto zeros = static_cast<size_t>(std::ranges::count(tensor.bytes(), '\0'));
  if (tensor.element_count() > 2) return zeros < tensor.bytes().size();
  return IsFloating(tensor.dtype()) && 2 * zeros < tensor.bytes().size();
}

bool IsOpenedOptional(const CallReader::Call& call) {
  return call.op && call.op->op() == "OptionalGetValue";
}

// A loop that takes batches until OutOfRange has done its work by then.
bool OnlyEndsEpoch(const CallReader::Call& call, const std::vector<OutsideValue>& taken) {
  return call.end && call.end->response.status.code == Code::kOutOfRange &&
         std::ranges::all_of(taken,
                             [](const OutsideValue& value) { return value.outputs.empty(); });
}

class Outliner {
 public:
  explicit Outliner(Recording& source)
      : reader_(source, TensorValues::kRead, [this](const Event& event) { NoteOther(event); }) {}

  Outline Make() {
    while (const auto call = reader_.Next()) {
      if (RunsGraph(call->begin.request.kind)) Add(*call);
    }
    outline_.ops = reader_.ops();
    return std::move(outline_);
  }

 private:
  using Call = CallReader::Call;

  void NoteOther(const Event& event) {
    inputs_.Note(event);
    if (const auto* process = std::get_if<ProcessBegin>(&event);
        process != nullptr && outline_.process.process == ProcessId::kNone)
      outline_.process = *process;
    if (const auto* package = std::get_if<PackageLoaded>(&event))
      outline_.packages[package->name] = package->version;
    if (const auto* end = std::get_if<ProgramEnd>(&event)) outline_.end = *end;
    if (const auto* snapshot = std::get_if<Snapshot>(&event);
        snapshot != nullptr && !snapshot->raced)
      NoteSnapshot(*snapshot);
    if (const auto* invocation = std::get_if<DatasetInvocation>(&event))
      NoteInvocation(*invocation);
    if (const auto* file = std::get_if<FileSeen>(&event); file != nullptr && file->written_by_calls)
      own_files_.insert(file->id);
    if (const auto* content = std::get_if<FileContent>(&event);
        content != nullptr && !own_files_.contains(content->file))
      outline_.dataset_sources.insert(std::hash<std::string_view>()(content->bytes.view));
  }

  void NoteSnapshot(const Snapshot& snapshot) {
    for (const Snapshot::Entry& entry : snapshot.entries) {
      const auto found = outline_.variables_by_handle.find({snapshot.session, entry.handle});
      if (found != outline_.variables_by_handle.end() && entry.values.size() == 1)
        outline_.variables[found->second].held->value = HashOfElements(entry.values.front());
    }
  }

  void NoteInvocation(const DatasetInvocation& invocation) {
    if (!functions_.emplace(invocation.process, invocation.function).second) return;
    const auto graph = GraphToInvoke(invocation, Invoker::kPlainCall);
    const auto run = RunToInvoke(invocation);
    tf::GraphDef parsed;
    if (!graph || !run || !parsed.ParseFromString(*graph)) return;
    ForEachNode(parsed, [&](const tf::NodeDef& node) {
      outline_.datasets_draw |= DrawsNumbers(node.op());
      outline_.datasets_run_python |= OutsideKindOf(node.op()) == OutsideKind::kPython;
    });
    outline_.dataset_functions.push_back(
        {DatasetFunctionLabel(invocation.name),
         *graph,
         {run->request.feed_names, run->request.fetch_names, run->request.targets}});
  }

  size_t VariableNamed(const Call& call, const std::string& state) {
    const auto [entry, is_new] =
        numbers_.try_emplace({call.begin.request.session, state}, outline_.variables.size());
    if (is_new) outline_.variables.push_back({state, state, call.begin.request.session});
    return entry->second;
  }

  void Describe(const Call& call, const std::string& state, const std::string& label,
                const tf::NodeDef& maker) {
    OutlinedVariable& variable = outline_.variables[VariableNamed(call, state)];
    if (!label.empty()) variable.label = label;
    variable.is_float = IsFloating(DTypeOfVariable(maker));
    if (const tf::AttrValue* shape = FindAttr(maker, "shape"))
      variable.shape = ShapeOf(shape->shape()).value_or(Shape{-1});
  }

  void NoteNewVariables(const Call& call) {
    const Request& request = call.begin.request;
    if (const Influence* made = call.op && call.op->op() == "VarHandleOp"
                                    ? call.session->model.StateOf(request.first_output)
                                    : nullptr) {
      // A name may be used again, once its variable is gone.
      numbers_.erase({request.session, made->name});
      Describe(call, made->name, made->label, *call.op);
      outline_.variables_by_handle[{request.session, request.first_output}] =
          VariableNamed(call, made->name);
    }
    const auto& nodes = call.session->model.graph().nodes();
    for (size_t& seen = seen_nodes_[request.session]; seen < nodes.size(); ++seen) {
      if (DTypeOfVariable(*nodes[seen]) != DType::kInvalid)
        Describe(call, SharedName(*nodes[seen]), nodes[seen]->name(), *nodes[seen]);
    }
  }

  void NoteDataset(const Call& call, const std::vector<Origin>& origins) {
    const std::string& op = call.op->op();
    outline_.datasets_draw |=
        OutsideKindOf(op) == OutsideKind::kDraws || op == "SamplingDataset" || DrawsNumbers(op);
    if (!IsOneOf(op, {"TensorDataset", "TensorSliceDataset"})) return;
    for (size_t i = 0; const Tensor& feed : call.begin.request.feeds) {
      const bool is_given = origins[i++] < Origin::kDrawn;
      outline_.datasets_draw |= !is_given;
      if (is_given && feed.has_value() && feed.element_count() > 1)
        outline_.dataset_sources.insert(HashInAnyOrder(RowHashes({feed})));
    }
  }

  std::shared_ptr<const CallFlow> FlowOf(const Call& call, const FlowSources& sources) {
    if (call.stretch) return std::make_shared<CallFlow>(FollowCall(call, reader_.ops(), sources));
    // One op's signature does not name its types, so its graph counts too.
    size_t key = std::hash<std::string>()(call.begin.request.graph);
    for (const Origin origin : sources.feeds) key = MixHashes(key, static_cast<size_t>(origin));
    for (const Influence& influence : call.effects.influences) {
      if (!influence.is_variable()) continue;
      const size_t number = VariableNamed(call, influence.name);
      const OutlinedVariable& variable = outline_.variables[number];
      key = MixHashes(key, number * 32 + static_cast<size_t>(variable.held->origin) * 8 +
                               (variable.is_unshown_sum ? 4 : 0) + (variable.is_weight ? 2 : 0) +
                               (variable.is_state ? 1 : 0));
    }
    if (call.op && !call.maker.is_function)
      return std::make_shared<CallFlow>(FollowCall(call, reader_.ops(), sources));
    auto& flow = flows_[{call.begin.request.session, call.signature, key}];
    if (!flow) flow = std::make_shared<CallFlow>(FollowCall(call, reader_.ops(), sources));
    return flow;
  }

  // Steps of training share their list, so a long run's outline stays small.
  std::shared_ptr<const Weights> WeightsOf(const Call& call, const CallFlow& flow) {
    auto weights = std::make_shared<Weights>();
    for (const CallFlow::Use& use : flow.uses) {
      if (flow.role < Role::kCompute || !use.is_computed_with || use.is_state) continue;
      const size_t number = VariableNamed(call, use.variable);
      weights->push_back({number,
                          use.assigned_before ? std::make_shared<Held>(*use.assigned_before)
                                              : outline_.variables[number].held,
                          use.assigned_before.has_value()});
    }
    std::ranges::sort(*weights, {}, &Weight::variable);
    std::shared_ptr<const Weights>& latest = latest_weights_[flow.role];
    const auto is_same = [&](const Weight& a, const Weight& b) {
      const bool are_trained = flow.role == Role::kTraining && a.held->origin == Origin::kTrained &&
                               b.held->origin == Origin::kTrained;
      return a.variable == b.variable && a.is_assigned_inside == b.is_assigned_inside &&
             (a.held == b.held || are_trained);
    };
    if (!latest || !std::ranges::equal(*latest, *weights, is_same)) latest = std::move(weights);
    return latest;
  }

  void NoteEffects(const Call& call, const CallFlow& flow, Origin least) {
    for (const CallFlow::Use& use : flow.uses) {
      OutlinedVariable& variable = outline_.variables[VariableNamed(call, use.variable)];
      variable.is_weight |= use.is_weight;
      variable.is_state = use.is_state;
      if (use.after) variable.held = std::make_shared<Held>(*use.after);
      if (variable.is_average(use)) continue;
      variable.is_sum |=
          use.is_plain_sum() || (use.is_state && use.holds_data() && flow.role != Role::kTraining);
      if (use.holds_data()) variable.is_unshown_sum = use.is_unshown_sum();
    }
    for (size_t i = 0; const Tensor& output : call.end->response.outputs) {
      const Origin origin =
          std::max(least, i < flow.output_origins.size() ? flow.output_origins[i] : least);
      ++i;
      if (origin != Origin::kGiven && IsTellingValue(output))
        origins_[HashOfElements(output)] = origin;
    }
  }

  // Returns the origin of what the Optional holds.
  Origin NoteOpening(const Call& call) {
    const auto maker =
        optionals_.extract({call.begin.request.session, call.begin.request.FeedHandle(0)});
    if (!maker) return Origin::kPipeline;
    maker.mapped()->opened_by = call.begin.id;
    maker.mapped()->opened = call.end->response.outputs;
    return Origin::kTrained;
  }

  // Makes a stretch that only reads metrics a part of the one before, if that has updated one.
  bool OpensLatestStretch(const Call& call, const CallFlow& flow) {
    if (!call.stretch || call.failed() || flow.role != Role::kCompute || !flow.data_feeds.empty() ||
        flow.uses.empty() || latest_computing_ == nullptr)
      return false;
    Sketch& latest = *latest_computing_;
    if (!latest.is_stretch || latest.opened_by != CallId::kNone ||
        std::ranges::none_of(latest.flow->uses, &CallFlow::Use::is_unshown_sum))
      return false;
    auto both = std::make_shared<CallFlow>(*latest.flow);
    for (const int result : flow.results)
      both->results.push_back(static_cast<int>(both->output_origins.size()) + result);
    latest.flow = std::move(both);
    latest.opened_by = call.begin.id;
    latest.opened = call.end->response.outputs;
    return true;
  }

  void Add(const Call& call) {
    const Request& request = call.begin.request;
    Sketch& sketch = outline_.calls.emplace_back(Sketch{.id = call.begin.id,
                                                        .flow = idle_,
                                                        .weights = no_weights_,
                                                        .is_eager = RunsEagerly(request.kind),
                                                        .is_stretch = call.stretch != nullptr,
                                                        .has_failed = call.failed()});
    const std::vector<OutsideValue> taken = inputs_.TakeFor(call.begin.id);
    if (!call.session || !call.end || OnlyEndsEpoch(call, taken)) return;
    NoteNewVariables(call);
    // Keras 3 adapts a layer in NumPy. What it has learnt counts as given, and shows in later
    // calls.
    if (call.op && call.op->op().starts_with("__inference_adapt_step_")) return;
    FlowSources sources{[&](const std::string& state) {
      const OutlinedVariable& one = outline_.variables[VariableNamed(call, state)];
      return VariableView{one.shape.empty(), one.is_float, one.is_weight,
                          one.is_state,      *one.held,    one.is_unshown_sum};
    }};
    sources.restored = own_files_.empty() ? Origin::kGiven : Origin::kTrained;
    for (const Tensor& feed : request.feeds) {
      const auto known = IsTellingValue(feed) && !origins_.empty()
                             ? origins_.find(HashOfElements(feed))
                             : origins_.end();
      sources.feeds.push_back(known != origins_.end() ? known->second : Origin::kGiven);
    }
    if (call.op && IsPipelineStage(call.op->op())) NoteDataset(call, sources.feeds);
    const std::shared_ptr<const CallFlow> flow = FlowOf(call, sources);
    if (flow->role != Role::kBookkeeping || !flow->initial_draws.empty()) sketch.flow = flow;
    if (!call.stretch)
      outline_.initial_draws.insert(flow->initial_draws.begin(), flow->initial_draws.end());
    if (sketch.computes() && OpensLatestStretch(call, *flow)) sketch.flow = idle_;
    if (sketch.computes()) latest_computing_ = &sketch;
    if (sketch.computes()) DescribeComputing(call, taken, sources, sketch);
    NoteEffects(call, *flow,
                IsOpenedOptional(call) && !call.failed() ? NoteOpening(call) : Origin::kGiven);
  }

  void DescribeComputing(const Call& call, const std::vector<OutsideValue>& taken,
                         const FlowSources& sources, Sketch& sketch) {
    const Request& request = call.begin.request;
    sketch.weights = WeightsOf(call, *sketch.flow);
    sketch.session = request.session;
    sketch.variables_so_far = outline_.variables.size();
    sketch.duration_ns = call.end->time_ns - call.begin.time_ns;
    sketch.batches = std::ranges::count_if(taken, [](const OutsideValue& value) {
      return value.kind == OutsideKind::kIterator && !value.outputs.empty();
    });
    if (!taken.empty()) sketch.input_origin = Origin::kPipeline;
    for (const int feed : sketch.flow->data_feeds)
      sketch.input_origin = std::max(sketch.input_origin, sources.feeds[feed]);
    const std::vector<Tensor> inputs = InputsOf(request, taken, *sketch.flow);
    if (!inputs.empty() && !inputs.front().shape().empty())
      sketch.rows = inputs.front().shape().front();
    sketch.input_layout = HashOfRowCounts(inputs);
    outline_.draws |= sketch.input_origin == Origin::kDrawn || outline_.datasets_draw ||
                      std::ranges::any_of(*sketch.weights, [](const Weight& one) {
                        return one.held->origin == Origin::kDrawn;
                      });
    const std::vector<Tensor>& outputs = call.end->response.outputs;
    if (call.op && outputs.size() == 1 && outputs.front().dtype() == DType::kVariant)
      optionals_[{request.session, request.first_output}] = &sketch;
  }

  CallReader reader_;
  TakenInputs inputs_;
  Outline outline_;
  const std::shared_ptr<const CallFlow> idle_ = std::make_shared<CallFlow>();
  const std::shared_ptr<const Weights> no_weights_ = std::make_shared<Weights>();
  std::map<std::pair<CallId, std::string>, size_t> numbers_;
  std::map<CallId, size_t> seen_nodes_;
  std::map<std::tuple<CallId, const Signature*, size_t>, std::shared_ptr<const CallFlow>> flows_;
  std::map<Role, std::shared_ptr<const Weights>> latest_weights_;
  // Of the values that calls returned, by their hashes.
  std::unordered_map<size_t, Origin> origins_;
  std::map<std::pair<CallId, HandleId>, Sketch*> optionals_;
  Sketch* latest_computing_ = nullptr;
  std::set<std::pair<ProcessId, uint64_t>> functions_;
  std::set<uint64_t> own_files_;  // Those that the program's calls wrote.
};

}  // namespace

const OutlinedVariable* Outline::FindVariable(const Sketch& call, const std::string& state) const {
  for (size_t place = call.variables_so_far; place > 0; --place) {
    const OutlinedVariable& one = variables[place - 1];
    if (one.session == call.session && one.state == state) return &one;
  }
  return nullptr;
}

Outline OutlineOf(Recording& source) { return Outliner(source).Make(); }

}  // namespace tfreplay
