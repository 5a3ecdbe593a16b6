// Sends what TensorFlow finds in the file system while it works for a call: each path once, and
// again when it has changed. Thread-safe, and errno stays as it is.
#pragma once

namespace tfreplay::hook {

// The content comes from the open descriptor, so that a later rename or deletion cannot change it.
void NoteRead(const char* path, int descriptor) noexcept;
void NoteProbe(const char* path) noexcept;
void NoteListing(const char* path) noexcept;
void NoteWrite(const char* path) noexcept;
// Before the file is moved.
void NoteRename(const char* from, const char* to) noexcept;

// A call has ended, so the files that it wrote are as it left them.
void SettleWrites();

}  // namespace tfreplay::hook
