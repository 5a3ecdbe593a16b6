#include <malloc.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include <array>
#include "base/descriptor.h"
#include "cli/command.h"
#include "cli/prompt.h"
#include "cli/publish_flags.h"
#include "cli/terminal.h"
#include "tfdbg/destination.h"
#include "tfdbg/listener.h"

namespace tfreplay::cli {
namespace {

// Call this before any thread starts. The result becomes readable when a signal tells us to stop.
Descriptor TakeOverSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  // In the background of a terminal, reading it then fails and does not stop us.
  for (const int number : {SIGPIPE, SIGTTIN}) std::signal(number, SIG_IGN);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

// Fresh pages for each large tensor would cost more than all else that is done with it.
void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
  mallopt(M_ARENA_MAX, 1);
}

// Returns at a signal.
void ReadCommands(Prompt& prompt, int signals) {
  std::array<pollfd, 2> sources = {{{signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
  std::string unread;
  while (TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), -1)) > 0 &&
         sources[0].revents == 0) {
    std::array<char, 4096> part;
    const ssize_t got = read(STDIN_FILENO, part.data(), part.size());
    unread.append(got > 0 ? std::string_view(part.data(), got) : "\n");
    for (size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1))
      prompt.Enter(unread.substr(0, end));
    if (got > 0) continue;
    prompt.EndInput();
    sources[1].fd = -1;
  }
}

class ListenCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "listen",
        "Receive the tensors that TensorFlow's debugger, or `watch`, sends to grpc://",
        std::string("A KEY is NODE, NODE:SLOT, NODE:SLOT:DEBUG_OP or *. It runs until Ctrl-C, and "
                    "reads these\ncommands from standard input:\n") +
            Prompt::kHelp + "\nExample:\n  tfreplay listen --break dense/Relu --to run.tfdump",
        {{"--port", "N", &port_, "The port to listen on; 0 picks a free one (default: 6064)"},
         {"--bind", "ADDRESS", &bind_,
          "Listen here; anyone who can reach it can send tensors (default: 127.0.0.1)"},
         {"--enable", "KEY", &enabled_, "Ask a gated client to send this tensor"},
         {"--break", "KEY", &breakpoints_, "Pause the client at this tensor"},
         {"--stop-at-nan", "", &stop_at_nan_,
          "Pause it at the first NaN or infinity; this enables every tensor"},
         {"--list", "", &list_, "One line for each tensor, even with --to"},
         {"--quiet", "", &quiet_, "Do not list the tensors, even without --to"},
         {"--runs", "N", &runs_, "Exit once N runs have ended"},
         {"--max-memory", "SIZE", &max_memory_,
          "Memory limit for partly received tensors (default: 2GB)"}}}
        .With(publish_.Flags())
        .With({force_.Describe()});
  }

  int Run() override {
    const uint64_t port = port_.empty() ? 6064 : ParseCount("--port", port_, 0);
    if (port > UINT16_MAX)
      throw Error("--port " + port_ + " is not a valid port; give a number up to 65535");
    const uint64_t memory = ParseBytes("--max-memory", max_memory_.empty() ? "2GB" : max_memory_);
    const PublisherOptions publishing = publish_.options(force_.overwrite());
    const Prompt::Options showing{list_ || (publishing.urls.empty() && !quiet_), stop_at_nan_,
                                  isatty(STDIN_FILENO) == 0,
                                  runs_.empty() ? UINT64_MAX : ParseCount("--runs", runs_, 1)};
    const Descriptor signals = TakeOverSignals();
    KeepFreedMemory();

    const auto publisher = PublisherFor(publishing);
    Gates gates;
    for (const std::string& key : enabled_) gates.Set(key, GateState::kReadOnly);
    for (const std::string& key : breakpoints_) gates.Set(key, GateState::kReadWrite);
    Problems problems(Warn);
    Prompt prompt(gates, showing, [] { kill(getpid(), SIGTERM); });
    ListenerState state{gates, problems, prompt, publisher.get(), {memory}};
    {
      const Listener listener(bind_.empty() ? "127.0.0.1" : bind_, static_cast<int>(port), state);
      Tell("listening on " + listener.url());
      ReadCommands(prompt, signals.get());
      prompt.Close();
    }
    if (publisher) problems.Add(publisher->Close());
    if (const auto unseen = gates.Unseen(); !unseen.empty() && state.runs > 0)
      Warn("no client's graph watched " + JoinSome(unseen, 4));
    return problems.All().empty() ? kPassed : kFailed;
  }

 private:
  std::string port_;
  std::string bind_;
  std::vector<std::string> enabled_;
  std::vector<std::string> breakpoints_;
  std::string runs_;
  std::string max_memory_;
  PublishFlags publish_;
  ForceFlag force_;
  bool stop_at_nan_ = false;
  bool list_ = false;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeListenCommand() { return std::make_unique<ListenCommand>(); }

}  // namespace tfreplay::cli
