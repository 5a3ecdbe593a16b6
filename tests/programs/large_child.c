// Has as much code as a TensorFlow. It may hold the name by which one is known, or hide its memory
// as a setuid program does.
#include <sys/prctl.h>
#include <unistd.h>

__asm__(".text\n.skip 45000000");

#ifdef HOLDS_TENSORFLOW
const char kSource[] = "tensorflow/core/common_runtime/direct_session.cc";
#endif

int main(void) {
#ifdef HIDES
  prctl(PR_SET_DUMPABLE, 0);
#endif
  return (int)sleep(1);
}
