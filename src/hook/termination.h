// Holds back a SIGTERM or SIGINT that would end the process at once, until the running calls have
// ended and the last snapshot is taken. The process then dies of that signal, a few seconds later
// at most. After a KeyboardInterrupt, Python ends by sending itself such a SIGINT.
//
// The hook's handler stands in for the default action only, and sigaction() and signal() report it
// as the default. A handler of the program's own replaces it.
#pragma once

namespace tfreplay::hook {

// Call it once in each recorded process. It starts a thread, which sleeps until the signal comes.
void WatchForTermination();

// These enclose a call to TensorFlow, and all that the hook does for it. After the signal they may
// never return. Thread-safe.
void EnterTensorFlow() noexcept;
void LeaveTensorFlow() noexcept;

// While the process exits or execs, a snapshot on another thread is not safe, so a signal is not
// held back. If one has come already, BeginExit never returns.
void BeginExit() noexcept;
void CancelExit() noexcept;

}  // namespace tfreplay::hook
