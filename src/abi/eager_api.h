// Declares the part of TensorFlow's eager C API that we use, which is found at run time, and runs
// eager ops with it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "abi/c_api.h"
#include "abi/layout.h"
#include "abi/node_view.h"
#include "core/switch_names.h"

namespace tfreplay::abi {

struct TfContext;
struct TfContextOptions;
struct TfExecutor;
struct TfOp;
struct TfOpAttrs;
struct TfHandle;

// Make it as `EagerApi{library}`. That throws Error before TensorFlow 2.4.
struct EagerApi {
  Library library;

  Function<TfContextOptions*()> new_options{library, "TFE_NewContextOptions"};
  Function<void(TfContextOptions*)> delete_options{library, "TFE_DeleteContextOptions"};
  Function<void(TfContextOptions*, const void*, size_t, TfStatus*)> set_config{
      library, "TFE_ContextOptionsSetConfig"};
  Function<TfContext*(const TfContextOptions*, TfStatus*)> new_context{library, "TFE_NewContext"};
  Function<void(TfContext*)> delete_context{library, "TFE_DeleteContext"};
  Function<TfDeviceList*(TfContext*, TfStatus*)> list_devices{library, "TFE_ContextListDevices"};
  Function<void(TfContext*)> clear_caches{library, "TFE_ContextClearCaches"};
  Function<void(TfContext*, const char*, size_t, TfStatus*)> add_function{
      library, "TFE_ContextAddFunctionDef"};
  Function<void(TfContext*, const char*, TfStatus*)> remove_function{library,
                                                                     "TFE_ContextRemoveFunction"};
  Function<unsigned char(TfContext*, const char*)> has_function{library, "TFE_ContextHasFunction"};
  Function<void(TfContext*, const char*, TfBuffer*, TfStatus*)> get_function{
      library, "TFE_ContextGetFunctionDef"};

  Function<TfExecutor*(TfContext*)> executor_of_thread{library, "TFE_ContextGetExecutorForThread"};
  Function<void(TfExecutor*)> delete_executor{library, "TFE_DeleteExecutor"};
  Function<bool(TfExecutor*)> is_asynchronous{library, "TFE_ExecutorIsAsync"};
  Function<void(TfExecutor*, TfStatus*)> await_executor{library,
                                                        "TFE_ExecutorWaitForAllPendingNodes"};

  Function<TfOp*(TfContext*, const char*, TfStatus*)> new_op{library, "TFE_NewOp"};
  Function<void(TfOp*)> delete_op{library, "TFE_DeleteOp"};
  Function<void(TfOp*, const char*, TfStatus*)> set_device{library, "TFE_OpSetDevice"};
  Function<void(TfOp*, const char*, const void*, size_t, TfStatus*)> set_attr{
      library, "TFE_OpSetAttrValueProto"};
  Function<void(TfOp*, TfHandle*, TfStatus*)> add_input{library, "TFE_OpAddInput"};
  Function<void(TfOp*, TfHandle**, int*, TfStatus*)> execute{library, "TFE_Execute"};

  Function<const char*(const TfOp*, TfStatus*)> op_name{library, "TFE_OpGetName"};
  Function<const char*(const TfOp*, TfStatus*)> op_device{library, "TFE_OpGetDevice"};
  Function<TfContext*(const TfOp*, TfStatus*)> op_context{library, "TFE_OpGetContext"};
  Function<const TfOpAttrs*(const TfOp*)> op_attrs{library, "TFE_OpGetAttrs"};
  Function<void(const TfOpAttrs*, TfBuffer*, TfStatus*)> serialise_attrs{library,
                                                                         "TFE_OpAttrsSerialize"};
  Function<int(const TfOp*, TfStatus*)> input_count{library, "TFE_OpGetFlatInputCount"};
  Function<TfHandle*(const TfOp*, int, TfStatus*)> input{library, "TFE_OpGetFlatInput"};

  Function<TfHandle*(const TfTensor*, TfStatus*)> new_handle{library, "TFE_NewTensorHandle"};
  Function<void(TfHandle*)> delete_handle{library, "TFE_DeleteTensorHandle"};
  Function<TfHandle*(TfHandle*, TfStatus*)> share_handle{library,
                                                         "TFE_TensorHandleCopySharingTensor"};
  Function<DType(TfHandle*)> handle_type{library, "TFE_TensorHandleDataType"};
  Function<int64_t(TfHandle*, TfStatus*)> element_count{library, "TFE_TensorHandleNumElements"};
  Function<const char*(TfHandle*, TfStatus*)> handle_device{library, "TFE_TensorHandleDeviceName"};
  Function<TfTensor*(TfHandle*, TfStatus*)> resolve{library, "TFE_TensorHandleResolve"};
};

// Runs eager ops, and reads their tensors. Thread-safe.
class Eager {
 public:
  using Handle = std::shared_ptr<TfHandle>;

  // Returns nothing if this TensorFlow is too old. Both arguments must outlive the result.
  static std::optional<Eager> Find(const CApi& api, const Layout& layout);

  [[nodiscard]] const EagerApi& api() const { return eager_; }

  // MakeHandle and Read throw Error if TensorFlow refuses the tensor. Read's error leaves out
  // TensorFlow's message, which may quote values.
  [[nodiscard]] Handle MakeHandle(const Tensor& tensor) const;
  // Numbers in host memory are shared, not copied. A variant is opaque.
  [[nodiscard]] Tensor Read(TfHandle* handle) const;

  struct Result {
    Status status;
    std::vector<Handle> outputs;
  };
  [[nodiscard]] Result Execute(TfContext* context, const NodeView& node,
                               std::span<const Handle> inputs, int output_count) const;

  [[nodiscard]] std::vector<Device> Devices(TfContext* context) const;

 private:
  Eager(const CApi& api, const Layout& layout) : api_(api), layout_(layout), eager_{api.library} {}

  const CApi& api_;
  const Layout& layout_;
  EagerApi eager_;
};

}  // namespace tfreplay::abi
