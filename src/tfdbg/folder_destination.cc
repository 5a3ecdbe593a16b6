// Serves file:// URLs, in the layout that TensorFlow's DebugDumpDir reads.
#include <fcntl.h>
#include <unistd.h>

#include <fmt/core.h>
#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include "base/descriptor.h"
#include "base/file.h"
#include "base/text.h"
#include "core/epoch.h"
#include "format/block.h"
#include "graph/tensor_name.h"
#include "tfdbg/destination.h"
#include "tfdbg/dump_names.h"
#include "tfdbg/events.h"

namespace tfreplay {
namespace {

// DebugDumpDir looks for each file's node in the graph, so a node whose file has a stand-in name is
// renamed there too.
std::string WithSafeNames(const std::string& graph_def) {
  tf::GraphDef graph;
  if (!graph.ParseFromString(graph_def)) return graph_def;
  for (tf::NodeDef& node : *graph.mutable_node()) {
    if (std::string safe = SafeNodeName(node.name());
        safe != node.name() && !node.name().starts_with(kDebugNodePrefix))
      (*node.mutable_attr())[kRealNameAttr].set_s(std::exchange(*node.mutable_name(), safe));
    for (std::string& input : *node.mutable_input()) {
      const std::string_view source = TensorName::Parse(input).node;
      if (!source.starts_with(kDebugNodePrefix))
        input.replace(source.data() - input.data(), source.size(), SafeNodeName(source));
    }
  }
  return graph.SerializeAsString();
}

// What earlier dumps have left in a root.
std::vector<fs::path> DumpsIn(const fs::path& root, bool includes_runs = true) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(root, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(kDumpPrefix)) found.push_back(entry.path());
    if (includes_runs && RunOfFolder(name))
      std::ranges::move(
          entry.is_symlink() ? std::vector{entry.path()} : DumpsIn(entry.path(), false),
          std::back_inserter(found));
  }
  return found;
}

// A run that has no tensor leaves nothing.
class FolderRun final : public RunSink {
 public:
  FolderRun(fs::path root, const CoreMetadata& metadata, DiskBudget& budget,
            std::function<void()> prepare)
      : root_(std::move(root)),
        metadata_(metadata),
        budget_(budget),
        prepare_(std::move(prepare)) {}

  void PutGraph(const std::string& device, const std::string& graph_def) override {
    waiting_graphs_[device] = graph_def;
    if (has_begun_) WriteGraphs();
  }

  std::optional<Tensor> Put(const DebugTensor& tensor) override {
    constexpr size_t kLargestEvent = INT32_MAX;
    if (tensor.value.bytes().size() > kLargestEvent - (size_t{1} << 20))
      throw PublishError(
          Code::kOutOfRange,
          tensor.key.ToString() +
              " is over the 2 GiB that an Event holds; write to a plain path instead",
          PublishError::Scope::kTensor);
    if (!std::exchange(has_begun_, true)) Begin();
    ForEachChunk(tensor, SIZE_MAX, [&](const tf::Event& event) {
      Write(root_ / FolderOfDevice(tensor.device) / PathOfTensor(tensor.key, tensor.time_us),
            event);
    });
    return std::nullopt;
  }

 private:
  void Begin() {
    prepare_();
    Write(root_ / fmt::format("{}sessionrun{:014}_{}", kCoreMetadataPrefix,
                              metadata_.session_run_index, EpochUs()),
          CoreMetadataEvent(CoreMetadataJson(metadata_)));
    WriteGraphs();
  }

  void WriteGraphs() {
    for (const auto& [device, graph_def] : std::exchange(waiting_graphs_, {})) {
      tf::Event event;
      event.set_wall_time(static_cast<double>(EpochUs()));
      event.set_graph_def(WithSafeNames(graph_def));
      const fs::path path = Write(root_ / FolderOfDevice(device) /
                                      fmt::format("{}hash{}_{}", kGraphPrefix,
                                                  ContentHash::Of(graph_def).low, TimeOf(event)),
                                  event);
      if (const fs::path old = std::exchange(graph_files_[device], path); !old.empty()) {
        budget_.GiveBack(fs::file_size(old));
        fs::remove(old);
      }
    }
  }

  void MarkIncomplete() const {
    std::error_code ignored;
    fs::create_directories(root_, ignored);
    const Descriptor mark(
        open((root_ / kIncompleteMark).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  }

  // Returns the path, to which a clash adds a number.
  fs::path Write(const fs::path& wanted, const tf::Event& event) {
    try {
      return WriteWhole(wanted, event);
    } catch (const std::exception&) {
      MarkIncomplete();
      throw;
    }
  }

  fs::path WriteWhole(const fs::path& wanted, const tf::Event& event) {
    std::string bytes;
    if (!event.SerializeToString(&bytes))
      throw PublishError(Code::kOutOfRange,
                         wanted.string() + " would be over the 2 GiB that an Event holds",
                         PublishError::Scope::kTensor);
    budget_.Take(bytes.size());
    fs::path path = wanted;
    const auto create = [&] {
      return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    };
    Descriptor file = create();
    if (std::error_code error; !file && errno == ENOENT) {
      fs::create_directories(path.parent_path(), error);
      errno = error.value();
      if (!error) file = create();
    }
    for (int clash = 1; !file && errno == EEXIST && fs::exists(path); ++clash) {
      path = wanted.string() + "-" + std::to_string(clash);
      file = create();
    }
    if (file && WriteAll(file.get(), bytes)) return path;
    const int reason = errno;
    if (file) unlink(path.c_str());
    budget_.GiveBack(bytes.size());
    errno = reason;
    ThrowSystemError("cannot write under " + root_.string());
  }

  const fs::path root_;
  const CoreMetadata metadata_;
  DiskBudget& budget_;
  const std::function<void()> prepare_;
  bool has_begun_ = false;
  std::map<std::string, std::string> waiting_graphs_;
  std::map<std::string, fs::path> graph_files_;
};

class Folder final : public Destination {
 public:
  Folder(const std::string& root, const PublisherOptions& options, DiskBudget& budget)
      : root_(fs::absolute(root)),
        single_run_(options.single_run),
        overwrites_(options.overwrite),
        budget_(budget) {
    CheckRoot();
  }

  std::unique_ptr<RunSink> Begin(const CoreMetadata& metadata, uint64_t number) override {
    if (single_run_ && has_run_.exchange(true))
      throw PublishError(Code::kFailedPrecondition,
                         "its folder holds only a single run, which has already been written");
    return std::make_unique<FolderRun>(
        single_run_ ? root_ : root_ / fmt::format("{}{}", kRunPrefix, number), metadata, budget_,
        [this] { RemoveEarlierDumps(); });
  }

 private:
  void CheckRoot() const {
    if (!overwrites_ && !DumpsIn(root_).empty())
      throw Error(root_.string() +
                  " holds a dump already; choose another folder, or pass --force to replace it");
  }

  // Called at a run's first tensor, so that an earlier dump is removed only once there is a new
  // one.
  void RemoveEarlierDumps() {
    const std::lock_guard lock(mutex_);
    if (!is_clear_) CheckRoot();
    if (std::exchange(is_clear_, true) || !overwrites_) return;
    for (const fs::path& path : DumpsIn(root_)) {
      fs::remove_all(path);
      if (path.parent_path().filename().native().starts_with(kRunPrefix))
        rmdir(path.parent_path().c_str());
    }
  }

  const fs::path root_;
  const bool single_run_;
  const bool overwrites_;
  DiskBudget& budget_;
  std::atomic<bool> has_run_{false};
  std::mutex mutex_;
  bool is_clear_ = false;
};

}  // namespace

std::unique_ptr<Destination> FolderDestination(const std::string& root,
                                               const PublisherOptions& options,
                                               DiskBudget& budget) {
  return std::make_unique<Folder>(root, options, budget);
}

}  // namespace tfreplay
