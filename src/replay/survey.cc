#include "replay/survey.h"

#include <fmt/core.h>

#include "base/text.h"
#include "calls/whole_calls.h"
#include "graph/tensor_name.h"

namespace tfreplay {
namespace {

class Surveyor {
 public:
  Surveyor(const CallRange& range,
           const std::function<const Target&(const ProcessBegin&)>& find_target)
      : range_(range), find_target_(find_target) {}

  void AddOther(const Event& event) {
    if (const auto* ops = std::get_if<OpDefinitions>(&event))
      survey_.recorded_ops.Add(ops->op_list);
    if (const auto* end = std::get_if<ProgramEnd>(&event)) survey_.program_end = *end;
    if (const auto* deleted = std::get_if<SessionDeleted>(&event)) porters_.erase(deleted->session);
    const auto* process = std::get_if<ProcessBegin>(&event);
    if (process != nullptr && target_ == nullptr) target_ = &find_target_(*process);
  }

  void AddCall(const WholeCall& call) {
    const CallId id = call.begin.id;
    survey_.last_call = std::max(survey_.last_call, Number(id));
    survey_.calls_in_range += range_.Contains(id) ? 1 : 0;
    if (signatures_.insert(call.signature).second) {
      for (const std::string& name : call.signature->fetches)
        survey_.output_names.insert(TensorName::Parse(name).ToString());
    }
    if (call.failed()) survey_.error_codes.insert(call.end->response.status.code);
    const Request& request = call.begin.request;
    if (!request.graph.empty() && call.failed()) survey_.refused_graphs.insert(id);
    if (!request.graph.empty() && !call.failed() && target_ != nullptr && Number(id) <= range_.last)
      CheckGraph(request);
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
  void CheckGraph(const Request& request) {
    tf::GraphDef graph;
    if (!graph.ParseFromString(request.graph)) return;
    Porter& porter =
        porters_.try_emplace(request.session, target_->PorterFrom(survey_.recorded_ops))
            .first->second;
    Porter::Result result = porter.Port(graph);
    survey_.dropped_attrs.merge(result.dropped_attrs);
    for (const Obstacle& obstacle : result.obstacles) {
      if (obstacle.kind != Obstacle::Kind::kPython)
        obstacles_[target_->Describe(obstacle)].insert(obstacle.node);
    }
  }

  CallRange range_;
  const std::function<const Target&(const ProcessBegin&)>& find_target_;
  const Target* target_ = nullptr;
  Survey survey_;
  std::set<const Signature*> signatures_;
  std::map<CallId, Porter> porters_;
  std::map<std::string, std::set<std::string>> obstacles_;
};

}  // namespace

Survey SurveySource(Recording& source, const CallRange& range,
                    const std::function<const Target&(const ProcessBegin&)>& target) {
  Surveyor surveyor(range, target);
  ForEachCall(
      source, TensorValues::kSkip, [&](const WholeCall& call) { surveyor.AddCall(call); },
      [&](const Event& event) { surveyor.AddOther(event); });
  return surveyor.Finish();
}

}  // namespace tfreplay
