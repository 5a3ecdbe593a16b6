#include "cli/compiled_hint.h"

#include "cli/terminal.h"
#include "runtime/compiled_functions.h"
#include "runtime/settings.h"

namespace tfreplay::cli {

void HintAtCompiledFunctions(Recording& source, const Setup& setup) {
  if (Settings(setup.settings).turns_xla_off()) return;
  source.Rewind(TensorValues::kSkip);
  while (const auto event = source.Next()) {
    const auto* begin = std::get_if<CallBegin>(&*event);
    if (begin != nullptr && CompilesFunctions(begin->request.graph))
      return Warn(
          "a jit_compile function runs as one op; add --set xla=off to see the ops inside it");
  }
}

}  // namespace tfreplay::cli
