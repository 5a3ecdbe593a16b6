// Runs one graph on the TensorFlow that this program links, and through tfreplay on $TFREPLAY_TF.
// Then it replays the second run without Grappler.
#include <absl/base/config.h>
// TensorFlow was built as C++17, so its Abseil has a SourceLocation of its own.
#undef ABSL_HAVE_STD_SOURCE_LOCATION

#include <tensorflow/core/public/session.h>
#include <tfreplay/replay.h>
#include <tfreplay/session.h>

#include <cstring>
#include <iostream>

namespace {

void AddNode(tensorflow::GraphDef& graph, const char* name, const char* op, const char* input) {
  tensorflow::NodeDef& node = *graph.add_node();
  node.set_name(name);
  node.set_op(op);
  (*node.mutable_attr())[input != nullptr ? "T" : "dtype"].set_type(tensorflow::DT_FLOAT);
  if (input != nullptr) node.add_input(input);
}

float RunLinked(const tensorflow::GraphDef& graph, float x) {
  const std::unique_ptr<tensorflow::Session> session(tensorflow::NewSession({}));
  // Tensor(x) would be aligned as this file's flags say, which may be less than TensorFlow needs.
  tensorflow::Tensor feed(tensorflow::DT_FLOAT, {});
  feed.scalar<float>()() = x;
  std::vector<tensorflow::Tensor> outputs;
  if (!session || !session->Create(graph).ok() ||
      !session->Run({{"x", feed}}, {"y"}, {}, &outputs).ok())
    throw std::runtime_error("the linked TensorFlow failed");
  return outputs[0].scalar<float>()();
}

float RunRecorded(const tensorflow::GraphDef& graph, float x) {
  using tfreplay::Tensor;
  std::unique_ptr<tfreplay::Session> session;
  std::vector<Tensor> outputs;
  tfreplay::Status status = tfreplay::Session::New({.record_to = "run.tfreplay"}, &session);
  if (status.ok()) status = session->Create(graph.SerializeAsString());
  const Tensor feed = Tensor::FromValues<float>(tfreplay::DType::kFloat32, {}, {x});
  if (status.ok()) status = session->Run({{"x:0", feed}}, {"y:0"}, {}, &outputs);
  if (status.ok()) status = session->Close();
  if (!status.ok()) throw tfreplay::Error(status.ToString());
  float y = 0;
  std::memcpy(&y, outputs[0].bytes().data(), sizeof(y));
  return y;
}

}  // namespace

int main() {
  tensorflow::GraphDef graph;
  AddNode(graph, "x", "Placeholder", nullptr);
  AddNode(graph, "y", "Square", "x");
  try {
    std::cout << RunLinked(graph, 3) << ' ' << RunRecorded(graph, 3) << ' ';
    const tfreplay::ReplayResult result = tfreplay::Replay(
        *tfreplay::Recording::Open("run.tfreplay"), {.setup = {.settings = {{"grappler", "off"}}}});
    std::cout << tfreplay::VerdictName(result.verdict) << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
