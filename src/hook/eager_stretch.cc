#include "hook/eager_stretch.h"

#include <algorithm>

#include "hook/connection.h"
#include "hook/open_calls.h"
#include "hook/whereabouts.h"

namespace tfreplay::hook {
namespace {

// How many stretches a tensor is remembered for, once it has come twice, and before that.
constexpr uint64_t kMostIdleStretches = 64;
constexpr uint64_t kMostIdleStretchesAtFirst = 4;

// Whether a few integers may say how large the op's output is, as for a slice or a range.
bool MayGiveSize(const EagerTensor& tensor, const EagerOp::Input& input, const EagerOp& op,
                 const EagerTensor& output) {
  constexpr uint64_t kLongestShape = 64;
  if (input.dtype != DType::kInt32 && input.dtype != DType::kInt64) return false;
  const bool is_arithmetic = op.inputs.size() <= 2 && output.bytes <= tensor.bytes;
  return op.form->habits.takes_sizes || (tensor.bytes <= kLongestShape && !is_arithmetic);
}

EagerTensor::Origin OriginOfOutputs(const EagerOp& op) {
  using enum EagerTensor::Origin;
  if (op.form->habits.reads_variable) return kVariable;
  if (!op.form->habits.only_rearranges || op.inputs.empty() || !op.inputs.front().tensor)
    return kComputed;
  const EagerTensor::Origin first = op.inputs.front().tensor->origin;
  return first == kGiven || op.form->habits.is_identity ? first : kComputed;
}

std::shared_ptr<const EagerTensor::Read> ReadBehind(const EagerOp& op) {
  const EagerOp::Input& input = op.inputs.front();
  if (input.tensor) return input.tensor->read;
  const std::optional<uint64_t> version = op.context->variables.VersionOf(input.handle);
  if (!version) return nullptr;
  return std::make_shared<EagerTensor::Read>(
      EagerTensor::Read{input.handle, *version, op.form->device, op.form->attrs});
}

}  // namespace

StretchEnds::Next Stretches::Describe(EagerOp& op) {
  StretchEnds::Next next;
  for (EagerOp::Input& input : op.inputs) {
    if (IsHandle(input.dtype)) {
      if (!op.form->traits.writes_resources) next.read_variable = input.handle;
      continue;
    }
    if (!input.tensor) input.tensor = tensors_.Find(input.pointer);
    if (!input.tensor) input.tensor = std::make_shared<EagerTensor>(input.pointer, ignored_);
    const EagerTensor& tensor = *input.tensor;
    const bool is_known = tensor.stretch == number_;
    if (tensor.read || (is_known && tensor.name.op != ipc::StretchTensor::kFeed)) continue;
    next.outside_bytes += tensor.bytes;
    if (!is_known && tensor.kept == HandleId::kNone) next.fed_bytes += tensor.bytes;
    if (tensor.stretch == 0) next.new_bytes += tensor.bytes;
  }
  return next;
}

bool Stretches::EndsBefore(const EagerOp& op, const StretchEnds::Next& next) const {
  return op.context != context_ || breaks_ != Orders().stretch_breaks || ends_.EndsBefore(next);
}

void Stretches::Open(const std::shared_ptr<EagerContext>& context) {
  needs_flush_ = true;
  context_ = context;
  breaks_ = Orders().stretch_breaks;
  results_.Open(++number_);
  Send(ipc::StretchPart(
      ipc::StretchOpened{number_, ThisThreadId(), reinterpret_cast<uintptr_t>(context->pointer)}));
}

Stretches::Place Stretches::Add(EagerOp& op) {
  if (op.context != context_) {
    End();
    Open(op.context);
  }
  return Append(op, Describe(op));
}

std::optional<Stretches::Place> Stretches::AddIfItFits(EagerOp& op) {
  if (!is_open()) return std::nullopt;
  const StretchEnds::Next next = Describe(op);
  return EndsBefore(op, next) ? std::nullopt : std::optional(Append(op, next));
}

Stretches::Place Stretches::Append(EagerOp& op, const StretchEnds::Next& next) {
  auto& message = std::get<ipc::StretchOp>(std::get<ipc::StretchPart>(op_message_));
  message.op.view = op.form->name;
  message.device.view = op.form->device;
  message.attrs.view = op.form->attrs;
  message.output_count = op.output_count;
  message.file.view = op.place.file;
  message.line = op.place.line;
  message.inputs.clear();
  for (EagerOp::Input& input : op.inputs) {
    if (!input.tensor) {
      message.inputs.push_back(FeedHandle(input.handle));
      continue;
    }
    EagerTensor& tensor = *input.tensor;
    if (tensor.stretch != number_) {
      if (!ReadAgain(tensor)) Feed(tensor);
      if (!tensors_.Find(tensor.handle)) tensors_.AddInput(input.tensor);
    }
    message.inputs.push_back(tensor.name);
  }
  // Nothing may throw from here on, since an input that counts as used is no result.
  for (const EagerOp::Input& input : op.inputs) {
    if (input.tensor && !op.form->habits.takes_only_shape) results_.NoteUse(*input.tensor);
  }
  if (!op.form->habits.converts_argument) DropReads();
  ends_.NoteOp(next);
  if (op.form->habits.is_gradient) results_.NoteGradientOp();
  Send(op_message_);
  running_.push_back(added_ops_);
  Orders().running_ops.store(1, std::memory_order_relaxed);
  return {number_, added_ops_++};
}

ipc::StretchTensor Stretches::FeedHandle(HandleId variable) {
  const auto [entry, is_new] = fed_handles_.try_emplace(variable);
  if (!is_new) return entry->second;
  Send(ipc::StretchPart(ipc::StretchFeed{variable, Tensor::Opaque(DType::kResource, {})}));
  return entry->second = {.slot = feeds_++};
}

// A tape holds the values of weights, and may do so across a stretch's end.
bool Stretches::ReadAgain(EagerTensor& tensor) {
  const EagerTensor::Read* read = tensor.read.get();
  if (read == nullptr || AnyCallIsOpen() ||
      context_->variables.VersionOf(read->variable) != read->version)
    return false;
  Send(ipc::StretchPart(ipc::StretchOp{
      {"ReadVariableOp"}, {read->device}, {read->attrs}, {FeedHandle(read->variable)}, 1}));
  results_.Discharge(tensor);
  tensor.stretch = number_;
  tensor.name = {added_ops_++};
  results_.NoteMade(tensor, "ReadVariableOp");
  return true;
}

void Stretches::Feed(EagerTensor& tensor) {
  results_.Record(tensor);
  Tensor value = FindHost()->eager->Read(tensor.handle);
  kept_.NoteFeeding(context_->pointer, tensor, value);
  if (tensor.kept != HandleId::kNone) value = Tensor::Opaque(value.dtype(), value.shape());
  Send(ipc::StretchPart(ipc::StretchFeed{tensor.kept, std::move(value)}));
  tensor.stretch = number_;
  tensor.name = {.slot = feeds_++};
  tensor.origin = EagerTensor::Origin::kGiven;
  tensor.read = nullptr;
}

// Python may read any tensor's shape, which the hook cannot afford to follow. Most shapes follow
// from the feeds' shapes. This makes the rest into results.
void Stretches::RecordWhatSizes(const EagerOp& op, const EagerTensor& output) {
  for (const EagerOp::Input& input : op.inputs) {
    if (input.tensor && input.tensor->is_owed && MayGiveSize(*input.tensor, input, op, output))
      results_.Record(*input.tensor);
  }
  if (op.form->habits.finds_shape) RecordShape(output);
}

void Stretches::RecordShape(const EagerTensor& output) {
  const Tensor value = FindHost()->eager->Read(output.handle);
  const std::string attrs = abi::TypeAttrList({{"T", value.dtype()}, {"out_type", DType::kInt64}});
  Send(ipc::StretchPart(ipc::StretchOp{{"Shape"}, {}, {attrs}, {output.name}, 1}));
  const Shape& shape = value.shape();
  Send(ipc::StretchPart(
      ipc::StretchResult{number_,
                         {added_ops_++},
                         Tensor::FromValues<int64_t>(DType::kInt64, {std::ssize(shape)}, shape)}));
}

bool Stretches::Finish(EagerOp& op, Place place, std::span<abi::TfHandle* const> outputs,
                       int64_t took_ns) {
  if (place.stretch != number_ || !is_open()) place = Add(op);
  NoteStopped(place.op);
  ++finished_ops_;
  if (!op.form->habits.converts_argument) tensors_.ForgetDrops();
  busy_ns_ += took_ns;
  const EagerTensor::Origin origin = OriginOfOutputs(op);
  for (size_t slot = 0; slot < outputs.size(); ++slot) {
    const auto tensor = std::make_shared<EagerTensor>(outputs[slot], ignored_);
    tensor->stretch = number_;
    tensor->name = {place.op, static_cast<int32_t>(slot)};
    tensor->origin = origin;
    if (origin == EagerTensor::Origin::kVariable) tensor->read = ReadBehind(op);
    if (slot < 3 || !op.form->habits.keeps_scratch) results_.NoteMade(*tensor, op.form->name);
    if (py_functions > 0) results_.Record(*tensor);
    tensors_.Add(outputs[slot], tensor);
    if (slot == 0 || op.form->habits.finds_shapes) RecordWhatSizes(op, *tensor);
  }
  if (!op.form->traits.writes_resources) return true;
  results_.NoteWrite();
  for (const EagerOp::Input& input : op.inputs) {
    if (!input.tensor) ends_.NoteWrite(input.handle);
  }
  const auto& value = op.inputs.back().tensor;
  return value && value->origin == EagerTensor::Origin::kGiven;
}

void Stretches::NoteStopped(int32_t op) {
  std::erase(running_, op);
  if (running_.empty()) Orders().running_ops.store(0, std::memory_order_relaxed);
}

void Stretches::Withdraw(Place place) {
  if (place.stretch != number_ || !is_open()) return;
  Send(ipc::StretchPart(ipc::OpWithdrawn{place.op}));
  NoteStopped(place.op);
}

void Stretches::End() {
  if (!is_open()) return;
  DropReads();
  while (!running_.empty()) Withdraw({number_, running_.back()});
  Send(ipc::StretchEnded{number_, finished_ops_ > 0 ? TakeSequence() : 0, busy_ns_});
  results_.Close();
  std::exchange(context_, nullptr)->variables.CountCall();
  tensors_.RemoveIf([&](EagerTensor& tensor) {
    const uint64_t patience =
        tensor.times_fed > 1 || tensor.read ? kMostIdleStretches : kMostIdleStretchesAtFirst;
    const bool may_come_again = (KeptTensors::MayKeep(tensor) || tensor.read) &&
                                !tensor.may_be_dropped && number_ - tensor.stretch < patience;
    if (tensor.is_owed || may_come_again) return false;
    kept_.LetGo(tensor);
    return true;
  });
  kept_.SendReleases();
  ends_ = {};
  added_ops_ = finished_ops_ = feeds_ = 0;
  busy_ns_ = 0;
  fed_handles_.clear();
  results_.Settle(StretchResults::Which::kOverdue);
}

void Stretches::Flush() {
  End();
  results_.Settle(StretchResults::Which::kAll);
  tensors_.RemoveIf([&](EagerTensor& tensor) {
    kept_.LetGo(tensor);
    return true;
  });
  kept_.SendReleases();
  needs_flush_ = false;
}

void Stretches::NoteLeaving(abi::TfHandle* handle) {
  if (const auto tensor = tensors_.Find(handle)) results_.Record(*tensor);
}

void Stretches::NoteLeavingBySize(uint64_t bytes) {
  for (EagerTensor* tensor :
       tensors_.Owed([&](const EagerTensor& one) { return one.bytes == bytes; }))
    results_.Record(*tensor);
}

void Stretches::NoteCopy(abi::TfHandle* original, abi::TfHandle* copy) {
  tensors_.AddCopy(original, copy, ignored_);
}

// Python reads a variable that is an op's argument, and drops the value before the op runs.
void Stretches::NoteDeletion(abi::TfHandle* handle) {
  const EagerTensor* tensor = tensors_.Find(handle).get();
  if (tensor != nullptr && tensor->read && !tensor->is_used && tensor->stretch == number_ &&
      is_open())
    return dropped_reads_.push_back(handle);
  Drop(handle);
}

void Stretches::DropReads() {
  for (abi::TfHandle* handle : dropped_reads_) Drop(handle);
  dropped_reads_.clear();
}

void Stretches::Drop(abi::TfHandle* handle) {
  const auto tensor = tensors_.Remove(handle);
  if (!tensor) return;
  py_functions > 0 ? results_.Record(*tensor) : results_.NoteDropped(*tensor);
  kept_.LetGo(*tensor);
  if (!is_open()) kept_.SendReleases();
}

}  // namespace tfreplay::hook
