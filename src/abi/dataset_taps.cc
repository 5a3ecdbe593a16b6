#include "abi/dataset_taps.h"

#include <array>
#include <atomic>
#include <functional>
#include <utility>

#include "abi/kernel_taps.h"
#include "abi/probing.h"
#include "core/op_names.h"
#include "core/proto_fields.h"

// A function that calls TensorFlow must have no local with a destructor: see hook/capture.h.
namespace tfreplay::abi {
namespace {

struct InvocationTaps {
  const KernelApi& api;
  InvocationHandler& handler;
  MessageClass callee{api.library, "NameAttrList"};
  MessageClass library{api.library, "FunctionDefLibrary"};
  const void* callee_table = ExportedTable(api.library, "_ZTVN10tensorflow12NameAttrListE").data();
  const void* library_table =
      ExportedTable(api.library, "_ZTVN10tensorflow25FunctionLibraryDefinitionE").data();
  Function<void(void* result, const void* self)> library_to_proto{
      api.library, "_ZNK10tensorflow25FunctionLibraryDefinition7ToProtoEv"};
  Function<void(void*)> destroy_library{api.library, "_ZN10tensorflow18FunctionDefLibraryD1Ev"};
  Function<void(void*, DType, const void* shape, void* buffer)> share_tensor{
      api.library, "_ZN10tensorflow6TensorC1ENS_8DataTypeERKNS_11TensorShapeEPNS_12TensorBufferE"};

  // Of the CapturedFunction's address in an InstantiatedCapturedFunction. 0 until it is found.
  std::atomic<ptrdiff_t> captured_offset{0};
};
InvocationTaps* invocation_taps = nullptr;

// A CapturedFunction starts with a shared_ptr to its metadata, which starts with a NameAttrList.
std::optional<DatasetFunction> FunctionOf(const void* instantiated) {
  constexpr ptrdiff_t kFirstOffset = 64, kLastOffset = 96;
  ptrdiff_t found = invocation_taps->captured_offset;
  for (ptrdiff_t offset = kFirstOffset; found == 0 && offset <= kLastOffset; offset += 8) {
    if (Follow(Follow(Follow(instantiated, offset))) == invocation_taps->callee_table)
      invocation_taps->captured_offset = found = offset;
  }
  if (found == 0) return std::nullopt;
  return DatasetFunction(FieldAt<const void*>(instantiated, found));
}

// One Run method may call another for the same invocation.
thread_local const RawVector* awaited_results = nullptr;

struct Entered {
  uint64_t id = 0;
  DatasetWork outer;
  const RawVector* outer_results = nullptr;
};

Entered Enter(const void* self, const RawVector* arguments, const RawVector* results) noexcept {
  const RawVector* outer_results = std::exchange(awaited_results, results);
  if (outer_results == results) return {0, ThisThreadsDatasetWork(), outer_results};
  const uint64_t id = invocation_taps->handler.Begins(FunctionOf(self), *arguments);
  return {id, std::exchange(ThisThreadsDatasetWork(), {true, id}), outer_results};
}

void Leave(const Entered& entered) noexcept {
  ThisThreadsDatasetWork() = entered.outer;
  awaited_results = entered.outer_results;
}

void* Finish(const Entered& entered, void* status, const RawVector* results) noexcept {
  Leave(entered);
  if (entered.id != 0) invocation_taps->handler.Ends(entered.id, status, *results);
  return status;
}

// Each redirected symbol has a slot, which holds TensorFlow's own function.
enum Slot {
  kOwned,
  kOwnedWithNode,
  kBorrowed,
  kBorrowedWithNode,
  kInstantiated,
  kAsync,
  kRunSlots
};
std::array<void*, kRunSlots> original_runs{};

// An overload that has no `node` ignores that register.
template <Slot slot>
void* Run(void* status, void* self, void* context, RawVector* arguments, RawVector* results,
          void* node) {
  const Entered entered = Enter(self, arguments, results);
  reinterpret_cast<decltype(Run<slot>)*>(original_runs[slot])(status, self, context, arguments,
                                                              results, node);
  return Finish(entered, status, results);
}

void* RunInstantiated(void* status, void* self, RawVector* arguments, RawVector* results) {
  const Entered entered = Enter(self, arguments, results);
  reinterpret_cast<decltype(RunInstantiated)*>(original_runs[kInstantiated])(status, self,
                                                                             arguments, results);
  return Finish(entered, status, results);
}

// The callback is the caller's temporary, so it may be replaced in place.
struct TheirStatus {};
using Done = std::function<void(const TheirStatus&)>;

Entered EnterAsync(const void* self, const RawVector* arguments, const RawVector* results,
                   Done& done) noexcept {
  const Entered entered = Enter(self, arguments, results);
  if (entered.id == 0) return entered;
  done = [id = entered.id, results, theirs = std::move(done)](const TheirStatus& status) {
    invocation_taps->handler.Ends(id, &status, *results);
    theirs(status);
  };
  return entered;
}

void RunAsyncInContext(void* self, void* context, RawVector* arguments, RawVector* results,
                       Done* done, void* node) {
  const Entered entered = EnterAsync(self, arguments, results, *done);
  reinterpret_cast<decltype(RunAsyncInContext)*>(original_runs[kAsync])(self, context, arguments,
                                                                        results, done, node);
  Leave(entered);
}

void RunAsyncOnRunner(void* self, void* runner, void* cancellation, void* collectives,
                      RawVector* arguments, RawVector* results, Done* done, void* node) {
  const Entered entered = EnterAsync(self, arguments, results, *done);
  reinterpret_cast<decltype(RunAsyncOnRunner)*>(original_runs[kAsync])(
      self, runner, cancellation, collectives, arguments, results, done, node);
  Leave(entered);
}

struct Replacement {
  Slot slot = kRunSlots;
  void* function = nullptr;  // Null for parameters that we do not know.
};

Replacement ReplacementFor(std::string_view symbol) {
  const auto as = [](Slot slot, auto* function) {
    return Replacement{slot, reinterpret_cast<void*>(function)};
  };
  const auto is = [&](std::string_view method, std::string_view parameters) {
    return symbol.starts_with(method) && symbol.substr(method.size()).starts_with(parameters);
  };
  constexpr std::string_view kContext = "PNS0_15IteratorContextE";
  const bool has_node = symbol.ends_with("5model4NodeEE");
  if (is(kRunOwned, kContext))
    return has_node ? as(kOwnedWithNode, &Run<kOwnedWithNode>) : as(kOwned, &Run<kOwned>);
  if (is(kRunBorrowed, kContext))
    return has_node ? as(kBorrowedWithNode, &Run<kBorrowedWithNode>)
                    : as(kBorrowed, &Run<kBorrowed>);
  if (is(kRunInstantiated, "RKSt6vector")) return as(kInstantiated, &RunInstantiated);
  if (is(kRunAsync, kContext)) return as(kAsync, &RunAsyncInContext);
  if (is(kRunAsync,
         "St8functionIFvS2_IFvvEEEEPN3tsl19CancellationManagerEPNS_18CollectiveExecutorEO"))
    return as(kAsync, &RunAsyncOnRunner);
  return {};
}

// A dataset's function may run on a GPU, whose addresses the host cannot read.
bool IsOnHost(const void* tensor) {
  const char* elements = TensorReader::ElementsOf(tensor);
  return elements == nullptr || IsReadable(elements);
}

// A large tensor is shared, since it may be the program's whole training set. A small one is
// copied, since a Python function may change it in place.
Tensor Keep(const void* tensor) {
  constexpr size_t kMostCopied = size_t{16} << 20;
  if (!IsOnHost(tensor)) return invocation_taps->api.tensors.ReadType(tensor);
  Tensor read = ReadToFeed(invocation_taps->api, tensor);
  if (read.storage().owner || read.bytes().size() <= kMostCopied)
    return std::move(Owned({std::move(read)}).front());
  struct Shared {
    alignas(8) std::array<char, kTensorSize> object{};
    ~Shared() { invocation_taps->api.destroy_tensor(object.data()); }
  };
  auto shared = std::make_shared<Shared>();
  invocation_taps->share_tensor(shared->object.data(), read.dtype(), tensor,
                                TensorReader::BufferOf(tensor));
  return {read.dtype(), read.shape(), {read.bytes(), std::move(shared)}};
}

}  // namespace

// std::shared_ptr is laid out alike in every libstdc++.
std::weak_ptr<const void> DatasetFunction::identity() const {
  return *static_cast<const std::shared_ptr<const void>*>(captured_);
}

std::string DatasetFunction::Callee() const {
  return invocation_taps->callee.Serialise(FieldAt<const void*>(captured_, 0));
}

std::string DatasetFunction::Name() const {
  return std::string(BytesField(Callee(), field::kName));
}

// The library's address follows the NameAttrList, whose size depends on the version of protobuf.
std::string DatasetFunction::Library() const {
  constexpr ptrdiff_t kLastOffset = 256;
  for (ptrdiff_t offset = sizeof(void*); offset <= kLastOffset; offset += sizeof(void*)) {
    const void* library = Follow(FieldAt<const void*>(captured_, 0), offset);
    if (Follow(library) != invocation_taps->library_table) continue;
    alignas(16) std::array<char, 1024> storage{};
    invocation_taps->library_to_proto(storage.data(), library);
    const auto proto = Own(static_cast<void*>(storage.data()), invocation_taps->destroy_library);
    return invocation_taps->library.Serialise(proto.get());
  }
  return "";
}

std::vector<Tensor> DatasetFunction::CapturedInputs() const {
  return KeepTensors(FieldAt<RawVector>(captured_, sizeof(std::shared_ptr<void>)));
}

std::vector<Tensor> BorrowTensors(const RawVector& tensors) {
  const TensorReader& reader = invocation_taps->api.tensors;
  std::vector<Tensor> borrowed;
  for (const char* tensor : tensors.Elements(kTensorSize))
    borrowed.push_back(IsOnHost(tensor) ? reader.Read(tensor) : reader.ReadType(tensor));
  return borrowed;
}

std::vector<Tensor> KeepTensors(const RawVector& tensors) {
  std::vector<Tensor> kept;
  for (const char* tensor : tensors.Elements(kTensorSize)) kept.push_back(Keep(tensor));
  return kept;
}

bool ReplaceTensors(const RawVector& tensors, const std::vector<Tensor>& values) {
  const KernelApi& api = invocation_taps->api;
  if (static_cast<size_t>(tensors.last - tensors.first) != values.size() * kTensorSize)
    return false;
  for (char* tensor = tensors.first; const Tensor& value : values) {
    if (api.tensors.ReadType(tensor).dtype() != value.dtype() ||
        (!IsHandle(value.dtype()) && !ReplaceTensor(api, tensor, value)))
      return false;
    tensor += kTensorSize;
  }
  return true;
}

bool TapDatasetFunctions(InvocationHandler& handler) {
  try {
    if (invocation_taps == nullptr) invocation_taps = new InvocationTaps{TappedApi(), handler};
  } catch (const Error&) {
    return false;
  }
  if (invocation_taps->callee_table == nullptr || invocation_taps->library_table == nullptr)
    return false;
  // The loader's lock is held while imports are visited, so symbols are looked up between visits.
  std::vector<std::string> symbols;
  TappedImports().Redirect([&](std::string_view /*library*/, std::string_view symbol) {
    if (StartsWithOneOf(symbol, {kRunOwned, kRunBorrowed, kRunInstantiated, kRunAsync}))
      symbols.emplace_back(symbol);
    return nullptr;
  });
  for (const std::string& symbol : symbols) {
    const Replacement replacement = ReplacementFor(symbol);
    void* original = invocation_taps->api.library.Address(symbol);
    if (replacement.function == nullptr || original == nullptr) return false;
    original_runs[replacement.slot] = original;
  }
  TappedImports().Redirect([](std::string_view /*library*/, std::string_view symbol) {
    const Replacement replacement = ReplacementFor(symbol);
    const bool is_ready = replacement.function != nullptr && original_runs[replacement.slot];
    return is_ready ? replacement.function : nullptr;
  });
  return original_runs[kAsync] != nullptr;
}

}  // namespace tfreplay::abi
