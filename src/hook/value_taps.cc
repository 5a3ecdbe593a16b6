#include "hook/value_taps.h"

#include "abi/kernel_taps.h"
#include "core/op_names.h"
#include "hook/capture.h"
#include "hook/connection.h"
#include "hook/open_calls.h"
#include "hook/session_variables.h"

namespace tfreplay::hook {
namespace {

class ValueRecorder final : public abi::TapHandler {
 public:
  void Made(const abi::NodeView& node) noexcept override {
    if (const void* session = CurrentSession()) Guarded([&] { NoteKernel(session, node); });
  }

  // The inputs are copied before the kernel runs, since a Python function may change them in place.
  bool Before(abi::KernelRun& run) noexcept override {
    const auto first = FirstHandedOutInput(run.value.op);
    if (first && AnyCallIsOpen())
      Guarded([&] { run.value.inputs = abi::Owned(run.context.InputsFrom(*first)); });
    return true;
  }

  void After(abi::KernelRun& run) noexcept override {
    // A value that a dataset's thread takes between calls is not recorded. A replay gets its effect
    // from the iterator's recorded elements.
    if (!AnyCallIsOpen()) return;
    Guarded([&] {
      OutsideValue& value = run.value;
      if (value.kind >= OutsideKind::kDraws) {
        if (!Orders().options.draws) return;
      } else {
        value.status = run.context.status();

        auto contents = value.status.ok() && value.op.ends_with("AsOptional")
                            ? run.context.OptionalContents()
                            : std::nullopt;
        value.is_optional = contents.has_value();
        if (value.status.ok())
          value.outputs = contents ? std::move(*contents) : run.context.Outputs();
      }
      Send(ipc::Took{CallOf(run.context), std::move(value)});
    });
  }

  void SeedsXla(OutsideValue& value) noexcept override {
    if (AnyCallIsOpen() && Orders().options.draws)
      Guarded([&] { Send(ipc::Took{CallOfThisThread(), value}); });
  }

  void Drew(uint64_t number) noexcept override { NoteDrawnNumber(number); }
};

}  // namespace

bool TapValues(const Host& host) {
  static constinit ValueRecorder recorder;

  return TapKernels(host.api, host.layout, recorder);
}

}  // namespace tfreplay::hook
