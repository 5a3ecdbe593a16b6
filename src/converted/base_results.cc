#include "converted/base_results.h"

#include "replay/probe.h"
#include "runtime/base_setup.h"

namespace tfreplay {
namespace {

// The user's tolerances and range are for the converted model.
ReplayOptions OptionsOnBase(const CompareOptions& options, CallId last) {
  return {.setup = options.base,
          .calls = {1, Number(last)},
          .timeout_seconds = options.replay.timeout_seconds,
          .allow_read = options.replay.allow_read,
          .load_libraries = options.replay.load_libraries};
}

class StateReader final : public ReplayProbe {
 public:
  explicit StateReader(CallId call) : state_{call} {}

  [[nodiscard]] bool is_done() const override { return is_done_; }
  void Sending(const RunningCall& call, RuntimeCall& command) override {
    if (call.ticket != state_.id) return;
    variables_.Note(call, command.request);
    state_.variables = variables_.ReadUsed(call);
    is_done_ = true;
  }

  CallInState Take() { return std::move(state_); }

 private:
  Variables variables_;
  CallInState state_;
  bool is_done_ = false;
};

}  // namespace

class BaseResults::Keeper final : public ReplayProbe {
 public:
  Keeper(BaseResults& results, const std::set<CallId>& wanted, const CompareOptions& options,
         OutputFile& file)
      : results_(results.results_), wanted_(wanted), options_(options), file_(file) {}

  void Started(const Runtime& runtime) override {
    if (options_.required_version) CheckBaseVersion(*options_.required_version, runtime);
  }

  void Sending(const RunningCall& call, RuntimeCall& command) override {
    if (!wanted_.contains(call.ticket)) return;
    options_.progress("running call " + std::to_string(Number(call.id)) + " on TensorFlow");
    // The converted model gets the recorded elements, so TensorFlow must get them too.
    if (command.supply) command.supply->gives_iterators = command.supply->gives_queues = true;
  }

  void Judging(RunningCall& call, const RuntimeReply& reply) override {
    if (!wanted_.contains(call.ticket)) return;
    Result& result = results_[call.id] = {reply.response.status};
    for (const Tensor& output : reply.response.outputs) {
      result.outputs.push_back({Tensor::Opaque(output.dtype(), output.shape()), output.has_value(),
                                size_, output.bytes().size()});
      file_.Append(output.bytes());
      size_ += output.bytes().size();
    }
  }

  void Concluded(const RunningCall& call, const Finding* worst) override {
    if (wanted_.contains(call.ticket) && worst != nullptr)
      results_.try_emplace(call.id, Result{{Code::kUnknown, worst->message}});
  }

 private:
  std::map<CallId, Result>& results_;
  const std::set<CallId>& wanted_;
  const CompareOptions& options_;
  OutputFile& file_;
  uint64_t size_ = 0;
};

BaseResults::BaseResults(Recording& source, const std::set<CallId>& wanted,
                         const CompareOptions& options) {
  const fs::path path = scratch_.path() / "results";
  const auto output = OutputFile::Create(path, Overwrite::kAllow);
  Keeper keeper(*this, wanted, options, *output);
  if (!wanted.empty())
    replay_ = Replay(source, OptionsOnBase(options, *wanted.rbegin()), *options.trials, &keeper);
  file_ = InputFile::Open(path);
}

Response BaseResults::Of(CallId call) const {
  const auto found = results_.find(call);
  if (found == results_.end())
    return {.status = {Code::kUnknown, "the replay did not get that far"}};
  Response response{.status = found->second.status};
  for (const auto& [type, has_value, offset, size] : found->second.outputs)
    response.outputs.push_back(
        has_value ? Tensor(type.dtype(), type.shape(), Bytes::Own(file_->Read(offset, size)))
                  : type);
  return response;
}

CallInState StateBefore(Recording& source, CallId call, const CompareOptions& options) {
  StateReader reader(call);
  Replay(source, OptionsOnBase(options, call), *options.trials, &reader);
  return reader.Take();
}

}  // namespace tfreplay
