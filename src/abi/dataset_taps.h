// Shows each invocation of a tf.data function, whichever stage makes it and on whichever thread. It
// redirects the calls to InstantiatedCapturedFunction's Run methods, through which they all go.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/kernel_context.h"

namespace tfreplay::abi {

// The symbols of those methods start so. Their parameters differ between builds.
constexpr std::string_view kRunOwned = "_ZNK10tensorflow4data28InstantiatedCapturedFunction3RunE";
constexpr std::string_view kRunBorrowed =
    "_ZNK10tensorflow4data28InstantiatedCapturedFunction19RunWithBorrowedArgsE";
constexpr std::string_view kRunInstantiated =
    "_ZN10tensorflow4data28InstantiatedCapturedFunction15RunInstantiatedE";
constexpr std::string_view kRunAsync =
    "_ZNK10tensorflow4data28InstantiatedCapturedFunction8RunAsyncE";

// A view of a tensorflow::data::CapturedFunction, valid while TensorFlow is invoking it.
class DatasetFunction {
 public:
  explicit DatasetFunction(const void* captured) : captured_(captured) {}

  // Is the same for all invocations that one stage's kernel makes. While the pointer is held, no
  // other function has the same owner.
  [[nodiscard]] std::weak_ptr<const void> identity() const;
  // A NameAttrList.
  [[nodiscard]] std::string Callee() const;
  [[nodiscard]] std::string Name() const;
  // A FunctionDefLibrary with the function as tf.data has rewritten it, and all that it calls. This
  // is slow. Empty if it cannot be found.
  [[nodiscard]] std::string Library() const;
  [[nodiscard]] std::vector<Tensor> CapturedInputs() const;

 private:
  const void* captured_;
};

// Any of TensorFlow's threads may call it, several at once.
class InvocationHandler {
 public:
  // Returns an id for an invocation that is to be followed, or 0. There is no function if this
  // build keeps it where we cannot find it.
  virtual uint64_t Begins(const std::optional<DatasetFunction>& function,
                          const RawVector& arguments) noexcept = 0;
  virtual void Ends(uint64_t id, const void* status, const RawVector& results) noexcept = 0;

 protected:
  ~InvocationHandler() = default;
};

// Call it after TapKernels has succeeded. Returns false if this build does not allow it. The
// handler must live until the process ends. Not thread-safe.
bool TapDatasetFunctions(InvocationHandler& handler);

// Both read a std::vector<tensorflow::Tensor>, and leave a tensor opaque if it is in a device's
// memory. The first reads as TensorReader does. The second reads as ReadToFeed does, and its
// results stay valid after TensorFlow has dropped its own.
std::vector<Tensor> BorrowTensors(const RawVector& tensors);
std::vector<Tensor> KeepTensors(const RawVector& tensors);
// Gives each tensor a new buffer with the value that has its index, unless that is a handle.
// Returns false if TensorFlow refuses any.
bool ReplaceTensors(const RawVector& tensors, const std::vector<Tensor>& values);

}  // namespace tfreplay::abi
