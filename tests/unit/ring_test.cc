#include "ipc/ring.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace tfreplay::ipc {
namespace {

std::string Take(RingReader& reader) {
  std::optional<RingReader::Message> message;
  while (!(message = reader.Peek())) std::this_thread::yield();
  MemorySource source(message->bytes);
  auto text = Decoder(source).Next<std::string>();
  reader.Pop();
  return text;
}

TEST(Ring, MessagesOfAnySizeArriveInOrder) {
  const auto message = [](std::mt19937& random) {
    const size_t size = random() % (size_t{1} << random() % 28);
    std::string text(size, static_cast<char>(random()));
    for (size_t at = 0; at < size; at += 4001) text[at] = static_cast<char>(random());
    return text;
  };
  constexpr int kCount = 100;
  const Descriptor memory = RingMemory::Create();
  RingReader reader(memory.get());
  const std::jthread sender([&] {
    RingWriter writer(memory.get(), [] { return true; });
    std::mt19937 random(5);
    for (int i = 0; i < kCount; ++i) writer.Send(message(random));
  });
  std::mt19937 random(5);
  for (int i = 0; i < kCount; ++i) ASSERT_TRUE(Take(reader) == message(random)) << i;
  EXPECT_EQ(reader.lost(), 0U);
}

TEST(Ring, AMessageThatIsGivenUpIsCountedAndLeavesNoPartBehind) {
  const Descriptor memory = RingMemory::Create();
  RingReader reader(memory.get());
  RingWriter writer(memory.get(), [] { return false; });
  writer.Send(std::string("before"));
  writer.Send(std::string(size_t{100} << 20, 'x'));
  EXPECT_EQ(Take(reader), "before");
  EXPECT_FALSE(reader.Peek());
  writer.Send(std::string("after"));
  EXPECT_EQ(reader.Peek()->lost_before, 1U);
  EXPECT_EQ(Take(reader), "after");
}

}  // namespace
}  // namespace tfreplay::ipc
