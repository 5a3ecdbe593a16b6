// Trains in a session that takes no new graph. Only Grappler gets the last update right.
#include <fstream>
#include <memory>

#include "tensorflow/core/public/session.h"

namespace tf = tensorflow;

int main() {
  std::ifstream file("graph.pb", std::ios::binary);
  tf::GraphDef graph;
  const std::unique_ptr<tf::Session> session(tf::NewSession(tf::SessionOptions()));
  tf::CallableOptions options;
  options.add_feed("x:0");
  options.add_fetch("doubled:0");
  options.add_target("update");
  tf::Session::CallableHandle step = 0;
  bool ok = graph.ParseFromString(std::string(std::istreambuf_iterator<char>(file), {})) &&
            session->Create(graph).ok() && session->Run({}, {}, {"init"}, nullptr).ok() &&
            session->MakeCallable(options, &step).ok() && session->Finalize().ok();
  for (int i = 0; ok && i <= 40; ++i) {
    tf::Tensor x(tf::DT_FLOAT, {});
    x.scalar<float>()() = i == 40 ? 1 : 0;
    std::vector<tf::Tensor> outputs;
    ok = session->RunCallable(step, {x}, &outputs, nullptr).ok();
  }
  return ok ? 0 : 1;
}
