// The TensorFlow functions that the hook stands in for, under their mangled names.
#include <atomic>

#include "hook/capture.h"
#include "hook/connection.h"
#include "hook/host.h"
#include "hook/session_patch.h"

#define TFREPLAY_NEW_SESSION "_ZN10tensorflow10NewSessionERKNS_14SessionOptionsEPPNS_7SessionE"
#define TFREPLAY_RESET                                                                           \
  "_ZN10tensorflow5ResetERKNS_14SessionOptionsERKSt6vectorINSt7__cxx1112basic_stringIcSt11char_" \
  "traitsIcESaIcEEESaIS9_EE"
#define TFREPLAY_OLD_RESET "_ZN10tensorflow5ResetERKNS_14SessionOptionsERKSt6vectorISsSaISsEE"

namespace tfreplay::hook {

void* NewSession(void* status, const void* options, void** session) __asm__(TFREPLAY_NEW_SESSION);
void* Reset(void* status, const void* options,
            const abi::RawVector* containers) __asm__(TFREPLAY_RESET);
void* OldReset(void* status, const void* options,
               const abi::RawVector* containers) __asm__(TFREPLAY_OLD_RESET);
void Execute(void* op, void** results, int* count, void* status) __asm__("TFE_Execute");

namespace {

bool CanRecord() noexcept {
  if (!IsRecording()) return false;
  const Host* host = FindHost();
  if (host != nullptr && host->layout.known()) return true;
  ReportMissed("this build of TensorFlow cannot be recorded; `tfreplay doctor` says which can");
  return false;
}

void* RecordReset(decltype(Reset)* original, void* status, const void* options,
                  const abi::RawVector* containers) {
  if (!CanRecord()) return original(status, options, containers);
  const Arguments arguments{
      .kind = CallKind::kReset, .session_options = options, .targets = containers};
  const Ticket ticket = CaptureBegin(arguments);
  original(status, options, containers);
  CaptureEnd(ticket, arguments, status);
  return status;
}

}  // namespace

void* NewSession(void* status, const void* options, void** session) {
  static auto* const original =
      reinterpret_cast<decltype(NewSession)*>(Original(TFREPLAY_NEW_SESSION));
  if (!CanRecord()) return original(status, options, session);
  const Arguments arguments{
      .kind = CallKind::kNewSession, .session_options = options, .new_session = session};
  const Ticket ticket = CaptureBegin(arguments);
  original(status, options, session);
  CaptureEnd(ticket, arguments, status);
  if (FindHost()->api.get_code(static_cast<abi::TfStatus*>(status)) == 0) PatchSession(*session);
  return status;
}

void* Reset(void* status, const void* options, const abi::RawVector* containers) {
  static auto* const original = reinterpret_cast<decltype(Reset)*>(Original(TFREPLAY_RESET));
  return RecordReset(original, status, options, containers);
}

void* OldReset(void* status, const void* options, const abi::RawVector* containers) {
  static auto* const original = reinterpret_cast<decltype(Reset)*>(Original(TFREPLAY_OLD_RESET));
  return RecordReset(original, status, options, containers);
}

// Without this gap, a program that mixes Sessions and eager code would pass on its Sessions alone.
void Execute(void* op, void** results, int* count, void* status) {
  static auto* const original = reinterpret_cast<decltype(Execute)*>(Original("TFE_Execute"));
  static std::atomic<bool> reported{false};
  if (!reported.exchange(true)) {
    ReportMissed("the program ran eager ops or tf.functions, and only Session calls are recorded");
  }
  original(op, results, count, status);
}

}  // namespace tfreplay::hook
