// Reads the variables once more as the program exits.
//
// An atexit handler would be too late: TensorFlow's static objects may be gone by then. The main
// thread's own objects are destroyed before any of those, so one of them does it. It uses a new
// thread, since TensorFlow's objects on the main one are gone already.
#include <future>
#include <thread>

#include "hook/connection.h"
#include "hook/eager_capture.h"
#include "hook/session_variables.h"

namespace tfreplay::hook {
namespace {

struct LastLook {
  ~LastLook() {
    constexpr std::chrono::seconds kPatience{60};
    if (!IsConnected() || AnyCallIsOpen()) return;
    Guarded([&] {
      std::packaged_task<void()> look([] {
        ReadUpdatedVariablesOfContexts();
        ReadUpdatedVariablesOfSessions();
      });
      const std::future<void> done = look.get_future();
      std::thread thread(std::move(look));
      done.wait_for(kPatience) == std::future_status::ready ? thread.join() : thread.detach();
    });
  }
};

__attribute__((constructor)) void ArrangeLastLook() { thread_local const LastLook look; }

}  // namespace
}  // namespace tfreplay::hook
