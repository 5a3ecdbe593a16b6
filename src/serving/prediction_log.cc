#include "serving/prediction_log.h"

#include <fmt/core.h>

#include <deque>

#include "format/tfrecord.h"
#include "format/unpacking.h"
#include "model/loading.h"
#include "model/model_file.h"
#include "proto/serving.pb.h"
#include "serving/logged_call.h"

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

fs::path ModelNear(const fs::path& log) {
  fs::path folder = fs::absolute(log).lexically_normal().parent_path();
  if (folder.filename() == "assets.extra") folder = folder.parent_path();
  if (FindSavedModel(folder)) return folder;
  throw Error(log.string() +
              " holds TensorFlow Serving's requests, but there is not exactly one SavedModel "
              "beside it; name their model with --model DIR");
}

class PredictionLogStream final : public Recording {
 public:
  PredictionLogStream(const fs::path& path, ModelFile model, ModelOptions options)
      : path_(path),
        model_path_(model.path),
        options_(std::move(options)),
        file_(OpenUnpacked(path)) {
    FlattenRegressions(model.meta_graph);
    signatures_ = SignaturesOf(model.meta_graph);
    Loading loading = PlanLoading(model, "", Tables::kNeeded);
    folders_ = std::move(loading.folders);
    start_ = {
        {.kind = CallKind::kNewSession, .config = ModelConfig()},
        {.kind = CallKind::kCreate, .graph = model.meta_graph.graph_def().SerializeAsString()}};
    start_.insert(start_.end(), loading.calls.begin(), loading.calls.end());
    PredictionLogStream::Rewind(TensorValues::kRead);
  }

  [[nodiscard]] SourceKind kind() const override { return SourceKind::kPredictionLog; }
  [[nodiscard]] std::vector<fs::path> own_folders() const override { return folders_; }
  [[nodiscard]] std::unique_ptr<Recording> Reopen() const override {
    return OpenPredictionLog(path_, options_);
  }

  void Rewind(TensorValues /*values*/) override {
    offset_ = calls_ = entries_ = 0;
    has_ended_ = false;
    take_ = TensorTaker(MostUnpackedBytes(file_->size()));
    events_ = {ProcessBegin{.process = kProcess, .working_directory = fs::current_path()}};
    // The server answered, so it had loaded the model.
    for (const Request& request : start_) Add({request, {}});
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

  void Add(LoggedCall call) {
    const CallId id{++calls_};
    if (call.request.kind != CallKind::kNewSession) call.request.session = CallId{1};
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
    try {
      if (auto call = ReadLoggedCall(entry, signatures_, take_)) return Add(std::move(*call));
    } catch (const Error& error) {
      throw Error(fmt::format("request {} of {} does not fit {}: {} (--model names another model)",
                              entries_, path_.native(), model_path_.parent_path().native(),
                              error.what()));
    }
    events_.emplace_back(
        Gap{kProcess, "the log has streamed or unknown kinds of request, which cannot be run"});
  }

  fs::path path_;
  fs::path model_path_;
  ModelOptions options_;
  std::unique_ptr<InputFile> file_;
  std::map<std::string, ModelSignature> signatures_;
  std::vector<fs::path> folders_;
  std::vector<Request> start_;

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
  const fs::path folder = options.served_model.empty() ? ModelNear(path) : options.served_model;
  std::vector<std::string> tags = options.tags;
  if (const auto first = FirstEntry(*OpenUnpacked(path)); first && tags.empty())
    tags.assign(first->metadata().tags().begin(), first->metadata().tags().end());
  auto model = LoadModelFile(folder, tags);
  if (!model || model->kind != "SavedModel")
    throw Error(folder.string() + " is not a SavedModel; name the one that served these requests");
  return std::make_unique<PredictionLogStream>(path, std::move(*model), options);
}

}  // namespace tfreplay
