#include "explain/pinned_stream.h"

#include <utility>

#include "base/file.h"
#include "calls/whole_calls.h"

namespace tfreplay {
namespace {

class PinnedStream final : public Recording {
 public:
  explicit PinnedStream(std::unique_ptr<Recording> source) : source_(std::move(source)) {}

  [[nodiscard]] SourceKind kind() const override { return source_->kind(); }
  [[nodiscard]] uint32_t format_version() const override { return source_->format_version(); }
  [[nodiscard]] std::vector<fs::path> own_folders() const override {
    return source_->own_folders();
  }
  void Rewind(TensorValues values) override {
    due_.reset();
    source_->Rewind(values);
  }

  std::optional<Event> Next() override {
    if (due_) return *std::exchange(due_, std::nullopt);
    std::optional<Event> event = source_->Next();
    const auto* begin = event ? std::get_if<CallBegin>(&*event) : nullptr;
    if (begin != nullptr && MakesSession(begin->request.kind))
      new_sessions_[begin->id] = begin->process;
    const auto* end = event ? std::get_if<CallEnd>(&*event) : nullptr;
    if (const auto session = new_sessions_.extract(end != nullptr ? end->id : CallId::kNone))
      due_ = CallsLeftOut{session.mapped(), session.key()};
    return event;
  }

 private:
  std::unique_ptr<Recording> source_;
  std::map<CallId, ProcessId> new_sessions_;
  std::optional<CallsLeftOut> due_;
};

}  // namespace

std::unique_ptr<Recording> Pinned(std::unique_ptr<Recording> source) {
  return std::make_unique<PinnedStream>(std::move(source));
}

}  // namespace tfreplay
