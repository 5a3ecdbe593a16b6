#include "worker/call_server.h"

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/overloaded.h"
#include "ipc/worker_messages.h"
#include "worker/memory_meter.h"
#include "worker/overlay.h"

namespace tfreplay::worker {
namespace {

// Gives each task a thread at once, since any of them may block on another.
class GrowingPool {
 public:
  void Start(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() > idle_) {
      std::thread([this] { Serve(); }).detach();
    } else {
      wake_.notify_one();
    }
  }

 private:
  void Serve() {
    while (true) Take()();
  }

  std::function<void()> Take() {
    std::unique_lock lock(mutex_);
    ++idle_;
    wake_.wait(lock, [&] { return !tasks_.empty(); });
    --idle_;
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  size_t idle_ = 0;
};

}  // namespace

void ServeCalls(Engine& engine, ipc::SocketReader& reader, ipc::SocketWriter& writer) {
  std::mutex writer_mutex;
  const auto answer = [&](const std::function<RuntimeReply()>& call) {
    RuntimeReply reply = call();
    const std::lock_guard lock(writer_mutex);
    if (Overlay* overlay = Overlay::Active()) reply.file_notes = overlay->TakeNotes();
    writer.Send(reply);
  };
  // A call may retry a refused file for ever, and the client must learn why it is stuck.
  if (Overlay* overlay = Overlay::Active()) {
    std::thread([&, overlay] {
      while (true) {
        std::this_thread::sleep_for(std::chrono::seconds(1));
        const std::lock_guard lock(writer_mutex);
        if (const RuntimeReply notes{.file_notes = overlay->TakeNotes()}; !notes.file_notes.empty())
          writer.Send(notes);
      }
    }).detach();
  }
  GrowingPool pool;
  const Overloaded handle{
      [&](RuntimeCall& call) {
        const bool in_order = call.in_order;
        auto bound = engine.Bind(std::move(call));
        if (in_order) return answer(bound);
        pool.Start([&answer, bound = std::move(bound)] { answer(bound); });
      },
      [&](ReleaseHandles& release) { engine.Release(release); },
      [&](MeterMemory& order) { memory_meter::Apply(engine.api().library, order.action); },
      [&](ChangeDirectory& change) {
        if (Overlay* overlay = Overlay::Active()) overlay->ChangeDirectory(change.path);
      },
      [&](DeleteSession& deletion) {
        // A session's destructor waits for its kernels, which may never end.
        pool.Start([session = engine.Forget(deletion.session)] {});
      }};
  while (auto command = reader.Receive<RuntimeCommand>()) std::visit(handle, *command);
  _exit(0);  // TensorFlow's static destructors may hang or crash, and save nothing.
}

}  // namespace tfreplay::worker
