#include "record/checkup.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "abi/layout.h"
#include "proto/graph.pb.h"
#include "record/collector.h"
#include "runtime/worker_launchers.h"

namespace tfreplay {
namespace {

std::vector<Request> TrialCalls() {
  tf::GraphDef graph;
  Request run{.kind = CallKind::kRun, .session = CallId{1}};
  run.feeds = {Tensor::FromValues<float>(DType::kFloat32, {2, 1}, {1.5F, -2}),
               Tensor::FromString(std::string(40, 'x'))};
  for (const Tensor& feed : run.feeds) {
    tf::NodeDef& node = *graph.add_node();
    node.set_name(DTypeName(feed.dtype()));
    node.set_op("Placeholder");
    (*node.mutable_attr())["dtype"].set_type(static_cast<tf::DataType>(feed.dtype()));
    run.feed_names.push_back(node.name());
    tf::NodeDef& copy = *graph.add_node();
    copy.set_name(node.name() + "_copy");
    copy.set_op("Identity");
    copy.add_input(node.name());
    (*copy.mutable_attr())["T"] = node.attr().at("dtype");
    run.fetch_names.push_back(copy.name());
  }
  return {{.kind = CallKind::kNewSession},
          {.kind = CallKind::kExtend, .session = CallId{1}, .graph = graph.SerializeAsString()},
          run};
}

bool EchoesFeeds(const Response& response) {
  return std::ranges::equal(response.outputs, TrialCalls().back().feeds,
                            [](const Tensor& a, const Tensor& b) {
                              return TypeText(a) == TypeText(b) && a.bytes() == b.bytes();
                            });
}

// Returns the devices. Throws Error.
std::vector<Device> RunTrial(Runtime& worker) {
  constexpr Seconds kLimit{120};
  std::vector<Response> responses;
  for (const Request& request : TrialCalls()) {
    const CallId id{responses.size() + 1};
    worker.Send(RuntimeCall{id, true, request}, kLimit);
    auto reply = worker.Await(id, kLimit);
    if (!reply)
      throw Error(worker.death().value_or(Runtime::Death{true, "TensorFlow hung"}).description);
    if (!reply->response.status.ok()) throw Error(reply->response.status.ToString());
    responses.push_back(std::move(reply->response));
  }
  if (!EchoesFeeds(responses.back())) throw Error("a test graph gave the wrong result");
  return responses.front().devices;
}

// A worker is a C program like any other, so the hook is tried on one.
std::string TryRecording(const Installation& installation) {
  std::string problem =
      "the recorder sees none of its calls, which happens when TensorFlow is linked statically";
  Collector collector([&](const Event& event) {
    const auto* end = std::get_if<CallEnd>(&event);
    if (end != nullptr && EchoesFeeds(end->response)) problem.clear();
  });
  Launch launch;
  collector.Prepare(launch.environment);
  std::atomic<bool> done{false};
  std::string failure;
  std::thread trial([&] {
    try {
      RunTrial(*StartWorker(installation, launch));
    } catch (const Error& error) {
      failure = error.what();
    }
    done = true;
  });
  while (!done) {
    if (!collector.Poll()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  trial.join();
  collector.Finish();
  return failure.empty() ? problem : "with the recorder loaded: " + failure;
}

}  // namespace

Checkup CheckInstallation(const Installation& installation) {
  Checkup checkup{.installation = installation};
  bool known_layout = false;
  try {
    const ScratchFolder scratch;
    const auto worker = StartWorker(installation, {.scratch = &scratch, .takes_supplies = true});
    checkup.has_eager = worker->info().has_eager;
    checkup.takes_supplies = worker->info().takes_supplies;
    checkup.version = worker->info().version;
    checkup.landlock = worker->info().landlock;
    checkup.seccomp = worker->info().seccomp;
    known_layout = worker->info().known_layout;
    checkup.devices = RunTrial(*worker);
  } catch (const Error& error) {
    checkup.replay_problem = error.what();
    checkup.record_problem = "not tested, because the test replay failed";
    return checkup;
  }
  checkup.record_problem =
      known_layout
          ? TryRecording(installation)
          : std::string(
                "this build's binary layout has not been tested; for a newer release, set ") +
                abi::kTrustLayoutVariable + "=1 and run doctor again to try it";
  return checkup;
}

}  // namespace tfreplay
