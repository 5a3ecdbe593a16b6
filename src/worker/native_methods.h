// Calls the methods of tensorflow::Session that the C API leaves out, through the virtual table.
// TensorFlow then optimises, checks and rewires a callable exactly as it did in the program.
#pragma once

#include <optional>
#include <string_view>

#include "abi/c_api.h"
#include "abi/layout.h"

namespace tfreplay::worker {

// Each method leaves its result in `status`, which must be fresh: a TF_Status is a plain box
// around the Status that these methods return.
class NativeMethods {
 public:
  // Nothing if the layout is not known.
  static std::optional<NativeMethods> Of(const abi::CApi& api, const abi::Layout& layout,
                                         void* session);

  void Create(std::string_view graph, abi::TfStatus* status) const;
  void Finalize(abi::TfStatus* status) const;
  int64_t MakeCallable(std::string_view options, abi::TfStatus* status) const;
  void ReleaseCallable(int64_t callable, abi::TfStatus* status) const;

  // A stand-in session whose Run is the real session's RunCallable. Passing it to TF_Run leaves
  // every conversion of tensors, metadata and status to TensorFlow.
  class CallableAsSession {
   public:
    CallableAsSession(const NativeMethods& methods, int64_t callable);
    CallableAsSession(const CallableAsSession&) = delete;
    CallableAsSession& operator=(const CallableAsSession&) = delete;

    abi::TfSession* get() { return &box_; }

   private:
    static void* Run(void* status, const CallableAsSession* self, const void* options,
                     const void* named_feeds, const void* fetch_names, const void* targets,
                     void* outputs, void* metadata);

    void** table_;  // First, where an object's virtual table pointer is.
    std::array<void*, 32> slots_{};
    const NativeMethods* methods_;
    int64_t callable_;
    abi::TfSession box_{this};
  };

 private:
  NativeMethods(const abi::CApi& api, const abi::Layout& layout, void* session)
      : api_(&api), layout_(&layout), session_(session) {}

  template <typename... Arguments>
  void* Invoke(abi::Method method, void* status, Arguments... arguments) const;

  const abi::CApi* api_;
  const abi::Layout* layout_;
  void* session_;
};

}  // namespace tfreplay::worker
