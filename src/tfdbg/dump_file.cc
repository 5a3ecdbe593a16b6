// Reads our own dump format. The records serve as the index, so listing and filtering read no large
// value.
#include <algorithm>
#include <deque>
#include "calls/whole_calls.h"
#include "core/assertion.h"
#include "format/block_reader.h"
#include "proto/dump.pb.h"
#include "tfdbg/dump.h"
#include "tfdbg/events.h"

namespace tfreplay {
namespace {

DebugTensor Described(const stored::DumpTensor& from) {
  const stored::Tensor& type = from.tensor();
  DebugTensor tensor{
      {from.node(), from.slot(), from.debug_op()},
      Tensor::Opaque(static_cast<DType>(type.dtype()), {type.shape().begin(), type.shape().end()}),
      from.device(),
      from.time_us(),
      from.op(),
      from.iteration()};
  if (const stored::DumpSummary& s = from.summary(); from.has_summary())
    tensor.summary = {
        s.min(),   s.max(), s.mean(), s.nans(), s.positive_infinities(), s.negative_infinities(),
        s.zeros(), s.hash()};
  return tensor;
}

class DumpFile final : public TensorDump, private BlockReader {
 public:
  explicit DumpFile(std::unique_ptr<InputFile> file) : BlockReader(std::move(file), kDumpMagic) {
    while (Advance()) {
    }
    std::ranges::stable_sort(index_.entries, {}, &DumpEntry::run);
  }

  Tensor Load(const DumpEntry& entry) override {
    const Tensor& type = entry.tensor.value;
    const auto& blob = values_.at(entry.place);
    return blob ? Tensor(type.dtype(), type.shape(), Read(*blob)) : type;
  }

  std::vector<tf::GraphDef> GraphsOf(uint64_t run) override {
    std::vector<tf::GraphDef> graphs;
    for (const auto& [device, blob] : graphs_[run]) {
      if (!graphs.emplace_back().ParseFromString(std::string(Read(blob).view)))
        throw Error("a graph in the dump is not a valid GraphDef");
    }
    return graphs;
  }

 private:
  using BlockReader::Load;

  Bytes Read(stored::Blob blob) {
    auto bytes = BlockReader::Load(blob, Use::kOther);
    TFREPLAY_ASSERT(bytes || !index_.losses.empty());  // Load reports whatever it cannot read.
    if (!bytes) throw Error(index_.losses.back());
    return std::move(*bytes);
  }

  std::optional<bool> TakeRecord(std::string_view bytes) override {
    stored::DumpRecord record;
    if (!record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      throw Error("a record does not parse");
    if (record.has_begin())
      index_.runs[record.run()] = ParseCoreMetadata(record.begin().core_metadata());
    if (record.has_graph()) graphs_[record.run()][record.graph().device()] = record.graph().graph();
    if (record.has_tensor()) {
      index_.runs.try_emplace(record.run());  // In case its first record was lost.
      index_.entries.push_back({record.run(), Described(record.tensor()), values_.size()});
      const stored::Tensor& tensor = record.tensor().tensor();
      values_.push_back(tensor.has_value() ? std::optional(tensor.value()) : std::nullopt);
    }
    if (record.lacks_tensors()) index_.losses.emplace_back(kLacksTensors);
    return record.end_of_file();
  }

  void TakeDamage(Damage damage) override {
    index_.losses.push_back(DescribeLoss(damage).value_or(""));
  }

  std::deque<std::optional<stored::Blob>> values_;
  std::map<uint64_t, std::map<std::string, stored::Blob>> graphs_;
};

}  // namespace

std::unique_ptr<TensorDump> OpenDumpFile(const fs::path& path) {
  auto file = InputFile::Open(path);
  return file->Read(0, kDumpMagic.size()) == kDumpMagic
             ? std::make_unique<DumpFile>(std::move(file))
             : nullptr;
}

}  // namespace tfreplay
