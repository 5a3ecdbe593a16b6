#include "hook/op_forms.h"

namespace tfreplay::hook {

std::shared_ptr<const OpForm> OpForms::Copy(abi::TfOp* op, abi::TfStatus* status) {
  const Host& host = *FindHost();
  const abi::EagerApi& api = host.eager->api();
  const auto attrs = Own(host.api.new_buffer(), host.api.delete_buffer);
  api.serialise_attrs(api.op_attrs(op), attrs.get(), status);
  auto form =
      std::make_shared<OpForm>(OpForm{api.op_name(op, status),
                                      api.op_device(op, status),
                                      {static_cast<const char*>(attrs->data), attrs->length}});
  form->traits = functions_.Use(form->name);
  if (form->traits.needs != EagerFunctions::Needs::kOther) return form;
  for (const std::string_view callee : form->node().CalleeNames()) {
    const EagerFunctions::Traits called = functions_.Use(callee);
    form->traits.writes_resources |= called.writes_resources;
    if (form->name.ends_with("PartitionedCall"))
      form->traits.may_be_left_out |= called.may_be_left_out;
  }
  return form;
}

std::shared_ptr<const OpForm> OpForms::Of(abi::TfOp* op, abi::TfStatus* status) {
  // Each seeded random op has attrs of its own.
  constexpr size_t kMostForms = 4096;
  const Host& host = *FindHost();
  if (host.fingerprint_attrs == nullptr) return Copy(op, status);
  const abi::EagerApi& api = host.eager->api();
  const auto [low, high] = host.fingerprint_attrs(api.op_attrs(op), api.op_device(op, status));
  std::unique_lock lock(mutex_);
  if (const auto found = known_.find(low); found != known_.end() && found->second.first == high)
    return found->second.second;
  lock.unlock();

  std::shared_ptr<const OpForm> form = Copy(op, status);
  // A function may be removed, and another be added under its name.
  if (form->traits.needs == EagerFunctions::Needs::kOther) return form;
  lock.lock();
  if (known_.size() >= kMostForms) known_.clear();
  known_[low] = {high, form};
  return form;
}

}  // namespace tfreplay::hook
