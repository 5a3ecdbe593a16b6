#include "replay/survey.h"

#include <fmt/core.h>

#include "base/text.h"
#include "calls/whole_calls.h"
#include "core/kernel_order.h"
#include "core/op_names.h"
#include "graph/effects.h"
#include "graph/op_roles.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"
#include "replay/invocation_calls.h"
#include "runtime/settings.h"

namespace tfreplay {
namespace {

void AddOutputNames(const Signature& signature, std::set<std::string>& names) {
  for (const std::string& name : signature.fetches)
    names.insert(TensorName::Parse(name).ToString());
}

void AddOutputNames(const Event& event, std::set<std::string>& names) {
  if (const auto* invocation = std::get_if<DatasetInvocation>(&event)) {
    for (size_t i = 0; i < invocation->results.size(); ++i)
      names.insert(fmt::format("{}:{}", DatasetFunctionLabel(invocation->name), i));
  }
  const auto* snapshot = std::get_if<Snapshot>(&event);
  if (snapshot == nullptr) return;
  for (const auto& entry : snapshot->entries)
    names.insert(TensorName::Parse(entry.name).ToString());
}

class Surveyor {
 public:
  Surveyor(const CallRange& range,
           const std::function<const AvailableOps&(const ProcessBegin&)>& find_available)
      : range_(range), find_available_(find_available) {}

  void AddOther(const Event& event) {
    if (const auto* ops = std::get_if<OpDefinitions>(&event))
      survey_.recorded_ops.Add(ops->op_list);
    survey_.Note(event);
    if (const auto* deleted = std::get_if<SessionDeleted>(&event)) porters_.erase(deleted->session);
    survey_.libraries.Note(event);
    if (const auto* package = std::get_if<PackageLoaded>(&event))
      survey_.packages[package->name] = package->version;
    if (const auto* left_out = std::get_if<CallsLeftOut>(&event))
      survey_.unrepeatable_queues.insert(left_out->session);
    AddOutputNames(event, survey_.output_names);
    const auto* process = std::get_if<ProcessBegin>(&event);
    if (process != nullptr && available_ == nullptr) available_ = &find_available_(*process);
  }

  void AddCall(const WholeCall& call) {
    const CallId id = call.begin.id;
    survey_.last_call = std::max(survey_.last_call, Number(id));
    survey_.calls_in_range += range_.Contains(id) ? 1 : 0;
    bool is_new = signatures_.insert(call.signature).second;
    if (is_new) AddOutputNames(*call.signature, survey_.output_names);
    if (call.failed()) survey_.error_codes.insert(call.end->response.status.code);
    const Request& request = call.begin.request;
    if (RunsGraph(request.kind)) NoteOverlap(call);
    if (call.end) NoteOrder(request.session, call.end->response.kernel_order);
    if (RunsGraph(request.kind) && range_.Contains(id))
      (IsFunctionOrGraph(request) ? survey_.runs_function_or_graph : survey_.runs_eager_ops) = true;
    if (request.kind == CallKind::kNewSession) NoteGrappler(request.config);
    const bool is_op = RunsEagerly(request.kind);
    // Stretches with the same signature may differ inside.
    if (request.kind == CallKind::kEagerOps)
      is_new = stretches_.insert(std::hash<std::string>()(request.graph)).second;
    if (request.graph.empty() ||
        (is_op && !is_new && !NameAt(request.targets, 0).starts_with("RandomShuffleQueue")))
      return;
    if (call.failed() && !is_op) survey_.refused_graphs.insert(id);
    if (!call.failed() && available_ != nullptr && Number(id) <= range_.last) CheckGraph(request);
  }

  Survey Finish() {
    for (const auto& [description, nodes] : obstacles_) {
      survey_.incompatibilities.push_back(
          fmt::format("{} (needed by {})", description, JoinSome({nodes.begin(), nodes.end()}, 3)));
    }
    porters_.clear();
    return std::move(survey_);
  }

 private:
  [[nodiscard]] bool IsFunctionOrGraph(const Request& run) const {
    if (run.kind != CallKind::kExecute || run.targets.empty()) return !RunsEagerly(run.kind);
    const std::string& op = run.targets.front();
    // A dataset's functions are optimised under the context's settings too.
    const bool uses_dataset = DrivesPipeline(op) || op.find("Dataset") != std::string::npos;
    return op.ends_with("PartitionedCall") || functions_.contains(op) ||
           (uses_dataset && !functions_.empty());
  }

  void NoteGrappler(const std::string& config) {
    const Settings::Values settings = Settings::Describe(config, {});
    (settings.contains("grappler") ? survey_.has_grappler_off : survey_.has_grappler_on) = true;
  }

  void NoteOrder(CallId session, const std::string& encoded) {
    if (encoded.empty()) return;
    const KernelOrder order = KernelOrder::Decode(encoded);
    std::set<std::string>& nodes = survey_.ordered_nodes[session];
    for (const KernelOrder::Turn& turn : order.turns) nodes.insert(turn.node);
    nodes.insert(order.unseen.begin(), order.unseen.end());
  }

  // Calls come in the order in which they ended.
  void NoteOverlap(const WholeCall& call) {
    int64_t& last_end = last_ends_[call.begin.request.session];
    if (call.begin.time_ns < last_end)
      survey_.unrepeatable_queues.insert(call.begin.request.session);
    if (call.end) last_end = call.end->time_ns;
  }

  void CheckGraph(const Request& request) {
    tf::GraphDef graph;
    if (!graph.ParseFromString(request.graph)) return;
    for (const tf::FunctionDef& function : graph.library().function())
      functions_.insert(function.signature().name());
    // Each call of a function carries the options that the context had at that moment.
    if (request.kind == CallKind::kExecute && graph.node_size() > 0) {
      if (const tf::AttrValue* config = FindAttr(graph.node(0), "config_proto"))
        NoteGrappler(config->s());
    }
    ForEachNode(graph, [&](const tf::NodeDef& node) {
      if (DTypeOfVariable(node) != DType::kInvalid)
        survey_.variable_names.insert(node.name() + ":0");
      if (node.op().starts_with("RandomShuffleQueue") && !HasSeed(node))
        survey_.unrepeatable_queues.insert(request.session);
    });
    Porter& porter =
        porters_
            .try_emplace(request.session,
                         available_->PorterFrom(survey_.recorded_ops, Porter::Python::kSupplied))
            .first->second;
    Porter::Result result;
    if (!RunsEagerly(request.kind)) {
      result = porter.Port(graph);
    } else {
      for (tf::NodeDef& op : *graph.mutable_node()) {
        if (const auto obstacle = porter.PortOp(op, result)) result.obstacles.push_back(*obstacle);
      }
    }
    survey_.dropped_attrs.merge(result.dropped_attrs);
    for (const Obstacle& obstacle : result.obstacles) {
      obstacles_[available_->Describe(obstacle)].insert(obstacle.node);
    }
  }

  CallRange range_;
  const std::function<const AvailableOps&(const ProcessBegin&)>& find_available_;
  const AvailableOps* available_ = nullptr;
  Survey survey_;
  std::set<const Signature*> signatures_;
  std::set<size_t> stretches_;  // Hashes of their graphs.
  std::set<std::string> functions_;
  std::map<CallId, Porter> porters_;
  std::map<CallId, int64_t> last_ends_;
  std::map<std::string, std::set<std::string>> obstacles_;
};

}  // namespace

Survey SurveySource(Recording& source, const CallRange& range, FileBundle& files,
                    const std::function<const AvailableOps&(const ProcessBegin&)>& available) {
  Surveyor surveyor(range, available);
  ForEachCall(
      source, TensorValues::kSkip, [&](const WholeCall& call) { surveyor.AddCall(call); },
      [&](const Event& event) {
        surveyor.AddOther(event);
        files.Survey(event);
      });
  Survey survey = surveyor.Finish();
  survey.Identify(source);
  return survey;
}

std::set<std::string> OutputNamesOf(Recording& source) {
  std::set<std::string> names;
  ForEachCall(
      source, TensorValues::kSkip,
      [&](const WholeCall& call) { AddOutputNames(*call.signature, names); },
      [&](const Event& event) { AddOutputNames(event, names); });
  return names;
}

}  // namespace tfreplay
