#include "hook/python_place.h"

#include <dlfcn.h>

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/clock.h"
#include "core/source_places.h"
#include "hook/connection.h"
#include "hook/per_process.h"
#include "hook/python_packages.h"

namespace tfreplay::hook {
namespace {

struct PythonApi {
  template <typename Signature>
  static Signature* Find(const char* symbol) {
    return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, symbol));
  }

  int (*is_initialised)() = Find<int()>("Py_IsInitialized");
  void* (*own_thread)() = Find<void*()>("PyGILState_GetThisThreadState");
  int (*holds_gil)() = Find<int()>("PyGILState_Check");
  int (*take_gil)() = Find<int()>("PyGILState_Ensure");
  void (*give_gil)(int) = Find<void(int)>("PyGILState_Release");
  void* (*frame)() = Find<void*()>("PyEval_GetFrame");
  // The first three return new references.
  void* (*caller_of)(void*) = Find<void*(void*)>("PyFrame_GetBack");
  void* (*code_of)(void*) = Find<void*(void*)>("PyFrame_GetCode");
  void* (*attribute)(void*,
                     const char*) = Find<void*(void*, const char*)>("PyObject_GetAttrString");
  int (*line_of)(void*) = Find<int(void*)>("PyFrame_GetLineNumber");
  const char* (*text_of)(void*) = Find<const char*(void*)>("PyUnicode_AsUTF8");
  void (*clear_error)() = Find<void()>("PyErr_Clear");
  void (*hold)(void*) = Find<void(void*)>("Py_IncRef");
  void (*release)(void*) = Find<void(void*)>("Py_DecRef");
};

const PythonApi& Python() {
  static const PythonApi api;
  return api;
}

// The GIL guards it.
class StackWalker {
 public:
  // A walk takes a tenth as long as the smallest op, so a flood of those gets only some places.
  bool MayWalk() {
    constexpr int kRefusalsForEachLook = 64;
    constexpr int64_t kNsForEachWalk = 200'000;
    if (walks_left_ == 0 && ++refusals_ % kRefusalsForEachLook == 0) {
      const int64_t now = MonotonicNs();
      walks_left_ = std::min(kMostWalks, (now - std::exchange(refilled_ns_, now)) / kNsForEachWalk);
    }
    if (walks_left_ == 0) return false;
    --walks_left_;
    return true;
  }

  PythonPlace Walk() {
    const PythonApi& python = Python();
    PythonPlace place;
    Author best = Author::kTensorFlow;
    void* frame = python.frame();
    python.hold(frame);
    while (frame != nullptr && best != Author::kUser) {
      if (const File* file = FileOf(frame); file != nullptr && file->author > best) {
        best = file->author;
        place = {file->path, python.line_of(frame)};
      }
      python.release(
          std::exchange(frame, best != Author::kUser ? python.caller_of(frame) : nullptr));
    }
    return place;
  }

 private:
  static constexpr int64_t kMostWalks = 4096;

  struct File {
    std::string path;
    Author author = Author::kTensorFlow;
  };

  // It keeps each code object alive, so that no other takes its address.
  const File* FileOf(void* frame) {
    constexpr size_t kMostCodeObjects = 20'000;
    const PythonApi& python = Python();
    void* code = python.code_of(frame);
    const auto known = files_.find(code);
    if (known != files_.end() || files_.size() == kMostCodeObjects) {
      python.release(code);
      return known != files_.end() ? &known->second : nullptr;
    }
    void* name = python.attribute(code, "co_filename");
    const char* path = name != nullptr ? python.text_of(name) : nullptr;
    if (path == nullptr) python.clear_error();
    const File& file = files_[code] = path != nullptr ? File{path, AuthorOf(path)} : File{};
    python.release(name);
    return &file;
  }

  std::unordered_map<void*, File> files_;
  int64_t walks_left_ = kMostWalks;
  uint64_t refusals_ = 0;
  int64_t refilled_ns_ = 0;
};

thread_local constinit PythonPlace noted_place;
thread_local constinit bool has_noted_place = false;

bool IsPythonThread() {
  const PythonApi& python = Python();
  return python.own_thread != nullptr && python.is_initialised() != 0 &&
         python.own_thread() != nullptr;
}

}  // namespace

void WithGil(const std::function<void()>& action) {
  if (!IsPythonThread()) return;
  const int before = Python().take_gil();
  action();
  Python().give_gil(before);
}

void NotePythonPlace() noexcept {
  if (std::exchange(has_noted_place, true) || !IsConnected()) return;
  if (!IsPythonThread() || Python().holds_gil() == 0) return;
  Guarded([] {
    NotePythonPackages();
    if (!Orders().options.places || Python().caller_of == nullptr) return;
    auto& walker = PerProcess<StackWalker>();
    if (walker.MayWalk()) noted_place = walker.Walk();
  });
}

PythonPlace TakePythonPlace() noexcept {
  has_noted_place = false;
  return std::exchange(noted_place, {});
}

}  // namespace tfreplay::hook
