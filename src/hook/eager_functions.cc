#include "hook/eager_functions.h"

#include <algorithm>

#include "core/op_names.h"
#include "core/proto_fields.h"
#include "hook/connection.h"
#include "hook/host.h"
#include "hook/open_calls.h"
#include "hook/python_place.h"
#include "hook/sampling.h"
#include "hook/stateless_ops.h"

namespace tfreplay::hook {
namespace {

constexpr uint32_t kListedOp = 1, kInputArgument = 2, kOutputArgument = 3, kAttribute = 4,
                   kIsStateful = 17;
constexpr uint32_t kArgumentType = 3, kAttributeType = 2;

bool HasArgument(std::string_view op, uint32_t direction, DType dtype) {
  return std::ranges::any_of(RepeatedField(op, direction), [&](std::string_view argument) {
    return IntegerField(argument, kArgumentType) == static_cast<uint64_t>(dtype);
  });
}

bool HasAttribute(std::string_view op, uint32_t field, OpNames texts) {
  return std::ranges::any_of(RepeatedField(op, kAttribute), [&](std::string_view attribute) {
    return std::ranges::count(texts, BytesField(attribute, field)) > 0;
  });
}

EagerFunctions::Needs NeedsOf(std::string_view name, std::string_view op) {
  using enum EagerFunctions::Needs;
  if (HasArgument(op, kOutputArgument, DType::kResource) ||
      HasArgument(op, kOutputArgument, DType::kVariant) ||
      HasAttribute(op, kAttributeType, {"func", "list(func)"}) || ReadsFiles(name) ||
      OutsideKindOf(name) != OutsideKind::kNone)
    return kOther;
  if (HasArgument(op, kInputArgument, DType::kResource)) {
    // Any other op that takes a variable, such as a collective, may wait for another thread.
    return StartsWithOneOf(name, {"Resource", "Assign", "ReadVariableOp", "Var", "Stateful", "Rng",
                                  "DisableCopyOnRead"})
               ? kVariables
               : kOther;
  }
  if (HasAttribute(op, abi::field::kName, {"seed2"}))
    return OutsideKindOf(name, SeedAttrs::kZero) == OutsideKind::kDraws ? kDraws : kOther;
  const bool only_seems_stateful = StartsWithOneOf(name, {"StatelessRandom", "CheckNumerics"}) ||
                                   IsOneOf(name, {"Einsum", "Assert"});
  return IntegerField(op, kIsStateful) == 0 || only_seems_stateful ? kNothing : kOther;
}

// The collector cuts them down to places.
void AppendStackTraces(abi::TfContext* context, const std::string& function, std::string& traces) {
  const Host& host = *FindHost();
  if (!Orders().options.places || host.debug_info_of == nullptr) return;
  const auto info = Own(host.api.new_buffer(), host.api.delete_buffer);
  const auto status = NewStatus(host.api);
  // TensorFlow would take the GIL for each node, and wait each time for a busy thread.
  WithGil([&] { host.debug_info_of(context, function.c_str(), info.get(), status.get()); });
  AppendBytesField(traces, ipc::kStackTracesField, function);
  AppendBytesField(traces, ipc::kStackTracesField,
                   {static_cast<const char*>(info->data), info->length});
}

EagerFunctions::Traits TraitsOfOp(std::string_view name, std::string_view op) {
  return {.needs = NeedsOf(name, op),
          .writes_resources = HasArgument(op, kInputArgument, DType::kResource) &&
                              !OnlyReads(name) && !DrivesPipeline(name),
          .takes_values = OutsideKindOf(name, HasAttribute(op, abi::field::kName, {"seed2"})
                                                  ? SeedAttrs::kZero
                                                  : SeedAttrs::kAbsent) != OutsideKind::kNone};
}

}  // namespace

bool HasSeed(const abi::NodeView& node) {
  return node.attrs.contains("seed2") &&
         (IntegerField(node.Attr("seed"), abi::field::kAttrInteger) != 0 ||
          IntegerField(node.Attr("seed2"), abi::field::kAttrInteger) != 0);
}

std::optional<EagerFunctions::Traits> EagerFunctions::Find(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto found = known_.find(name);
  return found != known_.end() ? std::optional(found->second) : std::nullopt;
}

void EagerFunctions::LearnOps() {
  const std::string ops = AllOps(FindHost()->api);
  const std::lock_guard lock(mutex_);
  for (const std::string_view op : RepeatedField(ops, kListedOp)) {
    const std::string_view name = BytesField(op, abi::field::kName);
    known_.emplace(name, TraitsOfOp(name, op));
  }
}

EagerFunctions::Traits EagerFunctions::Use(std::string_view name) {
  if (const auto traits = Find(name)) return *traits;
  Table found;
  std::string library;
  Traits traits = Gather(std::string(name), found, library);
  if (!library.empty()) {
    Request request{.kind = CallKind::kAddFunction, .targets = {std::string(name)}};
    AppendBytesField(request.graph, abi::field::kGraphLibrary, library);
    for (const auto& [function, ignored] : found)
      AppendStackTraces(context_, function, request.places);
    RecordInstantCall(context_, std::move(request));
  }
  // The functions become known only after they are sent. Otherwise another thread could record a
  // call ahead of its function.
  const std::lock_guard lock(mutex_);
  known_.merge(found);
  return traits;
}

EagerFunctions::Traits EagerFunctions::Gather(const std::string& name, Table& found,
                                              std::string& library) {
  if (const auto traits = Find(name)) return *traits;
  const auto [entry, is_new] = found.try_emplace(name);
  Traits& traits = entry->second;
  if (!is_new) return traits;

  const Host& host = *FindHost();
  if (host.eager->api().has_function(context_, name.c_str()) == 0) {
    // A library of ops may have been loaded since. Internal ops are in no list.
    if (!name.starts_with('_')) LearnOps();
    if (!name.starts_with('_') || name.starts_with("__")) found.erase(entry);
    return Find(name).value_or(Traits{});
  }
  const auto buffer = Own(host.api.new_buffer(), host.api.delete_buffer);
  host.eager->api().get_function(context_, name.c_str(), buffer.get(), NewStatus(host.api).get());
  const std::string_view function(static_cast<const char*>(buffer->data), buffer->length);
  traits = {.needs = Needs::kOther, .changes_state = !MaySample()};
  for (const std::string_view node : RepeatedField(function, abi::field::kFunctionNode)) {
    const abi::NodeView view = abi::NodeView::Of(node);
    traits.is_seeded |= HasSeed(view);
    if (MakesFixedTable(view.op)) traits.table_maker = node;
    for (const std::string_view callee : view.CalleeNames()) {
      const Traits inner = Gather(std::string(callee), found, library);
      traits.writes_resources |= inner.writes_resources;
      traits.takes_values |= inner.takes_values;
      traits.is_seeded |= inner.is_seeded;
      if (!traits.changes_state) {
        const bool is_function =
            host.eager->api().has_function(context_, std::string(callee).c_str()) != 0;
        traits.changes_state =
            is_function ? inner.changes_state : callee != view.op || !LeavesStateAlone(view);
      }
      if (traits.table_maker.empty()) traits.table_maker = inner.table_maker;
    }
  }
  const std::string_view signature = BytesField(function, abi::field::kFunctionSignature);
  traits.may_be_left_out = !traits.changes_state &&
                           !HasArgument(signature, kOutputArgument, DType::kResource) &&
                           !HasArgument(signature, kOutputArgument, DType::kVariant);
  AppendBytesField(library, abi::field::kLibraryFunction, function);
  return traits;
}

void EagerFunctions::NoteRemoval(const std::string& name) {
  if (!Find(name) || FindHost()->eager->api().has_function(context_, name.c_str()) != 0) return;
  RecordInstantCall(context_, {.kind = CallKind::kRemoveFunction, .targets = {name}});
  const std::lock_guard lock(mutex_);
  known_.erase(name);
}

}  // namespace tfreplay::hook
