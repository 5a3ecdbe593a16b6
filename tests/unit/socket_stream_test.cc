#include "ipc/socket_stream.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace tfreplay::ipc {
namespace {

struct SocketWithLane : testing::Test {
  SocketWithLane() {
    const Descriptor lane = BulkLane::Create();
    writer.UseLane(lane.get());
    reader.UseLane(lane.get());
  }

  std::pair<Descriptor, Descriptor> ends = MakeSocketPair();
  SocketWriter writer{ends.first.get()};
  SocketReader reader{ends.second.get()};
  const std::string more_than_fits = std::string(size_t{40} << 20, 'x');
};

TEST_F(SocketWithLane, ValuesOfAnySizeArriveInOrder) {
  std::mt19937 random(0);
  std::vector<std::string> values = {more_than_fits};
  for (const size_t size : {BulkLane::kLeastBytes - 1, BulkLane::kLeastBytes, size_t{0}})
    values.emplace_back(size, 'y');
  while (values.size() < 40) {
    std::string& value = values.emplace_back(random() % (size_t{1} << random() % 24), 'z');
    for (size_t at = 0; at < value.size(); at += 4001) value[at] = static_cast<char>(random());
  }
  const std::jthread sender([&] { EXPECT_EQ(writer.Send(values), SocketWriter::Result::kSent); });
  EXPECT_TRUE(reader.Receive<std::vector<std::string>>() == values);
}

TEST_F(SocketWithLane, AReaderThatTakesNothingStallsTheWriter) {
  EXPECT_EQ(writer.Send(more_than_fits, Seconds(0.05)), SocketWriter::Result::kStalled);
}

TEST_F(SocketWithLane, AReaderThatLeavesEndsTheWait) {
  const std::jthread leaver([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    ends.second = {};
  });
  EXPECT_EQ(writer.Send(more_than_fits), SocketWriter::Result::kPeerGone);
}

}  // namespace
}  // namespace tfreplay::ipc
