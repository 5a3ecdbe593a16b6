#include "hook/earlier_state.h"

#include <atomic>
#include <utility>

#include "core/dtype.h"
#include "core/op_names.h"
#include "core/proto_fields.h"
#include "hook/connection.h"
#include "hook/eager_handles.h"
#include "hook/eager_op.h"
#include "hook/host.h"
#include "hook/open_calls.h"

namespace tfreplay::hook {
namespace {

using Handle = abi::Eager::Handle;
using AttrValues = std::map<std::string, std::string>;

// Of a ResourceHandleProto, and of its DtypeAndShape.
constexpr uint32_t kItsContainer = 2, kNameOfResource = 3, kClassName = 5, kTypeAndShape = 6;
constexpr uint32_t kHeldType = 1, kHeldShape = 2;
// Of an AttrValue, and of a TensorShapeProto.
constexpr uint32_t kShapeAttr = 7, kDimension = 2, kDimensionSize = 1;

// The context that wraps no op in a function, until the renewed kernel has been found.
std::atomic<abi::TfContext*> unwrapping = nullptr;

std::string WithBytes(uint32_t field, std::string_view bytes) {
  std::string message;
  AppendBytesField(message, field, bytes);
  return message;
}

std::string WithInteger(uint32_t field, uint64_t value) {
  std::string message;
  AppendIntegerField(message, field, value);
  return message;
}

std::string TypeAttr(DType dtype) {
  return WithInteger(abi::field::kAttrType, static_cast<uint64_t>(dtype));
}

abi::NodeView NodeOf(std::string_view op, const AttrValues& attrs) {
  return {.name = op, .op = op, .attrs = {attrs.begin(), attrs.end()}};
}

// Runs the ops that read one handle's state, and records those that make its like.
class Likeness {
 public:
  Likeness(EagerContext& context, Handle handle, Tensor value)
      : context_(context), handle_(std::move(handle)), value_(std::move(value)) {}

  // Each returns kNone if it cannot read the state.
  HandleId OfVariable(std::string_view resource) {
    const std::string_view held = BytesField(resource, kTypeAndShape);
    const auto dtype = static_cast<DType>(IntegerField(held, kHeldType));
    if (dtype == DType::kInvalid || IsHandle(dtype)) return HandleId::kNone;
    const AttrValues typed{{"dtype", TypeAttr(dtype)}};
    // TensorFlow appends a number to the name that the program gave.
    const std::string_view name = BytesField(resource, kNameOfResource);
    const std::string_view label = name.substr(0, name.rfind('/') + 1);
    AttrValues attrs = NamedAfter(resource, typed);
    attrs["shape"] = WithBytes(kShapeAttr, BytesField(held, kHeldShape));
    if (!label.empty()) attrs["debug_name"] = WithBytes(abi::field::kAttrString, label);
    const HandleId id = Make("VarHandleOp", attrs);
    if (auto values = Run("ReadVariableOp", typed, 1); !values.empty())
      Fill(id, "AssignVariableOp", typed, std::move(values));
    return id;
  }

  HandleId OfTable(std::string_view resource, const EagerOp& user) {
    const auto [key, value] = TypesOfTable(user);
    if (key == DType::kInvalid || value == DType::kInvalid) return HandleId::kNone;
    std::vector<Tensor> entries =
        Run("LookupTableExportV2", {{"Tkeys", TypeAttr(key)}, {"Tvalues", TypeAttr(value)}}, 2);
    const std::vector<Tensor> size = Run("LookupTableSizeV2", {}, 1);
    // A dense table exports its empty buckets too.
    if (entries.empty() || size.empty() ||
        size[0].Values<int64_t>() != std::vector{entries[0].element_count()})
      return HandleId::kNone;
    AttrValues attrs =
        NamedAfter(resource, {{"key_dtype", TypeAttr(key)}, {"value_dtype", TypeAttr(value)}});
    const bool holds_rows = entries[1].shape().size() == 2;
    if (holds_rows) {
      const std::string length = WithInteger(kDimensionSize, entries[1].shape()[1]);
      attrs["value_shape"] = WithBytes(kShapeAttr, WithBytes(kDimension, length));
    }
    // No mutable table has such types.
    const bool is_fixed = value == DType::kString && key != DType::kInt64;
    const HandleId id = Make(holds_rows ? "MutableHashTableOfTensorsV2"
                             : is_fixed ? "HashTableV2"
                                        : "MutableHashTableV2",
                             attrs);
    Fill(id, "LookupTableImportV2", {{"Tin", TypeAttr(key)}, {"Tout", TypeAttr(value)}},
         std::move(entries));
    return id;
  }

  // Recorded elements stand in for it, so its own types do not matter.
  HandleId OfIterator() {
    const std::string types = WithBytes(abi::field::kAttrType, "\x01");
    return Make("AnonymousIterator",
                {{"output_types", WithBytes(abi::field::kAttrList, types)},
                 {"output_shapes", WithBytes(abi::field::kAttrList, WithBytes(kShapeAttr, ""))}});
  }

  HandleId OfDataset() {
    constexpr uint64_t kIgnore = 1;
    std::vector<Tensor> graph =
        Run("DatasetToGraphV2",
            {{"external_state_policy", WithInteger(abi::field::kAttrInteger, kIgnore)}}, 1);
    return graph.empty() ? HandleId::kNone : Make("DatasetFromGraph", {}, std::move(graph));
  }

 private:
  static AttrValues NamedAfter(std::string_view resource, AttrValues attrs) {
    const std::string name = "earlier/" + std::string(BytesField(resource, kNameOfResource));
    attrs["shared_name"] = WithBytes(abi::field::kAttrString, name);
    return attrs;
  }

  // Exporting a table with the wrong types would end the process. A lookup only fails, and its
  // message ends with the right ones, as in "expected: resource, int64, float->float".
  // TensorFlow logs that failure, so the first guess is that of the op that uses the table.
  [[nodiscard]] std::pair<DType, DType> TypesOfTable(const EagerOp& user) const {
    const abi::Eager& eager = *FindHost()->eager;
    const bool is_lookup = user.form->name.starts_with("LookupTable") && user.inputs.size() == 3;
    const Tensor keys = is_lookup ? eager.Read(user.inputs[1].pointer)
                                  : Tensor::FromStrings({0}, std::span<const std::string_view>{});
    const Tensor values = is_lookup ? eager.Read(user.inputs[2].pointer)
                                    : Tensor::FromValues<int64_t>(DType::kInt64, {}, {0});
    const std::vector<Handle> inputs{handle_, eager.MakeHandle(keys), eager.MakeHandle(values)};
    const AttrValues guess{{"Tin", TypeAttr(keys.dtype())}, {"Tout", TypeAttr(values.dtype())}};
    const Status status =
        eager.Execute(context_.pointer, NodeOf("LookupTableFindV2", guess), inputs, 1).status;
    const std::string& message = status.message;
    if (status.ok()) return {keys.dtype(), values.dtype()};
    const std::map<std::string, DType> types{
        {"string", DType::kString}, {"int64", DType::kInt64},    {"int32", DType::kInt32},
        {"float", DType::kFloat32}, {"double", DType::kFloat64}, {"bool", DType::kBool}};
    for (const auto& [key_name, key] : types) {
      for (const auto& [value_name, value] : types) {
        std::string expected = "expected: resource, ";
        expected.append(key_name).append(", ").append(value_name).append("->");
        if (message.find(expected) != std::string::npos) return {key, value};
      }
    }
    // The types are checked first, so a complaint about shapes confirms them.
    if (message.find("Expected shape") != std::string::npos) return {keys.dtype(), values.dtype()};
    return {DType::kInvalid, DType::kInvalid};
  }

  // Empty if the op fails.
  [[nodiscard]] std::vector<Tensor> Run(std::string_view op, const AttrValues& attrs,
                                        int output_count) const {
    const abi::Eager& eager = *FindHost()->eager;
    std::vector<Tensor> values;
    for (const Handle& output :
         eager.Execute(context_.pointer, NodeOf(op, attrs), {&handle_, 1}, output_count).outputs)
      values.push_back(eager.Read(output.get()));
    return values;
  }

  HandleId Make(const std::string& op, const AttrValues& attrs, std::vector<Tensor> feeds = {}) {
    const abi::NodeView node = NodeOf(op, attrs);
    const HandleId id = ReserveHandleIds(1);
    const std::vector<HandleId> no_handles(feeds.size());
    RecordInstantCall(context_.pointer,
                      {.kind = CallKind::kExecute,
                       .graph = node.AsGraph(),
                       .targets = {op},
                       .feeds = std::move(feeds),
                       .feed_handles = no_handles,
                       .output_count = 1,
                       .first_output = id},
                      {.outputs = {value_}});
    context_.variables.Add(id, handle_.get(), node);
    return id;
  }

  void Fill(HandleId id, const std::string& op, const AttrValues& attrs,
            std::vector<Tensor> values) {
    RecordWrite(context_.pointer, NodeOf(op, attrs), id, std::move(values));
    context_.variables.NoteGiven(id);
  }

  EagerContext& context_;
  const Handle handle_;
  const Tensor value_;
};

}  // namespace

void EarlierState::AdoptInputs(EagerOp& op) {
  const abi::EagerApi& api = FindHost()->eager->api();
  for (EagerOp::Input& input : op.inputs) {
    if (!IsHandle(input.dtype) || input.handle != HandleId::kNone) continue;
    input.handle = IdOf(input.pointer);
    if (input.handle != HandleId::kNone) continue;
    const auto status = NewStatus(FindHost()->api);
    const Handle handle{api.share_handle(input.pointer, status.get()), api.delete_handle};
    input.handle = Adopt(op, handle);
    if (input.handle == HandleId::kNone) {
      ReportMissed(
          "the block uses a resource that is older than it, and is not a variable, a hash table, a "
          "dataset or an iterator; make that inside the block");
      continue;
    }
    held_.push_back(handle);
    AddLastingHandle(input.pointer, {op.context->pointer, input.handle});
  }
}

HandleId EarlierState::Adopt(const EagerOp& op, const Handle& handle) {
  const Tensor value = FindHost()->eager->Read(handle.get());
  Likeness likeness(*op.context, handle, value);
  if (value.dtype() == DType::kVariant) {
    NoteUnknownPositions(op.context->pointer);
    return likeness.OfDataset();
  }
  if (value.Strings().size() != 1) return HandleId::kNone;
  const std::string_view resource = value.Strings().front();
  HandleId& id = resources_[std::string(BytesField(resource, kItsContainer))
                                .append("/")
                                .append(BytesField(resource, kNameOfResource))];
  if (id != HandleId::kNone) return id;
  const std::string_view type = BytesField(resource, kClassName);
  if (type.ends_with("3VarE")) return id = likeness.OfVariable(resource);
  if (type.ends_with("LookupInterfaceE")) return id = likeness.OfTable(resource, op);
  if (!type.ends_with("4data16IteratorResourceE")) return HandleId::kNone;
  NoteUnknownPositions(op.context->pointer);
  return id = likeness.OfIterator();
}

void EarlierState::NoteUnknownPositions(abi::TfContext* context) {
  if (!std::exchange(has_unknown_positions_, true))
    Send(ipc::JoinedLate{reinterpret_cast<uintptr_t>(context)});
}

// TensorFlow finds a kernel by its attrs, so one more attr makes it miss the old one. An op that it
// would wrap in a function may have no such attr, but misses the old kernel if it is not wrapped.
void EarlierState::RenewKernel(const EagerOp& op, abi::TfOp* tf_op) {
  const EagerFunctions::Traits& traits = op.form->traits;
  if (!traits.takes_values || FeedsDataset(op.form->name)) return;
  abi::TfContext* context = op.context->pointer;
  if (traits.is_seeded || HasSeed(op.form->node())) return NoteUnknownPositions(context);
  const Host& host = *FindHost();
  const auto status = NewStatus(host.api);
  if (op.context->ops_as_functions &&
      host.eager->api().has_function(context, op.form->name.c_str()) == 0) {
    host.set_ops_as_functions(context, 0, status.get());
    unwrapping = context;
    return;
  }
  const std::string one = WithInteger(abi::field::kAttrInteger, 1);
  host.eager->api().set_attr(tf_op, "_tfreplay_taps", one.data(), one.size(), status.get());
}

void EndRenewal() noexcept {
  if (unwrapping.load(std::memory_order_relaxed) == nullptr) return;
  if (abi::TfContext* context = unwrapping.exchange(nullptr))
    FindHost()->set_ops_as_functions(context, 1, NewStatus(FindHost()->api).get());
}

}  // namespace tfreplay::hook
