#include "converted/model_runtime.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"

namespace tfreplay {
namespace {

using ReleaseNumber = std::array<int, 3>;

// LiteRT's C API changes between releases, and it ignores options under a key that it does not
// know.
struct LiteRtReleases {
  ReleaseNumber first;
  const char* options_key;
};
constexpr std::array<LiteRtReleases, 2> kLiteRtReleases = {
    {{{2, 1, 6}, "xnnpack"}, {{2, 4, 0}, "cpu_options"}}};
constexpr ReleaseNumber kFirstUntestedLiteRt = {2, 5, 0};

ReleaseNumber ReleaseNumberOf(const std::string& version) {
  ReleaseNumber number{};
  const std::vector<std::string> parts = Split(version, '.');
  for (size_t i = 0; i < std::min(parts.size(), number.size()); ++i)
    std::from_chars(parts[i].data(), parts[i].data() + parts[i].size(), number[i]);
  return number;
}

// The library does not state its version, but pip's folder beside its package does.
std::string InstalledLiteRtVersion(const fs::path& library) {
  for (const fs::path& folder : Children(library.parent_path().parent_path())) {
    const std::string name = folder.stem();
    if (folder.extension() == ".dist-info" &&
        (name.starts_with("ai_edge_litert-") || name.starts_with("ai_edge_litert_nightly-")))
      return name.substr(name.find('-') + 1);
  }
  return "";
}

}  // namespace

ModelRuntime::ModelRuntime(Installation installation, Limits limits, const ModelSettings& settings)
    : installation_(std::move(installation)), limits_(std::move(limits)) {
  const std::vector<std::string> keys = OptionKeysToTry();
  std::string idle;
  for (const std::string& key : keys) {
    options_key_ = key;
    Start();
    if ((idle = TrySettings(settings)).empty()) break;
  }
  if (!idle.empty()) {
    throw Error(fmt::format(
        "the {} of {} ignores the setting {}; drop it, or name another version with --runtime",
        ProductName(product()), installation_.name, idle));
  }
  if (version_.empty()) version_ = worker_->info().version;
  std::ranges::move(worker_->notes(), std::back_inserter(notes_));
}

std::vector<std::string> ModelRuntime::OptionKeysToTry() {
  if (product() != Product::kLiteRt) return {""};
  version_ = InstalledLiteRtVersion(installation_.library);
  const ReleaseNumber number = version_.empty() ? kFirstUntestedLiteRt : ReleaseNumberOf(version_);
  std::vector<std::string> keys;
  for (const auto& [first, key] : kLiteRtReleases) {
    if (number >= first) keys.insert(keys.begin(), key);
  }
  if (keys.empty()) {
    throw Error(
        fmt::format("{} has LiteRT {}, and tfreplay needs 2.1.6 or later; run pip install -U "
                    "ai-edge-litert there, or name another with --runtime",
                    installation_.name, version_));
  }
  if (number < kFirstUntestedLiteRt) return {keys.front()};
  notes_.emplace_back(
      "tfreplay does not know this version of LiteRT, but it ran a trial model correctly");
  return keys;
}

fs::path ModelRuntime::FreshPath(const std::string& stem) const {
  fs::path path = scratch_.path() / (stem + (product() == Product::kLiteRt ? ".tflite" : ".onnx"));
  fs::remove(path);
  return path;
}

void ModelRuntime::Start() {
  worker_ =
      StartWorker(installation_,
                  {.verbose = limits_.verbose, .scratch = &scratch_, .readable = limits_.readable});
}

ModelUse ModelRuntime::RunTrialModel(const ModelSettings& settings,
                                     const fs::path& optimized_copy) {
  const bool is_lite = product() == Product::kLiteRt;
  const fs::path path = FreshPath("trial");
  WriteFile(path, is_lite ? TrialLiteRtModel() : TrialOnnxModel(), Overwrite::kAllow);
  RuntimeReply reply = LoadModel({path}, settings, optimized_copy);
  const ModelUse use = reply.model_use;
  if (reply.response.status.ok()) {
    reply = Run({.kind = CallKind::kRun,
                 .feed_names = {"x"},
                 .fetch_names = {"y"},
                 .feeds = {Tensor::FromValues<float>(DType::kFloat32, {4}, {1, 2, 3, 4})}});
  }
  const Response& response = reply.response;
  if (response.outputs.empty() ||
      response.outputs.front().Values<float>() != std::vector<float>{2, 4, 6, 8}) {
    throw Error(fmt::format(
        "the {} of {} cannot run a trial model: {}; name another version with --runtime",
        ProductName(product()), installation_.name,
        response.status.ok() ? "its result is wrong" : response.status.message));
  }
  return use;
}

std::string ModelRuntime::TrySettings(const ModelSettings& settings) {
  const bool is_lite = product() == Product::kLiteRt;
  const ModelSettings fastest = {ModelSettings::Parse(product(), {}).level, settings.threads};
  // Of LiteRT's kernels, only XNNPACK starts its threads at once.
  const ModelUse use = RunTrialModel(fastest, {});
  if (settings.threads > 0 && use.started_threads != settings.threads - 1) return "threads";
  const char* key = ModelSettings::LevelKeyOf(product());
  // `explain` turns XNNPACK off, whatever the user's setting.
  if (is_lite) return use.is_delegated && !RunTrialModel({}, {}).is_delegated ? "" : key;
  const fs::path copy = FreshPath("trial copy");
  RunTrialModel(settings, copy);
  const bool is_optimized = ConvertedFile::Open(copy, "")->graph().nodes.size() == 1;
  return is_optimized == (settings.level > 0) ? "" : key;
}

RuntimeReply ModelRuntime::Ask(RuntimeCall call) {
  constexpr double kUsualLimit = 600;  // Reference kernels are slow.
  const Seconds limit(call.model ? kUsualLimit
                                 : limits_.timeout_seconds.value_or(kUsualLimit) *
                                       (call.burst ? call.burst->most_runs : 1));
  const CallId id = call.id = CallId{++calls_};
  worker_->Send(std::move(call), limit);
  if (auto reply = worker_->Await(id, limit)) return std::move(*reply);
  if (!worker_->death()) worker_->KillAsHung();
  const Runtime::Death death = worker_->death().value_or(Runtime::Death{});
  const Status status =
      death.hung
          ? Status{Code::kDeadlineExceeded,
                   fmt::format("{} took more than {:g} s", ProductName(product()), limit.count())}
          : Status{Code::kAborted, death.description};
  return {.response = {.status = status}};
}

RuntimeReply ModelRuntime::LoadModel(const RunnableModel& model, const ModelSettings& settings,
                                     const fs::path& optimized_copy) {
  // ONNX Runtime's numbers for the levels of ModelSettings.
  constexpr std::array kOptimizations = {0, 1, 2, 99};
  if (worker_->death()) Start();
  return Ask({.model = ModelLoad{.path = fs::absolute(model.path),
                                 .threads = settings.threads,
                                 .optimization = kOptimizations.at(settings.level),
                                 .optimized_copy = optimized_copy,
                                 .kernels = ModelSettings::LevelsOf(product()).at(settings.level),
                                 .options_key = options_key_,
                                 .state_marks = model.state_marks}});
}

Status ModelRuntime::Load(const RunnableModel& model, const ModelSettings& settings,
                          const fs::path& optimized_copy) {
  Status status = LoadModel(model, settings, optimized_copy).response.status;
  // The path may be that of a scratch file.
  if (const std::string start = "Load model from " + fs::absolute(model.path).native() + " failed:";
      status.message.starts_with(start))
    status.message.erase(0, start.size());
  return status;
}

RuntimeReply ModelRuntime::Run(Request request, std::optional<Burst> burst) {
  return Ask({.request = std::move(request), .burst = burst});
}

void ModelRuntime::WhileFrozen(const std::function<void()>& action) {
  worker_->Freeze(true);
  action();
  worker_->Freeze(false);
}

}  // namespace tfreplay
