#include <gtest/gtest.h>

#include <random>

#include "calls/summary.h"
#include "core/limits.h"
#include "format/recording_reader.h"
#include "format/recording_writer.h"
#include "format/stock_log_reader.h"
#include "format/stock_log_writer.h"
#include "format/tfrecord.h"
#include "proto/records.pb.h"
#include "support.h"

namespace tfreplay {
namespace {

constexpr ProcessId kProcess{1};

Tensor RandomTensor(std::mt19937& random, size_t most_elements) {
  const DType dtype =
      std::array{DType::kFloat32, DType::kInt64, DType::kUint8, DType::kInt16}[random() % 4];
  const size_t count = random() % most_elements;
  const unsigned variety = random() % 2 == 0 ? 256 : 2;
  std::string bytes(count * DTypeSize(dtype), '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() % variety);
  return {dtype, {static_cast<int64_t>(count)}, Bytes::Own(bytes)};
}

// A session that feeds each tensor and gets it back.
void WriteEchoes(const std::vector<Tensor>& tensors, EventSink& sink, bool flush_each) {
  sink.Write(ProcessBegin{.process = kProcess});
  sink.Write(CallBegin{CallId{1}, kProcess, 1, 1000, {.kind = CallKind::kNewSession}});
  sink.Write(CallEnd{CallId{1}, 1000, {}});
  for (int64_t number = 2; const Tensor& tensor : tensors) {
    const auto id = static_cast<CallId>(number);
    sink.Write(CallBegin{id,
                         kProcess,
                         1,
                         number * 2000,
                         {.kind = CallKind::kRun,
                          .session = CallId{1},
                          .feed_names = {"x"},
                          .fetch_names = {"y"},
                          .feeds = {tensor}}});
    sink.Write(CallEnd{id, number++ * 2000 + 1000, {.outputs = {tensor}}});
    if (flush_each) sink.Flush();
  }
  sink.Write(ProgramEnd{});
  sink.Flush();
}

std::string FileOf(const std::vector<Tensor>& tensors) {
  std::string file;
  RecordingWriter writer(std::make_unique<MemoryOutput>(file));
  WriteEchoes(tensors, writer, true);
  return file;
}

struct Found {
  bool complete = false;
  std::map<uint64_t, std::string> outputs;  // By the index of the tensor.
};

template <typename Reader>
Found Read(const std::string& file) {
  Found reading;
  try {
    Reader reader(std::make_unique<MemoryInput>(file));
    reading.complete = Summarise(reader, {}, Reading::kEverything, [&](const WholeCall& call) {
                         if (!call.end || call.end->response.outputs.empty() ||
                             !call.end->response.outputs[0].has_value())
                           return;
                         reading.outputs[call.begin.time_ns / 2000 - 2] =
                             call.end->response.outputs[0].bytes();
                       }).complete();
  } catch (const Error&) {
    reading.complete = false;
  }
  return reading;
}

void ExpectNothingWrong(const Found& reading, const std::vector<Tensor>& tensors) {
  for (const auto& [index, bytes] : reading.outputs) ASSERT_EQ(bytes, tensors.at(index).bytes());
  ASSERT_TRUE(!reading.complete || reading.outputs.size() == tensors.size());
}

std::vector<Tensor> SmallTensors() {
  return {Floats({1, 2}), Floats(std::vector<float>(2000, 3)), Tensor::FromString("text")};
}

TEST(Recording, RandomTensorsComeBack) {
  std::mt19937 random(3);
  std::vector<Tensor> tensors;
  for (const size_t most : {3, 100, 5000, 100000, 2000000}) {
    for (int i = 0; i < 4; ++i) tensors.push_back(RandomTensor(random, most));
  }
  const Found reading = Read<RecordingReader>(FileOf(tensors));
  EXPECT_TRUE(reading.complete);
  ExpectNothingWrong(reading, tensors);
}

TEST(Recording, ARepeatedTensorIsStoredOnce) {
  std::mt19937 random(4);
  std::vector<uint32_t> noise(100000);
  for (uint32_t& word : noise) word = random();
  const Tensor tensor = Tensor::FromValues(DType::kUint32, {100000}, noise);
  EXPECT_LT(FileOf(std::vector<Tensor>(20, tensor)).size(), tensor.bytes().size() * 1.01);
}

// `variety` is how many values a byte takes. Below about 80, the bytes compress.
std::string Noise(size_t size, unsigned variety = 256) {
  static std::mt19937_64 random(5);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() % variety);
  return bytes;
}

Tensor ByteTensor(std::string bytes) {
  const auto size = static_cast<int64_t>(bytes.size());
  return {DType::kUint8, {size}, Bytes::Own(std::move(bytes))};
}

// What the later tensors add to a file that holds the first, once all have been read back.
size_t CostAfterFirst(const std::vector<Tensor>& tensors) {
  const std::string file = FileOf(tensors);
  const Found reading = Read<RecordingReader>(file);
  EXPECT_TRUE(reading.complete);
  ExpectNothingWrong(reading, tensors);
  return file.size() - FileOf({tensors.front()}).size();
}

TEST(Recording, AValueWithinAnotherIsStoredOnceWhicheverComesFirst) {
  for (const unsigned variety : {256, 32}) {
    const std::string weight = Noise(5'000'000, variety);
    const Tensor checkpoint = ByteTensor(Noise(1001) + weight + Noise(77));
    EXPECT_LT(CostAfterFirst({checkpoint, ByteTensor(weight)}), 30'000);
    EXPECT_LT(CostAfterFirst({ByteTensor(weight), checkpoint}), 30'000);
  }
}

TEST(Recording, OnlyTheChangedPartsOfAValueAreStored) {
  std::string table = Noise(2'000'000);
  std::vector<Tensor> versions;
  for (size_t step = 0; step <= 20; ++step) {
    ++table[step * 99'991];
    versions.push_back(ByteTensor(table));
  }
  EXPECT_LT(CostAfterFirst(versions), 20 * 8000);
}

TEST(Recording, ASmallValueDoesNotMakeAReaderUnpackALargePiece) {
  const std::string text = Noise(1'000'000, 32);
  EXPECT_GT(CostAfterFirst({ByteTensor(text), ByteTensor(text.substr(5000, 40'000))}), 20'000);
}

TEST(Recording, DamageCostsOnlyTheValuesWhoseSlicesItHits) {
  const std::string whole = Noise(400'000);
  const std::vector<Tensor> tensors = {ByteTensor(whole), ByteTensor(whole.substr(0, 200'000)),
                                       ByteTensor(whole.substr(200'000))};
  std::string file = FileOf(tensors);
  ++file.at(file.find(whole.substr(100'000, 100)));
  const Found reading = Read<RecordingReader>(file);
  EXPECT_FALSE(reading.complete);
  EXPECT_EQ(reading.outputs.size(), 1);
  ExpectNothingWrong(reading, tensors);
}

TEST(Recording, ASliceMustLieWithinAPiece) {
  for (const Slice slice : {Slice{kFileHeaderSize, 1, 5000}, Slice{kFileHeaderSize, UINT64_MAX, 2},
                            Slice{kFileHeaderSize + 1, 0, 9}, Slice{UINT64_MAX - 8, 0, 9}}) {
    std::string file;
    BlockWriter writer(std::make_unique<MemoryOutput>(file), kFileMagic);
    stored::Record record;
    stored::Blob& blob = *record.mutable_file_content()->mutable_bytes();
    writer.Store(Noise(5000), 1, blob);
    blob.Clear();
    blob.set_pieces_size(slice.size);
    for (const uint64_t number : {slice.piece, slice.start, slice.size}) blob.add_slices(number);
    writer.AddRecord(record.SerializeAsString());
    writer.Flush();
    const Event first = RecordingReader(std::make_unique<MemoryInput>(file)).Next().value_or(Gap{});
    EXPECT_EQ(std::get<Damage>(first).kind, Damage::Kind::kCorruption);
  }
}

TEST(Recording, EveryCutIsNoticedAndKeepsWhatCameBefore) {
  const auto tensors = SmallTensors();
  const std::string file = FileOf(tensors);
  size_t kept = 0;
  for (size_t size = 0; size < file.size(); ++size) {
    const Found reading = Read<RecordingReader>(file.substr(0, size));
    ASSERT_FALSE(reading.complete) << size;
    ExpectNothingWrong(reading, tensors);
    ASSERT_GE(reading.outputs.size(), std::exchange(kept, reading.outputs.size()));
  }
  EXPECT_EQ(kept, tensors.size());
}

TEST(Recording, EveryFlippedBitIsNoticedOrHarmlessAndCostsOneBlock) {
  const auto tensors = SmallTensors();
  const std::string file = FileOf(tensors);
  for (size_t bit = 0; bit < file.size() * 8; ++bit) {
    std::string damaged = file;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    const Found reading = Read<RecordingReader>(damaged);
    ExpectNothingWrong(reading, tensors);
    ASSERT_TRUE(bit / 8 < kFileHeaderSize || reading.outputs.size() >= tensors.size() - 1) << bit;
  }
}

TEST(Recording, AMissingOrAddedBlockIsNoticed) {
  const std::string file = FileOf(SmallTensors());
  const size_t second = file.find(kBlockMagic, kFileHeaderSize + 1);
  EXPECT_FALSE(
      Read<RecordingReader>(file.substr(0, kFileHeaderSize) + file.substr(second)).complete);
  EXPECT_FALSE(Read<RecordingReader>(file + file).complete);
  EXPECT_FALSE(Read<RecordingReader>(file + "\n").complete);
}

TEST(Recording, AFullDiskKeepsWhatWasFlushed) {
  const auto tensors = SmallTensors();
  std::string file;
  RecordingWriter writer(std::make_unique<MemoryOutput>(file, FileOf(tensors).size() - 1));
  EXPECT_THROW(WriteEchoes(tensors, writer, true), Error);
  const Found reading = Read<RecordingReader>(file);
  EXPECT_FALSE(reading.complete);
  EXPECT_EQ(reading.outputs.size(), tensors.size());
}

TEST(Recording, UnknownBlocksAndRecordsAreSkipped) {
  std::string file = FileHeader();
  const auto add_block = [&](BlockKind kind, const std::string& content) {
    const auto size = static_cast<uint32_t>(content.size());
    file += BlockHeader{.kind = kind,
                        .stored_size = size,
                        .size = size,
                        .checksum = ContentHash::Of(content).low}
                .Encode(file.size());
    file += content;
  };
  add_block(BlockKind{77}, "from the future");
  add_block(BlockKind::kRecords,
            {3, '\xfa', 6, 0, 2, 8 << 3 | 2, 0});  // Field 111, then a ProgramEnd.
  EXPECT_TRUE(Read<RecordingReader>(file).complete);
}

TEST(Recording, AValueLargerThanMemoryIsRefusedBeforeItIsRead) {
  stored::Record record;
  stored::Blob& blob = *record.mutable_call_end()->add_outputs()->mutable_value();
  blob.set_pieces_size(kMostRecordBytes + kPieceSize);
  blob.mutable_piece_offsets()->Resize(kMostRecordBytes / kPieceSize + 1, kFileHeaderSize);
  std::string file;
  BlockWriter writer(std::make_unique<MemoryOutput>(file), kFileMagic);
  writer.AddRecord(record.SerializeAsString());
  writer.Flush();
  const Event first = RecordingReader(std::make_unique<MemoryInput>(file)).Next().value_or(Gap{});
  EXPECT_NE(std::get<Damage>(first).reason.find("the limit"), std::string::npos);
}

TEST(Recording, ABlockMayNotClaimFarMoreThanItStores) {
  const BlockHeader bomb{.codec = Codec::kZstd, .stored_size = 40'000, .size = 1 << 30};
  EXPECT_FALSE(BlockHeader::Decode(bomb.Encode(16), 16));
  // The writer keeps to that with records that would shrink so far.
  std::string file;
  RecordingWriter writer(std::make_unique<MemoryOutput>(file));
  writer.Write(Gap{.reason = std::string(2 * kPieceSize, 'a')});
  writer.Flush();
  const Event first =
      RecordingReader(std::make_unique<MemoryInput>(file)).Next().value_or(Damage{});
  EXPECT_EQ(std::get<Gap>(first).reason.size(), 2 * kPieceSize);
}

TEST(Recording, ALaterVersionAsksForAnUpgrade) {
  const std::string header = std::string(kFileMagic) + std::string{3, 0, 0, 0} + "\xfc\xff\xff\xff";
  try {
    RecordingReader reader(std::make_unique<MemoryInput>(header));
    FAIL();
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("upgrade"), std::string::npos);
  }
}

TEST(StockLog, Crc32cOfTheStandardCheckString) { EXPECT_EQ(Crc32c("123456789"), 0xe3069283); }

TEST(StockLog, EveryFlippedBitIsNoticed) {
  const std::vector<Tensor> tensors = {Floats({1, 2}), Tensor::FromString("text")};
  std::string file;
  StockLogWriter writer(std::make_unique<MemoryOutput>(file));
  WriteEchoes(tensors, writer, false);
  ASSERT_EQ(Read<StockLogReader>(file).outputs.size(), tensors.size());
  for (size_t bit = 0; bit < file.size() * 8; ++bit) {
    std::string damaged = file;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    const Found reading = Read<StockLogReader>(damaged);
    ASSERT_FALSE(reading.complete) << bit;
    ASSERT_GE(reading.outputs.size(), tensors.size() - 1) << bit;
    ExpectNothingWrong(reading, tensors);
  }
}

}  // namespace
}  // namespace tfreplay
