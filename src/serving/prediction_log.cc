#include "serving/prediction_log.h"

#include <fmt/core.h>

#include <deque>

#include "base/text.h"
#include "format/tfrecord.h"
#include "format/unpacking.h"
#include "model/loading.h"
#include "model/model_file.h"
#include "proto/serving.pb.h"
#include "serving/logged_call.h"
#include "serving/served_version.h"

namespace tfreplay {
namespace {

std::optional<tf::PredictionLog> FirstEntry(const InputFile& file) {
  if (!TfRecordLength(file, 0)) return std::nullopt;
  const auto read = ReadTfRecord(file, 0);
  const auto* record = std::get_if<std::string>(&read);
  tf::PredictionLog entry;
  // A stock log's records have fields that these lack, and a tf.Example has only the first.
  if (record == nullptr || !entry.ParseFromString(*record) || !entry.unknown_fields().empty())
    return std::nullopt;
  const bool has_request = entry.predict().has_request() || entry.classify().has_request() ||
                           entry.regress().has_request() || entry.session_run().has_request() ||
                           entry.multi_inference().has_request() || entry.has_predict_streamed();
  return has_request ? std::optional(std::move(entry)) : std::nullopt;
}

using ServedCounts = std::map<ServedVersion, uint64_t>;

// How many requests each version answered. Damage ends the count, and the stream reports it.
ServedCounts CountServed(const InputFile& file) {
  ServedCounts counts;
  for (uint64_t offset = 0; offset < file.size();) {
    const auto read = ReadTfRecord(file, offset);
    const auto* record = std::get_if<std::string>(&read);
    tf::PredictionLog entry;
    if (record == nullptr || !entry.ParseFromString(*record)) break;
    ++counts[ServedVersionOf(entry)];
    offset += record->size() + kTfRecordOverhead;
  }
  return counts;
}

// A warm-up file belongs to the model that holds it, whatever it names. A log that lies in one
// version's folder may have been written by another.
fs::path FolderNear(const fs::path& log, const ServedVersion& served,
                    const std::set<ServedVersion>& all) {
  fs::path folder = fs::absolute(log).lexically_normal().parent_path();
  if (folder.filename() == "assets.extra" && FindSavedModel(folder.parent_path()))
    return folder.parent_path();
  if (served.version && ParseNumber<uint64_t>(folder.filename().native()) && FindSavedModel(folder))
    folder = folder.parent_path();
  if (fs::path found = FolderOfVersion(folder, served, all); FindSavedModel(found)) return found;
  throw Error(log.string() +
              " holds TensorFlow Serving's requests, but there is not exactly one SavedModel "
              "beside it; name their model with --model DIR");
}

// One SavedModel, in a session of its own.
struct LoadedModel {
  fs::path folder;
  std::map<std::string, ModelSignature> signatures;
  std::vector<Request> start;
  CallId session = CallId::kNone;
};

class PredictionLogStream final : public Recording {
 public:
  // `counts` saves a pass over the file, if they are known.
  PredictionLogStream(const fs::path& path, ModelOptions options, ServedCounts counts = {})
      : path_(path),
        options_(std::move(options)),
        file_(OpenUnpacked(path)),
        counts_(counts.empty() ? CountServed(*file_) : std::move(counts)) {
    if (counts_.empty()) counts_[{}] = 0;
    std::set<ServedVersion> all;
    for (const auto& [served, count] : counts_) all.insert(served);
    for (const auto& [served, count] : counts_) {
      const fs::path folder = options_.served_model.empty()
                                  ? FolderNear(path, served, all)
                                  : FolderOfVersion(options_.served_model, served, all);
      const LoadedModel& model = *(by_version_[served] = &Load(folder));
      if (served != ServedVersion{})
        descriptions_.push_back(fmt::format("the log has {} for {}; here {} answers them",
                                            Count(count, "request"), served.ToString(),
                                            model.folder.native()));
    }
    PredictionLogStream::Rewind(TensorValues::kRead);
  }

  [[nodiscard]] const std::vector<std::string>& descriptions() const { return descriptions_; }
  [[nodiscard]] SourceKind kind() const override { return SourceKind::kPredictionLog; }
  [[nodiscard]] std::vector<fs::path> own_folders() const override { return folders_; }
  [[nodiscard]] std::unique_ptr<Recording> Reopen() const override {
    return std::make_unique<PredictionLogStream>(path_, options_, counts_);
  }

  void Rewind(TensorValues /*values*/) override {
    offset_ = calls_ = entries_ = 0;
    has_ended_ = false;
    take_ = TensorTaker(MostUnpackedBytes(file_->size()));
    events_ = {ProcessBegin{.process = kProcess, .working_directory = fs::current_path()}};
    // The server answered, so it had loaded the model.
    for (auto& [folder, model] : models_) {
      model.session = CallId{calls_ + 1};
      for (const Request& request : model.start) Add({request, {}}, model.session);
    }
  }

  std::optional<Event> Next() override {
    if (events_.empty() && !has_ended_) ReadEntry();
    if (events_.empty()) return std::nullopt;
    Event event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

 private:
  static constexpr ProcessId kProcess{1};

  LoadedModel& Load(const fs::path& folder) {
    const auto [entry, is_new] = models_.try_emplace(FindSavedModel(folder).value_or(folder));
    if (!is_new) return entry->second;
    std::vector<std::string> tags = options_.tags;
    if (const auto first = FirstEntry(*file_); first && tags.empty())
      tags.assign(first->metadata().tags().begin(), first->metadata().tags().end());
    auto model = LoadModelFile(folder, tags);
    if (!model || model->kind != "SavedModel")
      throw Error(folder.string() +
                  " is not a SavedModel; name the one that served these requests");
    FlattenRegressions(model->meta_graph);
    const Loading loading = PlanLoading(*model, "", Tables::kNeeded);
    folders_.insert(folders_.end(), loading.folders.begin(), loading.folders.end());
    LoadedModel& loaded = entry->second = {
        model->path.parent_path(),
        SignaturesOf(model->meta_graph),
        {{.kind = CallKind::kNewSession, .config = ModelConfig()},
         {.kind = CallKind::kCreate, .graph = model->meta_graph.graph_def().SerializeAsString()}}};
    loaded.start.insert(loaded.start.end(), loading.calls.begin(), loading.calls.end());
    return loaded;
  }

  void Add(LoggedCall call, CallId session) {
    const CallId id{++calls_};
    if (call.request.kind != CallKind::kNewSession) call.request.session = session;
    events_.emplace_back(CallBegin{id, kProcess, 0, 0, std::move(call.request)});
    events_.emplace_back(CallEnd{id, 0, std::move(call.response)});
  }

  void End(Event last) {
    events_.push_back(std::move(last));
    has_ended_ = true;
  }

  void ReadEntry() {
    if (offset_ == file_->size()) return End(ProgramEnd{});
    const auto read = ReadTfRecord(*file_, offset_);
    const auto* record = std::get_if<std::string>(&read);
    if (record == nullptr) return End(std::get<Damage>(read));
    tf::PredictionLog entry;
    if (!entry.ParseFromString(*record))
      return End(
          Damage{Damage::Kind::kCorruption, offset_, "a record is not a valid PredictionLog"});
    offset_ += record->size() + kTfRecordOverhead;
    ++entries_;
    const auto found = by_version_.find(ServedVersionOf(entry));
    if (found == by_version_.end())
      throw Error(path_.string() + " changed while it was read; replay a copy of it");
    const LoadedModel& model = *found->second;
    try {
      if (auto call = ReadLoggedCall(entry, model.signatures, take_))
        return Add(std::move(*call), model.session);
    } catch (const Error& error) {
      throw Error(fmt::format("request {} of {} does not fit {}: {} (--model names another model)",
                              entries_, path_.native(), model.folder.native(), error.what()));
    }
    events_.emplace_back(
        Gap{kProcess, "the log has streamed or unknown kinds of request, which cannot be run"});
  }

  fs::path path_;
  ModelOptions options_;
  std::unique_ptr<InputFile> file_;
  ServedCounts counts_;
  std::map<fs::path, LoadedModel> models_;
  std::map<ServedVersion, const LoadedModel*> by_version_;
  std::vector<std::string> descriptions_;
  std::vector<fs::path> folders_;

  std::deque<Event> events_;
  TensorTaker take_;
  uint64_t offset_ = 0;
  uint64_t calls_ = 0;
  uint64_t entries_ = 0;
  bool has_ended_ = false;
};

}  // namespace

bool IsPredictionLog(const fs::path& path) {
  std::error_code ignored;
  return !fs::is_directory(path, ignored) && FirstEntry(*OpenUnpacked(path));
}

std::unique_ptr<Recording> OpenPredictionLog(const fs::path& path, const ModelOptions& options) {
  if (options.chooses_calls())
    throw Error(path.string() +
                " holds requests with their own inputs; of a model's options, give only --model "
                "and --tags");
  return std::make_unique<PredictionLogStream>(path, options);
}

std::vector<std::string> ServedModelsOf(const Recording& source) {
  const auto* log = dynamic_cast<const PredictionLogStream*>(&source);
  return log != nullptr ? log->descriptions() : std::vector<std::string>();
}

}  // namespace tfreplay
