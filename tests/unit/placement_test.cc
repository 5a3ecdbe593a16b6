#include "graph/placement.h"

#include <gtest/gtest.h>

#include "core/proto_fields.h"
#include "proto/config.pb.h"
#include "proto/graph.pb.h"
#include "runtime/gpus.h"

namespace tfreplay {
namespace {

std::vector<Device> Devices(const std::vector<std::string>& names) {
  std::vector<Device> devices;
  devices.reserve(names.size());
  for (const std::string& name : names)
    devices.push_back({"/job:localhost/replica:0/task:0/device:" + name, name.substr(0, 3)});
  return devices;
}

std::string Mapped(const DeviceMap& map, const std::string& device) {
  tf::GraphDef graph;
  graph.mutable_library()->add_function()->add_node_def()->set_device(device);
  map.Apply(graph);
  return graph.library().function(0).node_def(0).device();
}

TEST(DeviceMap, ClustersAndGpusComeToThisMachine) {
  const DeviceMap map({}, Devices({"CPU:0"}));
  EXPECT_EQ(Mapped(map, "/job:ps/task:1"), "");
  EXPECT_EQ(Mapped(map, "/job:worker/replica:0/task:0/gpu:3"), "/device:CPU:0");
  EXPECT_EQ(Mapped(map, "/device:GPU:*"), "/device:CPU:0");
  EXPECT_EQ(Mapped(map, "/cpu:0"), "/cpu:0");
}

TEST(DeviceMap, GpusStayGpusWhereThereIsOne) {
  const DeviceMap map(Devices({"CPU:0", "GPU:0", "GPU:1"}), Devices({"CPU:0", "GPU:0"}));
  EXPECT_EQ(Mapped(map, "/device:GPU:1"), "/device:GPU:0");
}

TEST(DeviceMap, ADeviceThatTheProgramLackedStaysLacking) {
  EXPECT_EQ(Mapped(DeviceMap(Devices({"CPU:0"}), Devices({"CPU:0"})), "/gpu:0"), "/gpu:0");
}

TEST(FitToGpus, KeepsLogicalDevicesOnlyWhereThereAreEnoughGpus) {
  std::string splits;
  for (const char* limits : {"first", "second"}) AppendBytesField(splits, 1, limits);
  tf::ConfigProto recorded;
  recorded.mutable_gpu_options()->set_visible_device_list("3,5");
  recorded.mutable_gpu_options()->set_experimental(splits);
  const auto fitted = [&](int gpus) {
    tf::ConfigProto config;
    EXPECT_TRUE(config.ParseFromString(FitToGpus(recorded.SerializeAsString(), gpus)));
    return std::pair(config.gpu_options().visible_device_list(),
                     config.gpu_options().experimental());
  };
  EXPECT_EQ(fitted(4), std::pair(std::string("0,1"), splits));
  EXPECT_EQ(fitted(1), std::pair(std::string(), std::string()));
  (*recorded.mutable_device_count())["GPU"] = 0;
  EXPECT_EQ(fitted(4), std::pair(std::string(), std::string()));
}

}  // namespace
}  // namespace tfreplay
