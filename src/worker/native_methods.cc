#include "worker/native_methods.h"

#include "abi/objects.h"

namespace tfreplay::worker {

using abi::Method;

std::optional<NativeMethods> NativeMethods::Of(const abi::CApi& api, const abi::Layout& layout,
                                               void* session) {
  if (!MatchesLayout(layout, session)) return std::nullopt;
  return NativeMethods(api, layout, session);
}

template <typename... Arguments>
void* NativeMethods::Invoke(Method method, void* status, Arguments... arguments) const {
  void* function = abi::VirtualTable(session_)[layout_->SlotOf(method)];
  return reinterpret_cast<void* (*)(void*, void*, Arguments...)>(function)(status, session_,
                                                                           arguments...);
}

void NativeMethods::Create(std::string_view graph, abi::TfStatus* status) const {
  Invoke(Method::kCreate, status, abi::Message(api_->library, "GraphDef", graph).get());
}

void NativeMethods::Finalize(abi::TfStatus* status) const {
  if (layout_->SlotOf(Method::kFinalize) >= 0) Invoke(Method::kFinalize, status);
}

int64_t NativeMethods::MakeCallable(std::string_view options, abi::TfStatus* status) const {
  int64_t callable = -1;
  Invoke(Method::kMakeCallable, status,
         abi::Message(api_->library, "CallableOptions", options).get(), &callable);
  return callable;
}

void NativeMethods::ReleaseCallable(int64_t callable, abi::TfStatus* status) const {
  Invoke(Method::kReleaseCallable, status, callable);
}

NativeMethods::CallableAsSession::CallableAsSession(const NativeMethods& methods, int64_t callable)
    : table_(nullptr), methods_(&methods), callable_(callable) {
  slots_[methods.layout_->SlotOf(Method::kRunWithOptions)] = reinterpret_cast<void*>(&Run);
  table_ = slots_.data();
}

void* NativeMethods::CallableAsSession::Run(void* status, const CallableAsSession* self,
                                            const void* /*options*/, const void* named_feeds,
                                            const void* /*fetch_names*/, const void* /*targets*/,
                                            void* outputs, void* metadata) {
  // Bitwise copies are enough: the originals outlive the call, which only reads them.
  const size_t name_size = self->methods_->layout_->string_size();
  std::vector<char> tensors;
  for (const char* pair :
       static_cast<const abi::RawVector*>(named_feeds)->Elements(name_size + abi::kTensorSize)) {
    tensors.insert(tensors.end(), pair + name_size, pair + name_size + abi::kTensorSize);
  }
  char* end = tensors.data() + tensors.size();
  const abi::RawVector feeds{tensors.data(), end, end};
  return self->methods_->Invoke(Method::kRunCallable, status, self->callable_, &feeds, outputs,
                                metadata);
}

}  // namespace tfreplay::worker
