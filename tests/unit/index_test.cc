#include <gtest/gtest.h>

#include <random>

#include "format/recording_reader.h"
#include "format/recording_writer.h"
#include "report/json.h"
#include "support.h"

namespace tfreplay {
namespace {

constexpr ProcessId kIndexedProcess{1};

class CountedInput : public MemoryInput {
 public:
  CountedInput(std::string bytes, uint64_t& read) : MemoryInput(std::move(bytes)), read_(read) {}
  void ReadInto(uint64_t offset, char* out, size_t count) const override {
    read_ += count;
    MemoryInput::ReadInto(offset, out, count);
  }

 private:
  uint64_t& read_;
};

// A session with one callable. Its calls overlap, some fail, and the last never ends.
std::string IndexedFile(uint64_t calls) {
  std::string file;
  RecordingWriter writer(std::make_unique<MemoryOutput>(file));
  writer.Write(ProcessBegin{.process = kIndexedProcess, .tensorflow_version = "1.2"});
  writer.Write(FileSeen{1, "/a", FileSeen::Kind::kHashed, 7});
  writer.Write(Gap{kIndexedProcess, "lost"});
  writer.Write(CallBegin{CallId{1}, kIndexedProcess, 1, 10, {.kind = CallKind::kNewSession}});
  writer.Write(CallEnd{CallId{1}, 11, {.devices = {{"cpu", "CPU", 3}}}});
  writer.Write(CallBegin{
      CallId{2},
      kIndexedProcess,
      1,
      20,
      {.kind = CallKind::kMakeCallable, .session = CallId{1}, .callable_options = "\n\1x\22\1y"}});
  for (uint64_t id = 3; id <= calls; ++id) {
    const auto time = static_cast<int64_t>(10 * id);
    const Tensor value = Floats({static_cast<float>(id)});
    writer.Write(CallBegin{CallId{id},
                           kIndexedProcess,
                           time % 3,
                           time,
                           {.kind = CallKind::kRunCallable,
                            .session = CallId{1},
                            .handle = CallId{2},
                            .feeds = {value}}});
    writer.Write(
        CallEnd{CallId{id - 1},
                time + 1,
                {.status = {id % 7 == 0 ? Code::kUnknown : Code::kOk}, .outputs = {value}}});
    writer.Flush();
  }
  writer.Write(ProcessEnd{.unsampled_calls = 7, .dropped_calls = 2});
  writer.Write(ProgramEnd{3});
  writer.AddIndex(0);
  return file;
}

struct Look {
  std::string json;
  bool is_verified = false;
  uint64_t bytes_read = 0;
};

Look LookAt(const std::string& file, const CallRange& range, Reading reading) {
  Look look;
  RecordingReader source(std::make_unique<CountedInput>(file, look.bytes_read));
  std::vector<ListedCall> calls;
  const std::function list = [&](const WholeCall& call) {
    calls.push_back(ListedCall::Of(call, 0));
  };
  Inspection inspection{
      .summary = Summarise(source, range, reading, range != CallRange{} ? list : nullptr)};
  inspection.calls = calls;
  look.is_verified = std::exchange(inspection.summary.is_verified, true);
  look.json = ToJson(inspection);
  return look;
}

TEST(Index, SaysWhatReadingEverythingDoesAndReadsLittle) {
  constexpr uint64_t kCalls = 20'000;  // Enough for spans to be merged.
  const std::string file = IndexedFile(kCalls);
  std::vector<CallRange> ranges = {{}, {1, 1}, {kCalls, kCalls}};
  for (std::mt19937 random(1); ranges.size() < 12;) {
    const uint64_t first = 1 + random() % kCalls;
    ranges.push_back({first, first + random() % 20});
  }
  for (const CallRange& range : ranges) {
    const Look quick = LookAt(file, range, Reading::kByIndex);
    EXPECT_EQ(quick.json, LookAt(file, range, Reading::kEverything).json) << range.first;
    EXPECT_FALSE(quick.is_verified);
    EXPECT_LT(quick.bytes_read, file.size() / 20);
  }
}

TEST(Index, DamageToItCostsNothing) {
  const std::string file = IndexedFile(5);
  const Look sound = LookAt(file, {}, Reading::kEverything);
  uint64_t start = 0;
  std::memcpy(&start, &file[file.size() - sizeof(start)], sizeof(start));
  for (size_t at = start + kBlockHeaderSize; at < file.size() - kBlockHeaderSize - sizeof(start);
       ++at) {
    std::string damaged = file;
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
    EXPECT_EQ(LookAt(damaged, {}, Reading::kByIndex).json, sound.json) << at;
  }
}

}  // namespace
}  // namespace tfreplay
