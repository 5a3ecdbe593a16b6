#include "serving/logged_call.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/assertion.h"
#include "graph/new_nodes.h"
#include "graph/tensor_name.h"
#include "proto/model.pb.h"
#include "proto/serving.pb.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

using KeyedTensors = google::protobuf::RepeatedPtrField<tf::KeyedTensor>;
using Signatures = std::map<std::string, ModelSignature>;

constexpr std::string_view kRegressMethod = "tensorflow/serving/regress";

const TensorSlot& SlotNamed(const std::vector<TensorSlot>& slots, const std::string& key) {
  const auto found = std::ranges::find(slots, key, &TensorSlot::key);
  if (found != slots.end()) return *found;
  std::vector<std::string> keys;
  std::ranges::transform(slots, std::back_inserter(keys), &TensorSlot::key);
  throw Error("its signature has no " + key + Suggestion(key, keys));
}

class Translator {
 public:
  Translator(const Signatures& signatures, TensorTaker& take)
      : signatures_(signatures), take_(take) {}

  void Predict(tf::PredictLog& log) {
    const ModelSignature& signature = Find(log.request().model());
    for (tf::KeyedTensor& input : *log.mutable_request()->mutable_inputs())
      Feed(SlotNamed(signature.inputs, input.key()).tensor, take_(*input.mutable_value()));
    for (const TensorSlot& input : signature.inputs) {
      if (input.default_value) Feed(input.tensor, *input.default_value);
    }
    if (log.has_response()) return Expect(*log.mutable_response()->mutable_outputs(), &signature);
    for (const std::string& key : log.request().output_filter())
      Fetch(SlotNamed(signature.outputs, key).tensor, std::nullopt);
    if (!log.request().output_filter().empty()) return;
    for (const TensorSlot& output : signature.outputs) Fetch(output.tensor, std::nullopt);
  }

  void SessionRun(tf::SessionRunLog& log) {
    const ModelSignature* keys =
        log.request().names_are_keys() ? &Find(log.request().model()) : nullptr;
    for (tf::KeyedTensor& feed : *log.mutable_request()->mutable_feeds())
      Feed(keys != nullptr ? SlotNamed(keys->inputs, feed.key()).tensor : feed.key(),
           take_(*feed.mutable_value()));
    call_.request.targets.assign(log.request().targets().begin(), log.request().targets().end());
    if (log.has_response()) return Expect(*log.mutable_response()->mutable_outputs(), keys);
    for (const std::string& name : log.request().fetches())
      Fetch(keys != nullptr ? SlotNamed(keys->outputs, name).tensor : name, std::nullopt);
  }

  void Classify(const tf::ServedModel& model, const tf::ExampleInput& input,
                const tf::ClassResults* results) {
    for (const TensorSlot& output : FeedExamples(model, input).outputs) {
      if (output.key == "classes" || output.key == "scores")
        Fetch(output.tensor, results != nullptr
                                 ? std::optional(ClassTable(*results, output.key == "scores"))
                                 : std::nullopt);
    }
  }

  void Regress(const tf::ServedModel& model, const tf::ExampleInput& input,
               const tf::RegressionResults* results) {
    const TensorSlot& output = SlotNamed(FeedExamples(model, input).outputs, "outputs");
    if (results == nullptr) return Fetch(output.tensor, std::nullopt);
    std::vector<float> values;
    for (const auto& example : results->examples()) values.push_back(example.value());
    Shape shape = {results->examples_size()};
    if (output.shape && output.shape->size() == 2) shape.push_back(1);
    Fetch(output.tensor, Tensor::FromValues(DType::kFloat32, shape, values));
  }

  void MultiInference(const tf::MultiInferenceLog& log) {
    const auto& [tasks, input] = std::tie(log.request().tasks(), log.request().input());
    if (log.has_response() && log.response().results_size() != tasks.size())
      throw Error("its response does not have exactly one result for each task");
    for (int i = 0; i < tasks.size(); ++i) {
      const auto* result = log.has_response() ? &log.response().results(i) : nullptr;
      if (tasks[i].method_name() == kRegressMethod) {
        Regress(tasks[i].model(), input, result != nullptr ? &result->regressions() : nullptr);
      } else {
        Classify(tasks[i].model(), input, result != nullptr ? &result->classes() : nullptr);
      }
    }
  }

  LoggedCall Take() {
    if (call_.response.outputs.empty()) call_.response.known = Known::kNothing;
    return std::move(call_);
  }

 private:
  [[nodiscard]] const ModelSignature& Find(const tf::ServedModel& model) const {
    const std::string name =
        model.signature_name().empty() ? "serving_default" : model.signature_name();
    if (const auto found = signatures_.find(name); found != signatures_.end()) return found->second;
    std::vector<std::string> names;
    for (const auto& [known, signature] : signatures_) names.push_back(known);
    throw Error("the model has no signature " + name + Suggestion(name, names));
  }

  void Feed(const std::string& tensor, Tensor value) {
    const std::string name = TensorName::Parse(tensor).ToString();
    if (std::ranges::count(call_.request.feed_names, name) > 0) return;
    call_.request.feed_names.push_back(name);
    call_.request.feeds.push_back(std::move(value));
  }

  void Fetch(const std::string& tensor, std::optional<Tensor> logged) {
    call_.request.fetch_names.push_back(tensor);
    if (logged) call_.response.outputs.push_back(std::move(*logged));
  }

  // The outputs are a map, which may come in any order. Sorting them gives equal requests the same
  // Signature.
  void Expect(KeyedTensors& outputs, const ModelSignature* keys) {
    std::map<std::string, Tensor> sorted;
    for (tf::KeyedTensor& output : outputs) sorted[output.key()] = take_(*output.mutable_value());
    for (auto& [key, value] : sorted)
      Fetch(keys != nullptr ? SlotNamed(keys->outputs, key).tensor : key, std::move(value));
  }

  const ModelSignature& FeedExamples(const tf::ServedModel& model, const tf::ExampleInput& input) {
    const auto& list = input.has_with_context() ? input.with_context() : input.plain();
    // Two serialised Examples in a row parse as their merger, in which the later one wins.
    std::vector<std::string> merged;
    for (const std::string& example : list.examples()) merged.push_back(list.context() + example);
    const std::vector<std::string_view> views(merged.begin(), merged.end());
    const ModelSignature& signature = Find(model);
    Feed(SlotNamed(signature.inputs, "inputs").tensor,
         Tensor::FromStrings({list.examples_size()}, views));
    return signature;
  }

  static Tensor ClassTable(const tf::ClassResults& results, bool of_scores) {
    const int classes = results.examples().empty() ? 0 : results.examples(0).classes_size();
    std::vector<float> scores;
    std::vector<std::string_view> labels;
    for (const auto& example : results.examples()) {
      if (example.classes_size() != classes) throw Error("its examples differ in their classes");
      for (const auto& one : example.classes()) {
        scores.push_back(one.score());
        labels.emplace_back(one.label());
      }
    }
    const Shape shape = {results.examples_size(), classes};
    return of_scores ? Tensor::FromValues(DType::kFloat32, shape, scores)
                     : Tensor::FromStrings(shape, labels);
  }

  const Signatures& signatures_;
  TensorTaker& take_;
  LoggedCall call_;
};

void SortFeeds(Request& request) {
  std::map<std::string, Tensor> sorted;
  for (size_t i = 0; i < request.feeds.size(); ++i)
    sorted[request.feed_names[i]] = std::move(request.feeds[i]);
  TFREPLAY_ASSERT(sorted.size() == request.feed_names.size());
  for (size_t i = 0; auto& [name, value] : sorted) {
    request.feed_names[i] = name;
    request.feeds[i++] = std::move(value);
  }
}

}  // namespace

std::optional<LoggedCall> ReadLoggedCall(tf::PredictionLog& entry, const Signatures& signatures,
                                         TensorTaker& take) {
  Translator translator(signatures, take);
  if (entry.has_predict()) {
    translator.Predict(*entry.mutable_predict());
  } else if (entry.has_session_run()) {
    translator.SessionRun(*entry.mutable_session_run());
  } else if (const auto& classify = entry.classify(); entry.has_classify()) {
    translator.Classify(classify.request().model(), classify.request().input(),
                        classify.has_response() ? &classify.response().result() : nullptr);
  } else if (const auto& regress = entry.regress(); entry.has_regress()) {
    translator.Regress(regress.request().model(), regress.request().input(),
                       regress.has_response() ? &regress.response().result() : nullptr);
  } else if (entry.has_multi_inference()) {
    translator.MultiInference(entry.multi_inference());
  } else {
    return std::nullopt;
  }
  LoggedCall call = translator.Take();
  SortFeeds(call.request);
  return call;
}

void FlattenRegressions(tf::MetaGraphDef& meta_graph) {
  for (int count = 0; auto& [key, signature] : *meta_graph.mutable_signature_def()) {
    const auto output = signature.mutable_outputs()->find("outputs");
    if (signature.method_name() != kRegressMethod || output == signature.mutable_outputs()->end() ||
        output->second.tensor_shape().dim_size() > 0)
      continue;
    const std::string name = fmt::format("tfreplay/regression_{}", count++);
    tf::GraphDef& graph = *meta_graph.mutable_graph_def();
    auto& constant =
        *AddNode(graph, name + "/shape", "Const", {{"dtype", DType::kInt32}}).mutable_attr();
    FillProto(Tensor::FromValues<int32_t>(DType::kInt32, {1}, {-1}),
              *constant["value"].mutable_tensor());
    AddNode(graph, name, "Reshape", {{"T", DType::kFloat32}, {"Tshape", DType::kInt32}},
            {output->second.name(), name + "/shape"});
    output->second.set_name(name + ":0");
  }
}

}  // namespace tfreplay
