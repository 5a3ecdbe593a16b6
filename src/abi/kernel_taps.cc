#include "abi/kernel_taps.h"

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include "abi/dataset_taps.h"
#include "abi/kernel_failures.h"
#include "abi/ordered_kernels.h"
#include "abi/written_elements.h"
#include "core/epoch.h"
#include "core/op_names.h"
#include "core/proto_fields.h"

// A function that calls a kernel must have no local with a destructor, since Python may unwind a
// py_func's thread. hook/capture.h explains that.
namespace tfreplay::abi {
namespace {

constexpr size_t kDeleteSlot = 1, kComputeSlot = 2, kAsAsyncSlot = 3;
constexpr size_t kMostSlots = 40;
constexpr size_t kWordsBeforeSlots = 6;  // RTTI, and the offsets of any virtual bases.
constexpr size_t kPhiloxSize = 24;

// The functions that are redirected. The parameters of the first two differ between builds.
constexpr const char* kCreateKernel = "_ZN10tensorflow14CreateOpKernelE";
constexpr const char* kReserveSamples = "_ZN10tensorflow19GuardedPhiloxRandom17ReserveSamples128E";
constexpr const char* kNewNumber = "_ZN3tsl6random5New64Ev";
constexpr const char* kOldNewNumber = "_ZN10tensorflow6random5New64Ev";
constexpr const char* kXlaSeed = "_ZN10tensorflow16GetXLARandomSeedEv";
constexpr const char* kInstantiate =
    "_ZN10tensorflow4data16CapturedFunction11InstantiateEPNS0_15IteratorContextEPSt10unique_"
    "ptrINS0_28InstantiatedCapturedFunctionESt14default_deleteIS5_EE";
constexpr const char* kWriteElement =
    "_ZN10tensorflow4data13snapshot_util11AsyncWriter5WriteERKSt6vectorINS_6TensorESaIS4_EE";
constexpr const char* kWriteRecord =
    "_ZN3tsl2io12RecordWriter11WriteRecordESt17basic_string_viewIcSt11char_traitsIcEE";

using Form = WrittenElements::Form;

struct Taps {
  KernelApi api;
  TapHandler& handler;
  // ComputeAsync is its last slot.
  std::span<void* const> async_table =
      ExportedTable(api.library, "_ZTVN10tensorflow13AsyncOpKernelE");
  void* blocking_compute =
      api.library.RequiredAddress("_ZN10tensorflow13AsyncOpKernel7ComputeEPNS_15OpKernelContextE");
  void* create = nullptr;
  void* reserve_samples = nullptr;
  void* new_number = nullptr;
  void* xla_seed = nullptr;
  void* instantiate = nullptr;
  void* write_element = nullptr;
  void* write_record = nullptr;

  bool sees_dataset_seeds = false;
  bool sees_records = false;
  WrittenElements written{};
};
Taps* taps = nullptr;
KernelObserver* observer = nullptr;
bool observes_everything = false;
KernelOrderer* orderer = nullptr;
std::atomic<bool> taps_gpu = false;

thread_local Maker maker = Maker::kOtherThread;
thread_local KernelRun* drawing = nullptr;
thread_local DatasetWork dataset_work;

// What executors get for a kernel that defers its runs, in place of an AsyncOpKernel. The kernel
// itself cannot serve, since its class may have a method of its own in ComputeAsync's slot. Its
// first bytes are copied, so that TensorFlow finds its name and its type where it expects them.
struct AsyncFront {
  alignas(16) std::array<char, 512> object;
  std::array<void*, kWordsBeforeSlots> type_information;
  std::array<void*, kMostSlots> slots;
  void* kernel;
};

// Each tapped kernel has one of these, and its virtual table pointer points at `slots`. The
// kernel's deleting destructor frees it.
struct TappedKernel {
  OutsideValue* identity;                   // Null unless it takes values from outside.
  std::shared_ptr<const KernelNode>* node;  // Null unless it is observed.
  OrderedKernel* ordered;                   // Null unless its order matters.
  AsyncFront* front;                        // Null unless it defers.
  InvocationRole role;
  DeviceKind device;
  void* const* original;
  std::array<void*, kWordsBeforeSlots> type_information;
  std::array<void*, kMostSlots> slots;

  static TappedKernel* Of(void* kernel) {
    return reinterpret_cast<TappedKernel*>(*static_cast<char**>(kernel) -
                                           offsetof(TappedKernel, slots));
  }
};

KernelContext ContextOf(void* kernel, void* context) {
  return {taps->api, kernel, context, TappedKernel::Of(kernel)->device};
}

struct Begun {
  KernelRun* run = nullptr;  // Null if there is nothing to end.
  bool is_replaced = false;
};

Form FormOfWrites(const OutsideValue& value) {
  if (value.kind != OutsideKind::kWritten || !WritesDataset(value.op)) return Form::kNone;
  if (value.op == kSaveDataset) return Form::kTensors;
  return taps->sees_records ? Form::kRecords : Form::kNone;
}

Begun Begin(void* kernel, void* context) noexcept {
  const TappedKernel& tapped = *TappedKernel::Of(kernel);
  if (tapped.identity == nullptr ||
      (tapped.identity->kind == OutsideKind::kNone && !taps->handler.follows_invocation()))
    return {};
  try {
    auto run = std::make_unique<KernelRun>(
        KernelRun{ContextOf(kernel, context), *tapped.identity, {}, tapped.role});
    const auto [frame, iteration] = run->context.loop_position();
    run->value.frame = frame;
    run->value.iteration = iteration;
    if (!taps->handler.Before(*run)) return {.is_replaced = true};
    if (run->value.kind == OutsideKind::kNone && tapped.role < InvocationRole::kBoundary) return {};
    if (const Form form = FormOfWrites(run->value); form != Form::kNone) taps->written.Start(form);
    return {run.release()};
  } catch (const std::bad_alloc&) {
    return {};
  }
}

void End(KernelRun* run) noexcept {
  if (run == nullptr) return;
  if (FormOfWrites(run->value) != Form::kNone) run->value.draws = taps->written.Finish();
  taps->handler.After(*run);
  delete run;
}

// Returns the work to go back to. What a kernel other than a caller starts, such as the eager ops
// of a py_function, is no part of the invocation.
DatasetWork EnterKernel(const KernelRun* run) noexcept {
  if (run == nullptr) return dataset_work;
  const bool is_caller = run->role == InvocationRole::kCaller;
  return std::exchange(
      dataset_work, is_caller ? DatasetWork{dataset_work.is_inside, run->sample} : DatasetWork{});
}

// 0 if this run is not observed.
int64_t StartTime(void* kernel, void* context) noexcept {
  const auto* node = TappedKernel::Of(kernel)->node;
  if (node == nullptr || !observer->is_active()) return 0;
  observer->Starts(*node, ContextOf(kernel, context));
  return EpochNs();
}

void Observe(void* kernel, void* context, int64_t start_ns) noexcept {
  if (start_ns != 0)
    observer->Ran(*TappedKernel::Of(kernel)->node, ContextOf(kernel, context), start_ns);
}

void* EnterTurn(void* kernel, void* context) noexcept {
  OrderedKernel* ordered = TappedKernel::Of(kernel)->ordered;
  return ordered != nullptr ? ordered->Enter(ContextOf(kernel, context)) : nullptr;
}

void LeaveTurn(void* kernel, void* turn) noexcept {
  if (turn != nullptr) TappedKernel::Of(kernel)->ordered->Leave(turn);
}

void Compute(void* kernel, void* context) {
  void* turn = EnterTurn(kernel, context);
  const int64_t start_ns = StartTime(kernel, context);
  const auto [run, is_replaced] = Begin(kernel, context);
  if (!is_replaced) {
    KernelRun* outer =
        std::exchange(drawing, run != nullptr && IsDraws(run->value.kind) ? run : nullptr);
    const DatasetWork outer_work = EnterKernel(run);
    reinterpret_cast<void (*)(void*, void*)>(TappedKernel::Of(kernel)->original[kComputeSlot])(
        kernel, context);
    dataset_work = outer_work;
    drawing = outer;
    End(run);
  }
  Observe(kernel, context, start_ns);
  LeaveTurn(kernel, turn);
}

void* FrontOf(void* kernel) { return TappedKernel::Of(kernel)->front; }

// NOLINTNEXTLINE(performance-unnecessary-value-param): this is ComputeAsync's signature.
void ComputeInTurn(AsyncFront* front, void* context, std::function<void()> done) {
  void* kernel = front->kernel;
  TappedKernel::Of(kernel)->ordered->Defer(
      ContextOf(kernel, context), [kernel, context] { Compute(kernel, context); }, done);
}

AsyncFront* NewFront(void* kernel, const TappedKernel& tapped) {
  auto* front = new AsyncFront{{}, tapped.type_information, tapped.slots, kernel};
  std::memcpy(front->object.data(), kernel,
              std::min(front->object.size(), malloc_usable_size(kernel)));
  front->slots[taps->async_table.size() - 1] = reinterpret_cast<void*>(&ComputeInTurn);
  *reinterpret_cast<void**>(front->object.data()) = front->slots.data();
  return front;
}

bool StartThread(const std::function<void()>& work) noexcept {
  try {
    std::thread(work).detach();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

// std::function is laid out alike in every libstdc++.
void ComputeAsync(void* kernel, void* context, std::function<void()> done) {
  LeaveTurn(kernel, EnterTurn(kernel, context));
  const int64_t start_ns = StartTime(kernel, context);
  const Begun begun = Begin(kernel, context);
  if (begun.is_replaced) {
    Observe(kernel, context, start_ns);
    return done();
  }
  void* original = TappedKernel::Of(kernel)->original[taps->async_table.size() - 1];
  const DatasetWork outer_work = EnterKernel(begun.run);
  reinterpret_cast<void (*)(void*, void*, std::function<void()>)>(original)(
      kernel, context,
      [kernel, context, start_ns, run = begun.run, done = std::move(done),
       caller = pthread_self()] {
        const auto finish = [=] {
          End(run);
          Observe(kernel, context, start_ns);
          done();
        };
        // This may be the one thread that reports a GPU's events. A copy from the GPU waits for it,
        // so it must neither make such a copy, nor wait for a lock of a tap that does.
        const bool may_block =
            taps_gpu && (run != nullptr || (start_ns != 0 && observes_everything));
        if (!may_block || pthread_self() == caller || !StartThread(finish)) finish();
      });
  dataset_work = outer_work;
}

void Delete(void* kernel) {
  TappedKernel* tapped = TappedKernel::Of(kernel);
  reinterpret_cast<void (*)(void*)>(tapped->original[kDeleteSlot])(kernel);
  delete tapped->identity;
  delete tapped->node;
  delete tapped->ordered;
  delete tapped->front;
  delete tapped;
}

const void* NoConstant(void* /*kernel*/) { return nullptr; }

bool IsAsynchronous(void* kernel) {
  return reinterpret_cast<void* (*)(void*)>(VirtualTable(kernel)[kAsAsyncSlot])(kernel) != nullptr;
}

void Wrap(void* kernel, DeviceKind device, std::unique_ptr<OutsideValue> identity,
          InvocationRole role, std::shared_ptr<const KernelNode> node,
          std::unique_ptr<OrderedKernel> ordered) {
  if (device == DeviceKind::kGpu && taps->api.device_memory) taps_gpu = true;
  void* const* original = VirtualTable(kernel);
  auto* tapped = new TappedKernel{identity.release(),
                                  node ? new auto(std::move(node)) : nullptr,
                                  ordered.release(),
                                  nullptr,
                                  role,
                                  device,
                                  original,
                                  {},
                                  {}};
  std::copy_n(original - kWordsBeforeSlots, kWordsBeforeSlots, tapped->type_information.begin());
  std::copy_n(original, kMostSlots, tapped->slots.begin());
  tapped->slots[kDeleteSlot] = reinterpret_cast<void*>(&Delete);
  if (const size_t slot = taps->api.layout.kernels.const_tensor_slot;
      observes_everything && slot != 0)
    tapped->slots[slot] = reinterpret_cast<void*>(&NoConstant);
  // An asynchronous kernel's usual Compute only waits for its ComputeAsync.
  if (original[kComputeSlot] != taps->blocking_compute)
    tapped->slots[kComputeSlot] = reinterpret_cast<void*>(&Compute);
  if (IsAsynchronous(kernel)) {
    tapped->slots[taps->async_table.size() - 1] = reinterpret_cast<void*>(&ComputeAsync);
  } else if (tapped->ordered != nullptr && tapped->ordered->defers()) {
    tapped->front = NewFront(kernel, *tapped);
    tapped->slots[kAsAsyncSlot] = reinterpret_cast<void*>(&FrontOf);
  }
  *static_cast<void**>(kernel) = tapped->slots.data();
}

OutsideKind KindOf(const NodeView& node) {
  // A dataset's function writes at no fixed time, so that is checked with its invocations.
  if (dataset_work.is_inside && OutsideKindOf(node.op) == OutsideKind::kWritten)
    return OutsideKind::kNone;
  // tf.data builds each stage again when it rewrites a pipeline, under such a name.
  if (FeedsDataset(node.op) &&
      (maker == Maker::kIndirectCall || node.name.find("/_") != std::string_view::npos))
    return OutsideKind::kNone;
  if (IsCollective(node.op)) return OutsideKind::kCollective;
  if (!node.attrs.contains("seed2")) return OutsideKindOf(node.op);
  const auto is_set = [&](const char* name) {
    return IntegerField(node.Attr(name), field::kAttrInteger) != 0;
  };
  return OutsideKindOf(node.op,
                       is_set("seed") || is_set("seed2") ? SeedAttrs::kSet : SeedAttrs::kZero);
}

InvocationRole RoleInInvocation(const NodeView& node) {
  if (!taps->handler.MayRunInInvocation(node, maker == Maker::kDirectCall))
    return InvocationRole::kOutside;
  if (BoundsInvocation(node.op)) return InvocationRole::kBoundary;
  return CallsFunction(node.op) ? InvocationRole::kCaller : InvocationRole::kPlain;
}

bool ShowsValues(DeviceKind device) {
  return device == DeviceKind::kHost || (device == DeviceKind::kGpu && taps->api.device_memory);
}

std::shared_ptr<const KernelNode> NodeToObserve(const std::string& bytes, const NodeView& node,
                                                DeviceKind device) {
  if (observer == nullptr || device == DeviceKind::kOther || !observer->Observes(node.op))
    return nullptr;
  // A node's own device is only what was asked for, and may be empty or partial.
  const std::string type = device == DeviceKind::kHost ? "/device:CPU:" : "/device:GPU:";
  const bool is_full =
      node.device.starts_with("/job:") && node.device.find(type) != std::string_view::npos;
  return std::make_shared<KernelNode>(KernelNode{
      std::string(node.name),
      std::string(node.op),
      is_full ? std::string(node.device) : "/job:localhost/replica:0/task:0" + type + "0",
      {node.inputs.begin(), node.inputs.end()},
      ShowsValues(device),
      observes_everything ? bytes : ""});
}

// Taps a kernel that has just been made, if the handler, the observer or the orderer needs it.
void TapIfNeeded(const void* status, DeviceKind device, const void* node_def,
                 void* const* kernel) noexcept {
  // A sampler lists its vocabulary, and only constants are larger than that.
  constexpr size_t kLargestNode = size_t{16} << 20;
  const KernelApi& api = taps->api;
  if (api.api.get_code(static_cast<const TfStatus*>(status)) != 0 ||
      (!observes_everything && api.node_def.SizeOf(node_def) > kLargestNode))
    return;
  try {
    const std::string bytes = api.node_def.Serialise(node_def);
    const NodeView node = NodeView::Of(bytes);
    OutsideValue identity{KindOf(node), std::string(node.name), std::string(node.op),
                          std::string(BytesField(node.Attr("token"), field::kAttrString)),
                          maker == Maker::kDirectCall};
    if (IsDraws(OutsideKindOf(node.op)) && !taps->sees_dataset_seeds) identity.draws = kUnseenDraws;
    if (identity.kind == OutsideKind::kCollective) identity.draws = bytes;
    const InvocationRole role = RoleInInvocation(node);
    // Draws are made on the host wherever the kernel runs. A collective whose values cannot be read
    // must still be kept from waiting for its peers.
    const bool is_tapped =
        (identity.kind != OutsideKind::kNone || role >= InvocationRole::kBoundary) &&
        (ShowsValues(device) || IsDraws(identity.kind) ||
         (device == DeviceKind::kGpu && identity.kind == OutsideKind::kCollective));
    // A kernel on a GPU, like an asynchronous one, does its work after it has returned.
    auto ordered =
        orderer != nullptr && device != DeviceKind::kOther
            ? orderer->Follow(node, device != DeviceKind::kHost || IsAsynchronous(*kernel))
            : nullptr;
    if (auto observed = NodeToObserve(bytes, node, device); is_tapped || observed || ordered)
      Wrap(*kernel, device,
           is_tapped ? std::make_unique<OutsideValue>(std::move(identity)) : nullptr, role,
           std::move(observed), std::move(ordered));
  } catch (const std::exception&) {
    // The kernel stays untapped, and a replay reports that its values are missing.
  }
}

// A DeviceType is a string. Read it before CreateOpKernel, which takes it by value and may move
// from it.
DeviceKind KindOfDevice(const void* device_type) noexcept {
  const std::string_view name = ReadString(taps->api.layout, device_type);
  if (name == "CPU") return DeviceKind::kHost;
  return name == "GPU" ? DeviceKind::kGpu : DeviceKind::kOther;
}

void* CreateFromNode(void* status, void* type, void* device, void* allocator, void* functions,
                     const void* node, int version, void** kernel) {
  const DeviceKind kind = KindOfDevice(type);
  reinterpret_cast<decltype(CreateFromNode)*>(taps->create)(status, type, device, allocator,
                                                            functions, node, version, kernel);
  TapIfNeeded(status, kind, node, kernel);
  return status;
}

// NodeProperties hold a pointer, and then the NodeDef.
void* CreateFromProperties(void* status, void* type, void* device, void* allocator, void* functions,
                           void* resources, const char* const* properties, int version,
                           void** kernel) {
  const DeviceKind kind = KindOfDevice(type);
  reinterpret_cast<decltype(CreateFromProperties)*>(taps->create)(
      status, type, device, allocator, functions, resources, properties, version, kernel);
  TapIfNeeded(status, kind, *properties + sizeof(void*), kernel);
  return status;
}

// Replaces TensorFlow's draw by the given one, if there is one, and appends the result to the run.
void Draw(KernelRun& run, void* bytes, size_t size) noexcept {
  std::string& draws = run.value.draws;
  if (run.given_draws && run.given_draws->size() >= draws.size() + size) {
    std::memcpy(bytes, run.given_draws->data() + draws.size(), size);
  }
  draws.append(static_cast<const char*>(bytes), size);
}

void* ReserveSamples(void* generator, void* self, int64_t count) {
  reinterpret_cast<decltype(ReserveSamples)*>(taps->reserve_samples)(generator, self, count);
  if (drawing != nullptr) Draw(*drawing, generator, kPhiloxSize);
  return generator;
}

uint64_t NewNumber() {
  uint64_t number = reinterpret_cast<decltype(NewNumber)*>(taps->new_number)();
  if (drawing != nullptr) {
    Draw(*drawing, &number, sizeof(number));
  } else {
    taps->handler.Drew(number);
  }
  return number;
}

uint32_t XlaSeed() {
  uint32_t seed = reinterpret_cast<decltype(XlaSeed)*>(taps->xla_seed)();
  OutsideValue value{.kind = OutsideKind::kDraws,
                     .op = "XlaLaunch",
                     .draws = {reinterpret_cast<const char*>(&seed), sizeof(seed)}};
  taps->handler.SeedsXla(value);
  value.draws.copy(reinterpret_cast<char*>(&seed), sizeof(seed));
  return seed;
}

// A dataset's function makes its kernels here, but for those of the functions that it calls.
void* Instantiate(void* status, void* self, void* context, void* instantiated) {
  const DatasetWork outer = std::exchange(dataset_work, {.is_inside = true});
  reinterpret_cast<decltype(Instantiate)*>(taps->instantiate)(status, self, context, instantiated);
  dataset_work = outer;
  return status;
}

void ShowElement(const RawVector& tensors) noexcept {
  try {
    OutsideValue value{OutsideKind::kWritten, "Dataset.save", std::string(kSavedElement), "", true};
    for (const char* tensor : tensors.Elements(kTensorSize))
      value.inputs.push_back(taps->api.tensors.Read(tensor));
    for (const Tensor& tensor : value.inputs) taps->written.Add(tensor);
    if (taps->handler.wants_saved_element()) taps->handler.SavesElement(value);
  } catch (const std::exception&) {
    // The program's own writing goes on.
  }
}

void WriteElement(void* self, const RawVector* tensors) {
  if (taps->written.Takes(Form::kTensors)) ShowElement(*tensors);
  reinterpret_cast<decltype(WriteElement)*>(taps->write_element)(self, tensors);
}

void* WriteRecord(void* status, void* self, std::string_view record) {
  if (taps->written.Takes(Form::kRecords)) taps->written.Add(record);
  return reinterpret_cast<decltype(WriteRecord)*>(taps->write_record)(status, self, record);
}

// Looks TensorFlow's own function up, once, into `original`. Returns null if this build lacks it.
template <typename Function>
void* Replace(void*& original, const char* symbol, Function* replacement) {
  if (original == nullptr) original = taps->api.library.Address(symbol);
  return original != nullptr ? reinterpret_cast<void*>(replacement) : nullptr;
}

}  // namespace

bool TapKernels(const CApi& api, const Layout& layout, TapHandler& handler) {
  if (!layout.known()) return false;
  try {
    if (taps == nullptr) taps = new Taps{{api, layout}, handler};
  } catch (const Error&) {
    return false;
  }
  const std::span<void* const> table = taps->async_table;
  if (table.size() <= kAsAsyncSlot || table.size() > kMostSlots ||
      table[kComputeSlot] != taps->blocking_compute)
    return false;

  // The loader's lock is held while imports are visited, so symbols are looked up between visits.
  std::string create, reserve_samples, new_number;
  std::string_view kernel_library;
  std::vector<std::string_view> drawing_libraries;
  TappedImports().Redirect([&](std::string_view library, std::string_view symbol) {
    if (symbol.starts_with(kCreateKernel) &&
        symbol.find(layout.kernels.create_parameters) != std::string_view::npos)
      create = symbol;
    if (symbol.starts_with(kReserveSamples) &&
        library.find("tensorflow") != std::string_view::npos) {
      reserve_samples = symbol;
      kernel_library = library;
    }
    if (symbol == kNewNumber || symbol == kOldNewNumber) {
      new_number = symbol;
      drawing_libraries.push_back(library);
    }
    return nullptr;
  });
  // Some builds link their kernels to a private copy of New64, which cannot be redirected.
  taps->sees_dataset_seeds = std::ranges::count(drawing_libraries, kernel_library) > 0;

  void* create_tap = layout.kernels.creates_from_properties
                         ? Replace(taps->create, create.c_str(), &CreateFromProperties)
                         : Replace(taps->create, create.c_str(), &CreateFromNode);
  void* reserve_tap = Replace(taps->reserve_samples, reserve_samples.c_str(), &ReserveSamples);
  void* number_tap = Replace(taps->new_number, new_number.c_str(), &NewNumber);
  void* xla_tap = Replace(taps->xla_seed, kXlaSeed, &XlaSeed);
  void* instantiate_tap = Replace(taps->instantiate, kInstantiate, &Instantiate);
  void* element_tap = Replace(taps->write_element, kWriteElement, &WriteElement);
  void* record_tap = Replace(taps->write_record, kWriteRecord, &WriteRecord);
  if (create_tap == nullptr || reserve_tap == nullptr) return false;
  TappedImports().Redirect([&](std::string_view /*library*/, std::string_view symbol) {
    if (symbol == create) return create_tap;
    if (symbol == kXlaSeed) return xla_tap;
    if (symbol == kInstantiate) return instantiate_tap;
    if (symbol == kWriteElement) return element_tap;
    if (symbol == kWriteRecord) {
      taps->sees_records = record_tap != nullptr;
      return record_tap;
    }
    if (symbol == reserve_samples) return reserve_tap;
    return symbol == new_number ? number_tap : nullptr;
  });
  TapKernelFailures(taps->api, TappedImports());
  return true;
}

// It is never destroyed, since a library of ops may be loaded while the process is exiting.
ImportTable& TappedImports() {
  static auto* const table = new ImportTable(
      {kCreateKernel, kReserveSamples, kNewNumber, kOldNewNumber, kXlaSeed, kInstantiate,
       kWriteElement, kWriteRecord, kRunOwned, kRunBorrowed, kRunInstantiated, kRunAsync,
       kSetKernelStatus, kFailKernel, kFailKernelLoudly});
  return *table;
}

const KernelApi& TappedApi() { return taps->api; }

DatasetWork& ThisThreadsDatasetWork() noexcept { return dataset_work; }

void FindTappedImports() {
  TappedImports().Redirect(
      [](std::string_view /*library*/, std::string_view /*symbol*/) { return nullptr; });
}

void ObserveKernels(KernelObserver& kernel_observer, Observed observed) {
  observer = &kernel_observer;
  observes_everything = observed == Observed::kEverything;
}

void OrderKernels(KernelOrderer& kernel_orderer) { orderer = &kernel_orderer; }

Maker MakeKernelsAs(Maker who) noexcept { return std::exchange(maker, who); }

}  // namespace tfreplay::abi
