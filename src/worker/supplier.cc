#include "worker/supplier.h"

#include <algorithm>

#include "core/digest.h"
#include "core/op_names.h"
#include "worker/eager_program.h"

namespace tfreplay::worker {
namespace {

using enum OutsideKind;

constexpr const char* kLacking = "The recording holds no result for this op";

// Only Python packages of old versions have kernels for these ops. The stand-ins never run: a tap
// answers for them.
void RegisterPythonStandIns(const abi::CApi& api) {
  using Compute = void(void* kernel, void* context);
  static const abi::Function<void(void*, abi::TfStatus*)> fail(api.library,
                                                               "TF_OpKernelContext_Failure");
  static const auto failure = NewStatus(api);
  abi::Function<void(abi::TfStatus*, Code, const char*)>(api.library, "TF_SetStatus")(
      failure.get(), Code::kUnavailable, kLacking);
  const abi::Function<abi::TfBuffer*(const char*, abi::TfStatus*)> kernels_for(
      api.library, "TF_GetRegisteredKernelsForOp");
  const abi::Function<void*(const char*, const char*, void*, Compute*, void*)> new_builder(
      api.library, "TF_NewKernelBuilder");
  const abi::Function<void(const char*, void*, abi::TfStatus*)> add(api.library,
                                                                    "TF_RegisterKernelBuilder");

  const auto status = NewStatus(api);
  for (const char* op : {"PyFunc", "PyFuncStateless", "EagerPyFunc"}) {
    if (const auto kernels = Own(kernels_for(op, status.get()), api.delete_buffer);
        kernels && kernels->length > 0)
      continue;
    for (const char* device : {"CPU", "GPU"}) {
      if (device == std::string_view("GPU") && op != std::string_view("EagerPyFunc")) continue;
      add(op,
          new_builder(
              op, device, nullptr,
              [](void* /*kernel*/, void* context) { fail(context, failure.get()); }, nullptr),
          status.get());
    }
  }
}

// Only a replayed invocation has the recorded resource handles.
bool HaveSameInputs(const OutsideValue& recorded, const OutsideValue& wanted) {
  return std::ranges::equal(recorded.inputs, wanted.inputs, [&](const Tensor& a, const Tensor& b) {
    const bool is_known =
        !IsHandle(a.dtype()) || (a.dtype() == DType::kResource && wanted.kind == kInvocation);
    return a.dtype() == b.dtype() && a.shape() == b.shape() &&
           (!is_known || a.bytes() == b.bytes());
  });
}

bool HaveSameResult(const OutsideValue& a, const OutsideValue& b) {
  return a.draws == b.draws &&
         std::ranges::equal(a.outputs, b.outputs, {}, &Tensor::bytes, &Tensor::bytes);
}

size_t CommonSuffix(const std::string& a, const std::string& b) {
  return std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
}

}  // namespace

bool Supplier::Install(const abi::CApi& api, const abi::Layout& layout) {
  try {
    if (!TapKernels(api, layout, *this)) return false;
    RegisterPythonStandIns(api);
    TapDatasetFunctions(*this);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Supplier::Key Supplier::KeyOf(const OutsideValue& value) {
  return value.token.empty() ? Key{value.op, value.node, value.direct}
                             : Key{value.op, value.token, true};
}

void Supplier::Open(CallId call, Supply supply) {
  const std::lock_guard lock(mutex_);
  stock_ = Stock{call, std::move(supply)};
  gives_loop_turns_ = stock_->supply.gives_loop_turns;
  for (size_t i = 0; const OutsideValue& value : stock_->supply.values)
    stock_->shelves[KeyOf(value)].values.push_back(i++);
}

SupplyUse Supplier::Close(CallId call) {
  const std::lock_guard lock(mutex_);
  if (!stock_ || stock_->call != call) return {};
  // What is left over was another kernel's, or its kernel has been compiled away.
  for (const auto& [key, shelf] : stock_->shelves) {
    if (shelf.values.empty()) continue;
    const OutsideValue& left = stock_->supply.values[shelf.values.front()];
    if (left.kind != kPython && left.kind != kWritten && Gives(left) && (shelf.used || left.direct))
      NoteGuess(left);
    // A kernel that is not direct may have been some dataset's, and need not run in this call.
    const bool is_met =
        shelf.used || ((shelf.has_twin || !left.direct) && !stock_->strangers.contains(left.op));
    if (left.kind == kWritten && FeedsDataset(left.op) && !is_met)
      stock_->use.unmet_input = {left.node, left.op};
  }
  SupplyUse use = std::move(stock_->use);
  stock_.reset();
  gives_loop_turns_ = false;
  return use;
}

void Supplier::NoteGuess(const OutsideValue& value) {
  if (!stock_->use.guessed) stock_->use.guessed = {value.node, value.op};
}

Supplier::Shelf* Supplier::ShelfFor(const OutsideValue& wanted) {
  auto& shelves = stock_->shelves;
  if (const auto exact = shelves.find(KeyOf(wanted)); exact != shelves.end()) return &exact->second;
  // A graph has many stages of one kind, and tf.data makes more.
  if (!wanted.token.empty() || (wanted.kind != kInvocation && FeedsDataset(wanted.op)))
    return nullptr;
  // Another setup inlines functions differently, which changes only the front of a name.
  Shelf* best = nullptr;
  size_t best_score = 0;
  bool is_tied = false;
  for (auto& [key, shelf] : shelves) {
    const auto& [op, node, direct] = key;
    if (op != wanted.op || shelf.values.empty()) continue;
    // Such a kernel may belong to a dataset, and print at any time.
    if (wanted.kind == kWritten && direct && !wanted.direct) continue;
    const size_t score =
        1 + 2 * CommonSuffix(node, wanted.node) + (direct == wanted.direct ? 1 : 0);
    if (score >= best_score) is_tied = score == best_score;
    if (score > best_score ||
        (is_tied && score == best_score && shelf.values.front() < best->values.front()))
      best = &shelf;
    best_score = std::max(best_score, score);
  }
  if (is_tied && wanted.kind != kWritten) NoteGuess(wanted);
  return best;
}

const OutsideValue* Supplier::Take(const OutsideValue& wanted) {
  constexpr size_t kMostOutOfOrder = 1024;
  Shelf* shelf = ShelfFor(wanted);
  if (shelf == nullptr || shelf->values.empty()) return nullptr;
  const std::vector<OutsideValue>& values = stock_->supply.values;

  // The iterations of a loop may run in any order.
  const auto last = shelf->values.begin() + std::min(shelf->values.size(), kMostOutOfOrder);
  const auto in_same_iteration = [&](size_t i) {
    return wanted.iteration >= 0 && values[i].iteration == wanted.iteration;
  };
  const auto has_same_inputs = [&](size_t i) { return HaveSameInputs(values[i], wanted); };
  const auto in_same_place = [&](size_t i) {
    return in_same_iteration(i) && values[i].frame == wanted.frame;
  };
  const auto first = shelf->values.begin();
  const auto fits = [&](size_t i) { return in_same_place(i) && has_same_inputs(i); };
  auto chosen = std::find_if(first, last, fits);
  // A dataset's function is not inlined, so the functions that it calls may share a node's name.
  if (stock_->supply.is_invocation && chosen != last &&
      std::any_of(chosen + 1, last,
                  [&](size_t i) { return fits(i) && !HaveSameResult(values[i], values[*chosen]); }))
    NoteGuess(wanted);
  if (chosen == last && !wanted.inputs.empty()) {
    chosen = std::find_if(first, last,
                          [&](size_t i) { return in_same_iteration(i) && has_same_inputs(i); });
    if (chosen == last) chosen = std::find_if(first, last, has_same_inputs);
  }
  if (chosen == last) chosen = std::find_if(first, last, in_same_place);
  if (chosen == last) {
    // Another setup may name its frames differently, and an inner loop's iterations then repeat.
    const auto rivals = std::count_if(first, last, in_same_iteration);
    chosen = rivals > 0 ? std::find_if(first, last, in_same_iteration) : first;
    if (rivals != 1 && shelf->values.size() > 1 && IsDraws(wanted.kind)) NoteGuess(wanted);
  }

  const size_t index = *chosen;
  shelf->values.erase(chosen);
  shelf->used = true;
  stock_->use.taken.push_back(
      {index, has_same_inputs(index) ? std::vector<Tensor>{} : abi::Owned(wanted.inputs)});
  return &values[index];
}

bool Supplier::Lack(abi::KernelRun& run) {
  const Supply& supply = stock_->supply;
  // The real kernel would wait for ever for the other workers, or for a service.
  if (supply.is_unfinished && run.value.kind != kPython && run.value.kind < kCollective)
    return true;
  // The program may have folded this op into a constant. Any other fails by itself.
  if (run.value.kind == kInvocation) return true;
  // The recorded step may have been aborted, by another such op, before it got here.
  const auto failed = std::ranges::find_if(supply.values, [&](const OutsideValue& value) {
    return !value.status.ok() && Gives(value) && value.direct;
  });
  if (failed == supply.values.end() && !stock_->use.unsupplied)
    stock_->use.unsupplied = {run.value.node, run.value.op};
  run.context.Fail(failed != supply.values.end() ? failed->status
                                                 : Status{Code::kUnavailable, kLacking});
  return false;
}

const OutsideValue* Supplier::TakeWritten(abi::KernelRun& run) {
  OutsideValue& value = run.value;

  const std::vector<Tensor> inputs =
      FeedsDataset(value.op) ? run.context.UnpackedInputs()
                             : run.context.InputsFrom(FirstHandedOutInput(value.op).value_or(0));
  value.inputs = inputs;
  // Inlining renames such a node, and Grappler merges equal ones.
  for (auto& [key, shelf] : stock_->shelves) {
    if (FeedsDataset(value.op) && std::get<0>(key) == value.op && !shelf.values.empty())
      shelf.has_twin |= HaveSameInputs(stock_->supply.values[shelf.values.front()], value);
  }
  if (!WritesCheckpoint(value.op)) {
    const OutsideValue* recorded = Take(value);
    const auto is_twin = [&](const OutsideValue& one) {
      return one.op == value.op && HaveSameInputs(one, value);
    };
    if (recorded == nullptr && FeedsDataset(value.op) &&
        std::ranges::none_of(stock_->supply.values, is_twin))
      stock_->strangers.insert(value.op);
    return recorded;
  }
  // A checkpoint's large tensors are handed over only if they are not the recorded ones.
  const std::string digest = AbridgeCheckpoint(value.inputs);
  const OutsideValue* recorded = Take(value);
  if (recorded != nullptr && recorded->draws != digest)
    stock_->use.taken.back().inputs = abi::Owned(inputs);
  return recorded;
}

void Supplier::NoteWrite(abi::KernelRun& run) {
  is_saving_ = is_saving_ || run.value.op == kSaveDataset;
  const OutsideValue* recorded = TakeWritten(run);
  // Only a digest stands for a TFRecord file, and for a saved dataset's later elements.
  if (recorded != nullptr && WritesDataset(run.value.op) &&
      (run.value.op != kSaveDataset || !recorded->draws.empty()))
    run.given_draws = recorded->draws;
  if (recorded == nullptr && run.value.direct && !FeedsDataset(run.value.op))
    NoteUnrecordedWrite(run.value);
}

// Most checkpoints need no recorded value, so one must not hide another op's write.
void Supplier::NoteUnrecordedWrite(const OutsideValue& write) {
  auto& noted = stock_->use.unrecorded_write;
  if (!noted || WritesCheckpoint(noted->op)) noted = {write.node, write.op};
}

// The pipeline before the loop still runs, and only what it yields is replaced.
uint64_t Supplier::Begins(const std::optional<abi::DatasetFunction>& function,
                          const abi::RawVector& arguments) noexcept {
  if (!gives_loop_turns_ || !function) return 0;
  const OutsideValue wanted{kLoopTurn, function->Name(), "ScanDataset"};
  const std::lock_guard lock(mutex_);
  if (!IsLoopBody(wanted.node) || !Gives(wanted)) return 0;
  const OutsideValue* turn = stock_->shelves.contains(KeyOf(wanted)) ? Take(wanted) : nullptr;
  if (turn == nullptr || !ReplaceTensors(arguments, turn->outputs)) NoteGuess(wanted);
  return 0;
}

// The recording holds only the first elements of a large dataset.
void Supplier::SavesElement(OutsideValue& value) noexcept {
  const std::lock_guard lock(mutex_);
  if (stock_) Take(value);
}

bool Supplier::Replace(abi::KernelRun& run) {
  if (const auto first = FirstHandedOutInput(run.value.op); first || run.value.kind == kInvocation)
    run.value.inputs = run.context.InputsFrom(first.value_or(0));
  const OutsideValue* recorded = Take(run.value);
  if (recorded == nullptr) return Lack(run);
  if (recorded->status.ok()) {
    run.context.SetOutputs(recorded->is_optional
                               ? std::vector{abi::EncodeOptional(recorded->outputs)}
                               : recorded->outputs);
  } else {
    run.context.Fail(recorded->status);
  }
  return false;
}

bool Supplier::Before(abi::KernelRun& run) noexcept {
  if (const auto name = NameOfRunningNode()) run.value.node = *name;
  const std::lock_guard lock(mutex_);
  const bool is_in_invocation = run.role != abi::InvocationRole::kOutside;
  if (run.role == abi::InvocationRole::kBoundary) run.value.kind = kInvocation;
  run.value.direct |= is_in_invocation;
  if (run.value.kind == kNone) return true;
  if (!Gives(run.value) || (stock_->supply.is_invocation && !is_in_invocation)) {
    if (run.value.kind == kPython) run.context.Fail({Code::kUnavailable, kLacking});
    return run.value.kind != kPython;
  }
  try {
    if (run.value.kind == kWritten) {
      NoteWrite(run);
      return true;
    }
    if (!IsDraws(run.value.kind)) return Replace(run);
    if (const OutsideValue* recorded = Take(run.value)) {
      run.given_draws = recorded->draws;
    } else {
      NoteGuess(run.value);
    }
    return true;
  } catch (const std::exception& error) {
    stock_->use.unsupplied = {run.value.node, run.value.op};
    run.context.Fail({Code::kUnavailable, error.what()});
    return false;
  }
}

// Most compiled programs ignore their seed, so a missing or unused seed is not reported. The replay
// already treats those that use it as unverifiable.
void Supplier::SeedsXla(OutsideValue& value) noexcept {
  const std::lock_guard lock(mutex_);
  Shelf* shelf = Gives(value) ? ShelfFor(value) : nullptr;
  if (shelf == nullptr || shelf->values.empty()) return;
  value.draws = stock_->supply.values[shelf->values.front()].draws;
  shelf->values.pop_front();
}

void Supplier::After(abi::KernelRun& run) noexcept {
  const std::lock_guard lock(mutex_);
  if (run.value.op == kSaveDataset) is_saving_ = false;
  if (!stock_ || !run.given_draws) return;
  if (WritesDataset(run.value.op)) {
    if (run.value.draws.empty() || *run.given_draws != run.value.draws)
      NoteUnrecordedWrite(run.value);
    return;
  }
  if (*run.given_draws != run.value.draws || run.value.draws == abi::kUnseenDraws)
    NoteGuess(run.value);
}

}  // namespace tfreplay::worker
