// A Runtime is whatever runs calls: a TensorFlow in a worker process, a TensorFlow cluster, or a
// fake in a unit test. Everything above this folder reaches TensorFlow through it. A Launcher
// (runtime/launcher.h) starts one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "core/runtime_values.h"
#include "tfreplay/finding_code.h"

namespace tfreplay {

// Every method is thread-safe. A runtime that has died stays dead: it ignores commands, and Await
// gives only the replies that had come before. Destroying a runtime ends whatever it is running.
class Runtime {
 public:
  struct Death {
    bool hung = false;  // Whether it was killed for taking too long. Otherwise it crashed.
    std::string description;
    std::vector<std::string> last_lines;  // Of its log.
  };

  struct Refusal {
    FindingCode code;
    std::string message;
    std::string remedy;
  };

  enum class FileUse { kNone, kSome };

  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  [[nodiscard]] virtual const RuntimeInfo& info() const = 0;
  // What a report should say of any results from it, such as that its sandbox is incomplete.
  [[nodiscard]] virtual std::vector<std::string> notes() const = 0;
  // Why it cannot run such a call, or must not. A call that it refuses must not be sent.
  [[nodiscard]] virtual std::optional<Refusal> Refuses(const Request& request,
                                                       FileUse files) const = 0;

  // Returns before the command is carried out. No two open calls may have the same id. A runtime
  // that accepts nothing for as long as `patience` is killed as hung.
  virtual void Send(RuntimeCommand command, Seconds patience) = 0;
  // Gives each reply once. Nothing if the runtime has died, or is still running the call.
  virtual std::optional<RuntimeReply> Await(CallId call, Seconds longest) = 0;
  // The notes that have come since the last reply, from calls that are still running.
  virtual std::vector<FileNote> TakeFileNotes() = 0;

  // Stops all of its threads, so that it takes no processor time, or lets them go on.
  virtual void Freeze(bool frozen) = 0;
  // On return, death() has a value.
  virtual void KillAsHung() = 0;
  [[nodiscard]] virtual std::optional<Death> death() const = 0;
};

}  // namespace tfreplay
