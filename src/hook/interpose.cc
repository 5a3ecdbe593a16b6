// The TensorFlow functions that the hook stands in for, under their mangled names.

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

namespace {

bool CanRecord() noexcept {
  if (!IsRecording()) return false;
  const Host* host = FindHost();
  if (host != nullptr && host->layout.known()) return true;
  ReportMissed("this build of TensorFlow cannot be recorded; `tfreplay doctor` says which can");
  return false;
}

using ResetFunction = void*(void* status, const void* options, const abi::RawVector* containers);

void* RecordReset(ResetFunction* original, void* status, const void* options,
                  const abi::RawVector* containers) {
  if (!CanRecord()) return original(status, options, containers);
  const Arguments arguments{
      .kind = CallKind::kReset, .session_options = options, .targets = containers};
  const SessionTicket ticket = CaptureBegin(arguments);
  original(status, options, containers);
  CaptureEnd(ticket, arguments, status);
  return status;
}

}  // namespace

TFREPLAY_INTERPOSE(void*, NewSession, TFREPLAY_NEW_SESSION,
                   (void* status, const void* options, void** session)) {
  if (!CanRecord()) return OriginalNewSession()(status, options, session);
  const Arguments arguments{
      .kind = CallKind::kNewSession, .session_options = options, .new_session = session};
  const SessionTicket ticket = CaptureBegin(arguments);
  OriginalNewSession()(status, options, session);
  CaptureEnd(ticket, arguments, status);
  if (FindHost()->api.get_code(static_cast<abi::TfStatus*>(status)) == 0) PatchSession(*session);
  return status;
}

TFREPLAY_INTERPOSE(void*, Reset, TFREPLAY_RESET,
                   (void* status, const void* options, const abi::RawVector* containers)) {
  return RecordReset(OriginalReset(), status, options, containers);
}

TFREPLAY_INTERPOSE(void*, OldReset, TFREPLAY_OLD_RESET,
                   (void* status, const void* options, const abi::RawVector* containers)) {
  return RecordReset(OriginalOldReset(), status, options, containers);
}

TFREPLAY_INTERPOSE(void*, LoadLibrary, "TF_LoadLibrary",
                   (const char* path, abi::TfStatus* status)) {
  void* library = OriginalLoadLibrary()(path, status);
  if (library == nullptr) return library;
  static auto* const ops_of = reinterpret_cast<abi::TfBuffer (*)(void*)>(Original("TF_GetOpList"));
  const abi::TfBuffer ops = ops_of != nullptr ? ops_of(library) : abi::TfBuffer{};
  NoteLibrary(path, {static_cast<const char*>(ops.data), ops.length});
  return library;
}

TFREPLAY_INTERPOSE(void*, LoadDevicePlugin, "TF_LoadPluggableDeviceLibrary",
                   (const char* path, abi::TfStatus* status)) {
  void* library = OriginalLoadDevicePlugin()(path, status);
  if (library != nullptr) NoteLibrary(path, "");
  return library;
}

}  // namespace tfreplay::hook
