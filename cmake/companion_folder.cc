// Compiled into each program that links the library: where the worker was at that time.
extern "C" [[gnu::weak]] const char* tfreplay_companion_folder() {
  return TFREPLAY_COMPANION_FOLDER;
}
