// Uses the overloads of tensorflow::Session that only C++ can reach.
#include <iostream>
#include <memory>

#include "tensorflow/core/platform/threadpool_options.h"
#include "tensorflow/core/public/session.h"

namespace tf = tensorflow;

namespace {

template <typename Status>
void Expect(bool should_succeed, const Status& status) {
  if (status.ok() == should_succeed) return;
  std::cerr << "unexpected status " << status.raw_code() << '\n';
  std::exit(1);
}

tf::GraphDef OneNode(const char* name, const char* op, const char* type_attr, const char* input) {
  tf::GraphDef graph;
  tf::NodeDef& node = *graph.add_node();
  node.set_name(name);
  node.set_op(op);
  (*node.mutable_attr())[type_attr].set_type(tf::DT_FLOAT);
  if (input != nullptr) node.add_input(input);
  return graph;
}

}  // namespace

int main() {
  const tf::GraphDef input = OneNode("x", "Placeholder", "dtype", nullptr);
  // By default, recent versions let a C++ session have one graph only.
  const std::unique_ptr<tf::Session> fixed(tf::NewSession(tf::SessionOptions()));
  Expect(true, fixed->Create(input));
  fixed->Extend(OneNode("y", "Square", "T", "x")).IgnoreError();

  // experimental.disable_optimize_for_static_graph, as bytes, since old headers lack the field.
  tf::SessionOptions extensible;
  if (!extensible.config.ParseFromString("\x82\x01\x03\xc0\x01\x01")) return 1;
  const std::unique_ptr<tf::Session> session(tf::NewSession(extensible));
  Expect(false, session->Create(tf::RunOptions(), input));
  Expect(true, session->Create(input));
  Expect(false, session->Create(input));
  Expect(true, session->Extend(OneNode("y", "Square", "T", "x")));
  Expect(false, session->Extend(OneNode("z", "NoSuchOp", "T", "x")));

  tf::Tensor three(tf::DT_FLOAT, {});
  three.scalar<float>()() = 3;
  std::vector<tf::Tensor> outputs;
  Expect(true, session->Run({{"x", three}}, {"y:0", "y:0"}, {}, &outputs));
  Expect(true, session->Run({{"x", three}}, {}, {"y"}, nullptr));
  Expect(true, session->Run(tf::RunOptions(), {{"x", three}}, {"y"}, {}, &outputs, nullptr, {}));

  tf::CallableOptions options;
  options.add_feed("x:0");
  options.add_fetch("y:0");
  tf::Session::CallableHandle callable = 0;
  Expect(true, session->MakeCallable(options, &callable));
  Expect(true, session->Finalize());
  Expect(false, session->Extend(OneNode("late", "Square", "T", "x")));
  Expect(false, session->RunCallable(callable, {}, &outputs, nullptr));
  Expect(true, session->RunCallable(callable, {three}, &outputs, nullptr, {}));
  std::cout << outputs[0].scalar<float>()() << '\n';
  Expect(true, session->ReleaseCallable(callable));
  Expect(false, session->RunCallable(callable, {three}, &outputs, nullptr));
  Expect(true, session->Close());
  Expect(false, session->Run({{"x", three}}, {"y"}, {}, &outputs));
  return 0;
}
