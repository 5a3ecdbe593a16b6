// Writes our own dump format: all runs in one file of blocks, with a repeated large value stored
// once.
#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include "format/block_writer.h"
#include "proto/dump.pb.h"
#include "tfdbg/destination.h"
#include "tfdbg/events.h"
#include "tfdbg/watched_summary.h"

namespace tfreplay {
namespace {

void Describe(const DebugTensor& tensor, stored::DumpTensor& to) {
  to.set_node(tensor.key.node);
  to.set_slot(tensor.key.slot);
  to.set_debug_op(tensor.key.debug_op);
  to.set_device(tensor.device);
  to.set_op(tensor.op);
  to.set_iteration(tensor.iteration);
  to.set_time_us(tensor.time_us);
  to.mutable_tensor()->set_dtype(static_cast<int32_t>(tensor.value.dtype()));
  for (const int64_t size : tensor.value.shape()) to.mutable_tensor()->add_shape(size);
  if (!tensor.value.has_value()) return;

  const TensorSummary summary =
      tensor.summary ? *tensor.summary : WatchedSummary(tensor.key, tensor.value);
  stored::DumpSummary& numbers = *to.mutable_summary();
  numbers.set_min(summary.min);
  numbers.set_max(summary.max);
  numbers.set_mean(summary.mean);
  numbers.set_nans(summary.nans);
  numbers.set_positive_infinities(summary.positive_infinities);
  numbers.set_negative_infinities(summary.negative_infinities);
  numbers.set_zeros(summary.zeros);
  numbers.set_hash(summary.hash);
}

// The file is created at the first record, so a dump with no tensors leaves no file.
class DumpFileWriter final : public Destination {
 public:
  DumpFileWriter(const std::string& path, const PublisherOptions& options, DiskBudget& budget)
      : path_(fs::absolute(path)),
        overwrite_(options.overwrite ? Overwrite::kAllow : Overwrite::kRefuse),
        budget_(budget) {
    CheckOverwrite(path, overwrite_);
  }

  std::unique_ptr<RunSink> Begin(const CoreMetadata& metadata, uint64_t number) override;

  // `blob`, unless it is null, is part of the record and gets `bytes`.
  void Write(const stored::DumpRecord& record, stored::Blob* blob = nullptr,
             std::string_view bytes = {}) {
    // An upper bound, which covers block headers, offsets, and the file's own header and last
    // record.
    const uint64_t most = record.ByteSizeLong() + bytes.size() +
                          (bytes.size() / kPieceSize + 4) * 2 * kBlockHeaderSize;
    if (!budget_.HasRoomFor(most)) Flush();
    try {
      budget_.Take(most);
    } catch (const PublishError&) {
      lacks_tensors_ = true;
      throw;
    }
    Use([&] {
      charged_ += most;
      if (!writer_) writer_.emplace(OutputFile::Create(path_, overwrite_), kDumpMagic);
      if (blob != nullptr) writer_->Store(bytes, 1, *blob);
      writer_->AddRecord(record.SerializeAsString());
    });
  }

  // Also returns to the budget what Write took beyond the file's real size.
  void Flush() {
    Use([&] {
      if (!writer_) return;
      writer_->Flush();
      const uint64_t needed = std::min(charged_, writer_->size() + 2 * kBlockHeaderSize);
      budget_.GiveBack(std::exchange(charged_, needed) - needed);
    });
  }

  void Close() override {
    stored::DumpRecord end;
    end.set_end_of_file(true);
    end.set_lacks_tensors(lacks_tensors_);
    if (!failure_.empty()) return;
    Use([&] {
      if (writer_) writer_->AddRecord(end.SerializeAsString());
    });
    Flush();
  }

 private:
  // After a failed write the file's offsets are wrong, so nothing more may follow.
  void Use(const std::function<void()>& action) {
    const std::lock_guard lock(mutex_);
    if (!failure_.empty()) throw Error(failure_);
    try {
      action();
    } catch (const std::exception& error) {
      failure_ = error.what();
      throw;
    }
  }

  const fs::path path_;
  const Overwrite overwrite_;
  DiskBudget& budget_;
  std::mutex mutex_;
  std::optional<BlockWriter> writer_;
  uint64_t charged_ = 0;
  std::atomic<bool> lacks_tensors_{false};
  std::string failure_;
};

// A run that has no tensor leaves nothing.
class DumpFileRun final : public RunSink {
 public:
  DumpFileRun(DumpFileWriter& file, const CoreMetadata& metadata, uint64_t number)
      : file_(file), metadata_(metadata), number_(number) {}

  void PutGraph(const std::string& device, const std::string& graph_def) override {
    waiting_graphs_[device] = graph_def;
    if (has_begun_) WriteGraphs();
  }

  std::optional<Tensor> Put(const DebugTensor& tensor) override {
    if (!std::exchange(has_begun_, true)) {
      stored::DumpRecord begin = NewRecord();
      begin.mutable_begin()->set_core_metadata(CoreMetadataJson(metadata_));
      file_.Write(begin);
      WriteGraphs();
    }
    stored::DumpRecord record = NewRecord();
    Describe(tensor, *record.mutable_tensor());
    file_.Write(record,
                tensor.value.has_value()
                    ? record.mutable_tensor()->mutable_tensor()->mutable_value()
                    : nullptr,
                tensor.value.bytes());
    return std::nullopt;
  }

  void Close() override {
    if (has_begun_) file_.Flush();
  }

 private:
  [[nodiscard]] stored::DumpRecord NewRecord() const {
    stored::DumpRecord record;
    record.set_run(number_);
    return record;
  }

  void WriteGraphs() {
    for (const auto& [device, graph_def] : std::exchange(waiting_graphs_, {})) {
      stored::DumpRecord record = NewRecord();
      record.mutable_graph()->set_device(device);
      file_.Write(record, record.mutable_graph()->mutable_graph(), graph_def);
    }
  }

  DumpFileWriter& file_;
  const CoreMetadata metadata_;
  const uint64_t number_;
  bool has_begun_ = false;
  std::map<std::string, std::string> waiting_graphs_;
};

std::unique_ptr<RunSink> DumpFileWriter::Begin(const CoreMetadata& metadata, uint64_t number) {
  return std::make_unique<DumpFileRun>(*this, metadata, number);
}

}  // namespace

std::unique_ptr<Destination> DumpFileDestination(const std::string& path,
                                                 const PublisherOptions& options,
                                                 DiskBudget& budget) {
  return std::make_unique<DumpFileWriter>(path, options, budget);
}

}  // namespace tfreplay
