// An op's form is all of it but its inputs. Copying the attrs out of TensorFlow takes a fifth as
// long as a small op does, so each form is copied once, and then found by its fingerprint.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "hook/eager_functions.h"
#include "hook/host.h"
#include "hook/op_habits.h"

namespace tfreplay::hook {

struct OpForm {
  std::string name;
  std::string device;
  std::string attrs;  // NameAttrList.
  EagerFunctions::Traits traits;
  OpHabits habits = HabitsOf(name);
  mutable bool was_sampled = false;  // Threads share it, so use a std::atomic_ref.

  [[nodiscard]] abi::NodeView node() const {
    return {.name = name,
            .op = name,
            .device = device,
            .attrs = abi::AttrsIn(attrs, abi::field::kNamedAttr)};
  }
};

// For one context. Thread-safe.
class OpForms {
 public:
  // `functions` must outlive this object.
  explicit OpForms(EagerFunctions& functions) : functions_(functions) {}

  // `status` is overwritten.
  std::shared_ptr<const OpForm> Of(abi::TfOp* op, abi::TfStatus* status);

 private:
  std::shared_ptr<const OpForm> Copy(abi::TfOp* op, abi::TfStatus* status);

  EagerFunctions& functions_;
  std::mutex mutex_;
  // By the low half of the fingerprint, with the high half.
  std::unordered_map<uint64_t, std::pair<uint64_t, std::shared_ptr<const OpForm>>> known_;
};

}  // namespace tfreplay::hook
