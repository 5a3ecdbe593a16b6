// Preloaded, it spoils tfreplay's own writes to files. From the one numbered $BAD_WRITE on, they
// fail with the errno $BAD_ERRNO; only that one does with $BAD_ONCE. With $BAD_DELAY, each takes
// that many milliseconds instead. It makes the file "spoiled" if it has done anything.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int Setting(const char* name) { return getenv(name) != NULL ? atoi(getenv(name)) : 0; }

static int Fails(int file) {
  static _Atomic int writes = 0;
  struct stat info;
  if (strcmp(program_invocation_short_name, "tfreplay") != 0 || fstat(file, &info) != 0 ||
      !S_ISREG(info.st_mode))
    return 0;
  const int past = ++writes - Setting("BAD_WRITE");
  if (past < 0 || (past > 0 && Setting("BAD_ONCE"))) return 0;
  close(open("spoiled", O_CREAT | O_WRONLY, 0600));
  usleep(1000 * Setting("BAD_DELAY"));
  errno = Setting("BAD_ERRNO");
  return errno != 0;
}

ssize_t write(int file, const void* bytes, size_t count) {
  return Fails(file) ? -1 : syscall(SYS_write, file, bytes, count);
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  return Fails(file) ? -1 : syscall(SYS_pwrite64, file, bytes, count, offset);
}
