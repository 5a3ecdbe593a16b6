#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include "base/scratch_folder.h"
#include "core/dtype.h"
#include "graphs.h"
#include "tensor/elements.h"
#include "tensor/slice.h"
#include "tfdbg/dump.h"
#include "tfdbg/dump_names.h"
#include "tfdbg/reassembler.h"

namespace tfreplay {
namespace {

std::string RandomBytes(std::mt19937& random, size_t count, unsigned zero_odds) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = random() % zero_odds == 0 ? '\0' : static_cast<char>(random());
  return bytes;
}

TEST(TensorSummaryTest, AgreesWithAPlainLoopForEveryType) {
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    const auto dtype = static_cast<DType>(1 + round % 33);
    if (DTypeSize(dtype) == 0 || dtype == DType::kBool || dtype >= DType::kInt4) continue;
    const int64_t count = random() % (round % 5 == 0 ? 10000 : 70);
    const Tensor tensor(dtype, {count},
                        Bytes::Own(RandomBytes(random, count * DTypeSize(dtype), 1 + round % 4)));
    TensorSummary expected;
    long double sum = 0, size = 0, finite = 0;
    for (int64_t i = 0; i < count * PartsPerElement(dtype); ++i) {
      const auto value = static_cast<double>(PartAt(tensor, i));
      expected.nans += std::isnan(value) ? 1 : 0;
      if (std::isinf(value))
        ++(value > 0 ? expected.positive_infinities : expected.negative_infinities);
      expected.zeros += value == 0 ? 1 : 0;
      if (!std::isfinite(value)) continue;
      expected.min = std::fmin(expected.min, value);
      expected.max = std::fmax(expected.max, value);
      sum += value;
      size += std::abs(value);
      ++finite;
    }
    const TensorSummary summary = SummaryOf(tensor);
    SCOPED_TRACE(TypeText(tensor));
    EXPECT_EQ(std::tie(summary.nans, summary.positive_infinities, summary.negative_infinities,
                       summary.zeros),
              std::tie(expected.nans, expected.positive_infinities, expected.negative_infinities,
                       expected.zeros));
    ASSERT_EQ(std::isnan(summary.min), finite == 0);
    if (finite == 0) continue;
    EXPECT_EQ(std::tie(summary.min, summary.max), std::tie(expected.min, expected.max));
    EXPECT_NEAR(summary.mean, sum / finite, 1e-12 * size / finite + 1e-300);
  }
}

TEST(ChunksTest, StayUnderTheLimitAndComeTogetherInAnyOrder) {
  std::mt19937 random(2);
  ChunkMemory memory{1 << 20};
  for (int round = 0; round < 200; ++round) {
    std::vector<std::string> texts(random() % 2000);
    for (std::string& text : texts)
      text = RandomBytes(random, random() % (round % 3 == 0 ? 200 : 2), 9);
    const std::vector<std::string_view> views(texts.begin(), texts.end());
    const auto count = static_cast<int64_t>(texts.size());
    const Tensor value = round % 2 == 0 ? Tensor::FromStrings({count}, views)
                                        : Tensor(DType::kFloat32, {count},
                                                 Bytes::Own(RandomBytes(random, 4 * count, 9)));
    const size_t limit = 900 + random() % 2000;
    std::vector<tf::Event> events;
    ForEachChunk({{std::string(random() % 100, 'n')}, value}, limit,
                 [&](const tf::Event& event) { events.push_back(event); });
    std::ranges::shuffle(events, random);

    Reassembler chunks(memory);
    std::optional<Tensor> whole;
    for (tf::Event& event : events) {
      ASSERT_FALSE(whole);
      ASSERT_LE(event.ByteSizeLong(), limit);
      tf::Summary::Value& part = *event.mutable_summary()->mutable_value(0);
      whole = chunks.AddTensorChunk("it", PlaceOfTensorChunk(part), *part.mutable_tensor());
    }
    ASSERT_TRUE(whole && whole->bytes() == value.bytes() && whole->shape() == value.shape());
    ASSERT_EQ(memory.used, 0);
  }
}

TEST(ChunksTest, ContentIsFoundHoweverTheBytesAreScattered) {
  std::mt19937 random(4);
  for (int round = 0; round < 300; ++round) {
    const std::string content = RandomBytes(random, 20'000 + random() % 20'000, 9);
    tf::Event sent;
    ForEachChunk(
        {{"node"},
         Tensor(DType::kUint8, {static_cast<int64_t>(content.size())}, Bytes::Own(content))},
        SIZE_MAX, [&](const tf::Event& event) { sent = event; });
    std::string bytes = sent.SerializeAsString();
    const bool is_damaged = round % 2 == 1;
    if (is_damaged) bytes[random() % 80] = static_cast<char>(random());
    ScatteredBytes scattered;
    for (size_t at = 0; at < bytes.size(); at += scattered.parts.back().size())
      scattered.parts.push_back(
          std::string_view(bytes).substr(at, 1 + random() % (at < 100 ? 9 : 9000)));

    tf::Event parsed;
    const auto found = ParseAllButContent(scattered, parsed);
    ASSERT_TRUE(found || is_damaged);
    if (!found) continue;
    std::string& own =
        *parsed.mutable_summary()->mutable_value(0)->mutable_tensor()->mutable_tensor_content();
    own.resize(found->size());
    found->CopyTo(own.data());
    ASSERT_TRUE(sent.ParseFromString(bytes));
    ASSERT_TRUE(parsed.SerializeAsString() == sent.SerializeAsString());
  }
}

TEST(DumpNamesTest, NoNameLeadsOutOrClashes) {
  std::mt19937 random(3);
  const std::vector<std::string> parts = {"/",
                                          "/",
                                          "..",
                                          ".",
                                          "a",
                                          "_0",
                                          "_tfdbg_graph_",
                                          " ",
                                          std::string(1, '\0'),
                                          "é",
                                          std::string(150, 'x')};
  std::map<std::string, std::string> names;
  for (int round = 0; round < 5000; ++round) {
    WatchKey key{"", static_cast<int32_t>(random() % 12)};
    for (size_t left = random() % 9; left > 0; --left) key.node += parts[random() % parts.size()];
    const fs::path path = PathOfTensor(key, 1'700'000'000'000'000);
    ASSERT_TRUE(path.is_relative() && path.lexically_normal() == path);
    for (const fs::path& part : path) ASSERT_TRUE(part != ".." && part.native().size() < 250);
    const auto parsed = ParseTensorPath(path.native());
    ASSERT_TRUE(parsed && parsed->key.slot == key.slot);
    ASSERT_EQ(names.emplace(parsed->key.node, key.node).first->second, key.node);
  }
}

TEST(SliceTest, FollowsNumPy) {
  const Tensor grid =
      Tensor::FromValues<int32_t>(DType::kInt32, {3, 4}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  EXPECT_EQ(TensorText(SliceOf(grid, "[::2, -3:]"), 99), "[0] 1 2 3\n[1] 9 10 11");
  EXPECT_EQ(TensorText(SliceOf(grid, "-1"), 99), "8 9 10 11");
  EXPECT_EQ(SliceOf(grid, "[1, 2]").shape(), Shape{});
  EXPECT_EQ(SliceOf(grid, "[2:1, 1:99]").shape(), (Shape{0, 3}));
  for (const char* bad : {"[3]", "[0,0,0]", "[a]", "[::0]", "[,1]"})
    EXPECT_THROW(SliceOf(grid, bad), Error) << bad;
}

class DebugPublisherTest : public testing::Test {
 protected:
  Status PublishOne(const std::string& node, size_t size) {
    std::unique_ptr<DebugRun> run;
    const Status begun = publisher_->BeginRun({}, &run);
    const Status published = run->Publish({{node}, Floats(std::vector<float>(size, 1))}, nullptr);
    EXPECT_TRUE(run->Close().ok());
    return begun.ok() ? published : begun;
  }

  ScratchFolder scratch_;
  std::unique_ptr<DebugPublisher> publisher_;
};

TEST_F(DebugPublisherTest, CallsBackAndReportsAnUnknownKey) {
  std::vector<std::string> seen;
  RegisterDebugCallback("mine", [&](const DebugTensor& tensor) {
    seen.push_back(tensor.key.ToString() + " " + TypeText(tensor.value));
  });
  ASSERT_OK(
      DebugPublisher::New({{"memcbk://unknown", "memcbk://mine", "memcbk://other"}}, &publisher_));
  const Status status = PublishOne("a", 3);
  EXPECT_EQ(status.code, Code::kNotFound);
  EXPECT_TRUE(status.message.starts_with("memcbk://unknown: ") &&
              status.message.find("\nmemcbk://other: ") != std::string::npos);
  RegisterDebugCallback("mine", nullptr);
  PublishOne("b", 3);
  EXPECT_EQ(seen, std::vector<std::string>{"a:0:DebugIdentity float32[3]"});
}

TEST_F(DebugPublisherTest, LeavesADumpThatCameAfterItsStart) {
  const PublisherOptions options{{"file://" + scratch_.path().string()}};
  std::unique_ptr<DebugPublisher> late;
  ASSERT_OK(DebugPublisher::New(options, &late));
  ASSERT_OK(DebugPublisher::New(options, &publisher_));
  ASSERT_OK(PublishOne("first", 1));
  publisher_ = std::move(late);
  EXPECT_FALSE(PublishOne("second", 1).ok());
  EXPECT_EQ(TensorDump::Open(scratch_.path())->index().entries.at(0).tensor.key.node, "first");
}

TEST_F(DebugPublisherTest, TheBudgetHoldsUntilItIsReset) {
  for (const std::string scheme : {"file://", ""}) {
    const fs::path path = scratch_.path() / (scheme.empty() ? "file" : "folder");
    ASSERT_OK(
        DebugPublisher::New({.urls = {scheme + path.string()}, .max_bytes = 6000}, &publisher_));
    ASSERT_OK(PublishOne("first", 1000));
    EXPECT_GT(publisher_->disk_bytes(), 0);
    EXPECT_EQ(PublishOne("too_large", 1500).code, Code::kResourceExhausted);
    EXPECT_EQ(PublishOne("small", 1).code, Code::kResourceExhausted);
    publisher_->ResetDiskBudget();
    ASSERT_OK(PublishOne("last", 1000));
    ASSERT_OK(publisher_->Close());

    const auto dump = TensorDump::Open(path);
    ASSERT_EQ(dump->index().entries.size(), 2);
    EXPECT_EQ(dump->index().entries[1].run, 4);
    EXPECT_EQ(dump->Load(dump->index().entries[1]).Values<float>(), std::vector<float>(1000, 1));
    EXPECT_EQ(dump->index().losses.at(0), kLacksTensors);
  }
}

}  // namespace
}  // namespace tfreplay
