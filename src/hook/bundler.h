// Bundles into the recording what TensorFlow finds in the file system while it works for a call.
// Each path is sent once, and again when it has changed. file_watch.cc calls the Note functions,
// which leave errno unchanged. Everything here is thread-safe.
#pragma once

namespace tfreplay::hook {

// The content comes from the open descriptor, so that a later rename or deletion cannot change it.
void NoteRead(const char* path, int descriptor) noexcept;
void NoteProbe(const char* path) noexcept;
void NoteListing(const char* path) noexcept;
void NoteWrite(const char* path) noexcept;
// Must be called before the file is moved.
void NoteRename(const char* from, const char* to) noexcept;

// Call it after each call. If no other call is running, it remembers the size and time of the files
// that calls wrote. A later read can then tell whether anything else has changed them.
void SettleWrites();

}  // namespace tfreplay::hook
