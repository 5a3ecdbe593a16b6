#include "converted/tapped_model.h"

#include <span>

namespace tfreplay {

TappedModel::TappedModel(const ConvertedFile& file, ModelRuntime& runtime, ModelSettings settings,
                         const std::vector<Tensor>& inputs, std::vector<int> results)
    : file_(file),
      runtime_(runtime),
      settings_(settings),
      results_(std::move(results)),
      is_data_(graph().values.size()) {
  for (size_t i = 0; const ModelPort& port : graph().inputs) {
    given_[port.value] = inputs.at(i++);
    is_data_[port.value] = true;
  }
  for (const ModelNode& node : graph().nodes) {
    const bool is_data = node.role != ModelNode::Role::kMeasures &&
                         std::ranges::any_of(node.inputs, [&](int input) { return IsData(input); });
    for (const int output : node.outputs) is_data_[output] = is_data;
  }
  Run();
}

void TappedModel::Replace(int value, const Tensor& tensor) {
  given_[value] = tensor;
  Run();
}

Response TappedModel::RunCut(const Cut& cut) {
  const RunnableModel part = file_.Write(cut, runtime_.FreshPath("cut"));
  const Status status = runtime_.Load(part, settings_);
  return status.ok() ? runtime_.Run(part.run).response : Response{.status = status};
}

bool TappedModel::TryNodes(size_t count) {
  Cut cut{.fed = given_};
  for (const int node : std::span(nodes_).first(count)) {
    std::ranges::copy_if(graph().nodes[node].outputs, std::back_inserter(cut.outputs),
                         [&](int value) {
                           const ModelValue& own = graph().values[value];
                           return own.can_be_shown && !IsGiven(value) &&
                                  (!own.is_constant || std::ranges::count(results_, value) > 0);
                         });
  }
  if (cut.outputs.empty()) return true;
  Response response = RunCut(cut);
  has_ever_run_ |= response.status.ok();
  if (!response.status.ok()) status_ = response.status;
  for (size_t i = 0; i < response.outputs.size(); ++i)
    values_[cut.outputs.at(i)] = std::move(response.outputs[i]);
  return response.status.ok();
}

void TappedModel::Run() {
  values_.assign(graph().values.size(), {});
  for (const auto& [value, tensor] : given_) values_[value] = tensor;
  Cut whole{.fed = given_};
  std::ranges::copy_if(results_, std::back_inserter(whole.outputs), [&](int value) {
    return !IsGiven(value) && graph().values[value].producer != -1;
  });
  nodes_ = ExtentOf(graph(), whole).nodes;
  stuck_node_ = -1;
  status_ = {};
  if (TryNodes(nodes_.size())) return;
  size_t runs = 0, fails = nodes_.size();
  while (fails - runs > 1) {
    const size_t middle = (runs + fails) / 2;
    (TryNodes(middle) ? runs : fails) = middle;
  }
  stuck_node_ = nodes_[runs];
  // If nothing runs, what is wrong may be the whole file, such as its version.
  const ModelNode& first = graph().nodes[stuck_node_];
  if (!has_ever_run_ && status_.message.find(first.op) == std::string::npos)
    throw Error("the runtime refuses the whole file, and no one node: " + status_.message);
}

std::vector<bool> TappedModel::Downstream(const std::set<int>& values) const {
  std::vector<bool> is_after(graph().values.size());
  for (const int value : values) is_after[value] = true;
  for (const int index : nodes_) {
    const ModelNode& node = graph().nodes[index];
    if (std::ranges::none_of(node.inputs, [&](int input) { return is_after[input]; })) continue;
    for (const int output : node.outputs) is_after[output] = is_after[output] || !IsGiven(output);
  }
  return is_after;
}

std::vector<int> TappedModel::ValuesAfter(int value) const {
  const std::vector<bool> is_after = Downstream({value});
  std::vector<int> after;
  for (const int node : nodes_) {
    std::ranges::copy_if(graph().nodes[node].outputs, std::back_inserter(after), [&](int output) {
      return output != value && is_after[output] && graph().values[output].can_be_shown;
    });
  }
  return after;
}

std::vector<Tensor> TappedModel::RunPart(const std::vector<int>& outputs,
                                         const std::map<int, Tensor>& changed) {
  std::set<int> starts;
  for (const auto& [value, tensor] : changed) starts.insert(value);
  const std::vector<bool> is_after = Downstream(starts);
  Cut cut{outputs, changed};
  for (int value = 0; value < std::ssize(values_); ++value) {
    if (values_[value].has_value() && (!is_after[value] || IsGiven(value)))
      cut.fed.try_emplace(value, values_[value]);
  }
  return RunCut(cut).outputs;
}

}  // namespace tfreplay
