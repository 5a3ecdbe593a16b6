// A Runtime that answers from a script, so that the rules of a replay can be tested in memory.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/launcher.h"

namespace tfreplay {

// What the fake does with one call.
struct FakeAnswer {
  enum class Fate { kReplies, kHangs, kCrashes };

  RuntimeReply reply;
  Fate fate = Fate::kReplies;
};

// A call that the script does not name succeeds with no outputs. Time does not pass: waiting for a
// call that hangs returns at once. Not thread-safe.
class FakeLauncher final : public Launcher {
 public:
  RuntimeInfo info{.version = "2.99.0", .known_layout = true, .has_eager = true};
  std::map<CallId, FakeAnswer> script;

  std::vector<Launch> launches;
  std::vector<RuntimeCall> calls;
  std::vector<std::string> log;  // "send 3", "await 3" and "kill", in order.
  std::map<CallId, Seconds> waited;

  std::unique_ptr<Runtime> Start(const Launch& launch) override {
    launches.push_back(launch);
    return std::make_unique<Fake>(*this);
  }

 private:
  class Fake final : public Runtime {
   public:
    explicit Fake(FakeLauncher& owner) : owner_(owner) {}

    [[nodiscard]] const RuntimeInfo& info() const override { return owner_.info; }
    [[nodiscard]] std::vector<std::string> notes() const override { return {}; }
    [[nodiscard]] std::optional<Refusal> Refuses(const Request& /*request*/,
                                                 FileUse /*files*/) const override {
      return std::nullopt;
    }

    void Send(RuntimeCommand command, Seconds /*patience*/) override {
      const auto* call = std::get_if<RuntimeCall>(&command);
      if (call == nullptr || death_) return;
      owner_.calls.push_back(*call);
      owner_.log.push_back("send " + std::to_string(Number(call->id)));
      FakeAnswer answer = owner_.script[call->id];
      answer.reply.id = call->id;
      if (answer.fate == FakeAnswer::Fate::kCrashes) death_ = Death{false, "the fake crashed"};
      if (answer.fate == FakeAnswer::Fate::kReplies) replies_[call->id] = answer.reply;
    }

    std::optional<RuntimeReply> Await(CallId call, Seconds longest) override {
      owner_.log.push_back("await " + std::to_string(Number(call)));
      owner_.waited[call] += longest;
      auto entry = replies_.extract(call);
      return entry ? std::optional(entry.mapped()) : std::nullopt;
    }

    std::vector<FileNote> TakeFileNotes() override { return {}; }
    void Freeze(bool /*frozen*/) override {}
    void KillAsHung() override {
      owner_.log.emplace_back("kill");
      if (!death_) death_ = Death{true, "the fake was stopped"};
    }
    [[nodiscard]] std::optional<Death> death() const override { return death_; }

   private:
    FakeLauncher& owner_;
    std::map<CallId, RuntimeReply> replies_;
    std::optional<Death> death_;
  };
};

}  // namespace tfreplay
