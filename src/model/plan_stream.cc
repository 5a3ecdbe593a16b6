// Presents a ModelPlan as a stream of calls.
#include "model/plan.h"

namespace tfreplay {
namespace {

class PlanStream : public Recording {
 public:
  explicit PlanStream(const ModelPlan& plan) : folders_(plan.folders) {
    events_.emplace_back(
        ProcessBegin{.process = kProcess, .working_directory = fs::current_path()});
    Add({.kind = CallKind::kNewSession, .config = plan.config});
    Add({.kind = CallKind::kCreate, .graph = plan.graph});
    for (const Request& request : plan.loading) Add(request);
    Add(plan.main);
    events_.emplace_back(ProgramEnd{});
  }

  PlanStream(std::vector<fs::path> folders, std::vector<Event> events)
      : folders_(std::move(folders)), events_(std::move(events)) {}

  [[nodiscard]] SourceKind kind() const override { return SourceKind::kModel; }
  [[nodiscard]] std::vector<fs::path> own_folders() const override { return folders_; }
  [[nodiscard]] std::unique_ptr<Recording> Reopen() const override {
    return std::make_unique<PlanStream>(folders_, events_);
  }
  std::optional<Event> Next() override {
    return next_ < events_.size() ? std::optional(events_[next_++]) : std::nullopt;
  }
  void Rewind(TensorValues /*values*/) override { next_ = 0; }

 private:
  static constexpr ProcessId kProcess{1};

  void Add(Request request) {
    const CallId id{++calls_};
    if (request.kind != CallKind::kNewSession) request.session = CallId{1};
    events_.emplace_back(CallBegin{id, kProcess, 0, 0, std::move(request)});
    events_.emplace_back(CallEnd{id, 0, {.known = Known::kNothing}});
  }

  std::vector<fs::path> folders_;
  std::vector<Event> events_;
  uint64_t calls_ = 0;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Recording> StreamOf(const ModelPlan& plan) {
  return std::make_unique<PlanStream>(plan);
}

}  // namespace tfreplay
