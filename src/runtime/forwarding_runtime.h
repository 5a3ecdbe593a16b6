// A Runtime that hands everything on to another. One that changes some commands or replies derives
// from it, and overrides only those.
#pragma once

#include <memory>
#include <utility>

#include "runtime/runtime.h"

namespace tfreplay {

class ForwardingRuntime : public Runtime {
 public:
  explicit ForwardingRuntime(std::unique_ptr<Runtime> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] const RuntimeInfo& info() const override { return inner_->info(); }
  [[nodiscard]] std::vector<std::string> notes() const override { return inner_->notes(); }
  [[nodiscard]] std::optional<Refusal> Refuses(const Request& request,
                                               FileUse files) const override {
    return inner_->Refuses(request, files);
  }
  void Send(RuntimeCommand command, Seconds patience) override {
    inner_->Send(std::move(command), patience);
  }
  std::optional<RuntimeReply> Await(CallId call, Seconds longest) override {
    return inner_->Await(call, longest);
  }
  std::vector<FileNote> TakeFileNotes() override { return inner_->TakeFileNotes(); }
  void Freeze(bool frozen) override { inner_->Freeze(frozen); }
  void KillAsHung() override { inner_->KillAsHung(); }
  [[nodiscard]] std::optional<Death> death() const override { return inner_->death(); }

 private:
  const std::unique_ptr<Runtime> inner_;
};

}  // namespace tfreplay
