#include "worker/kernel_sandbox.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <filesystem>

#include "base/descriptor.h"
#include "core/gpu_files.h"

namespace tfreplay::worker {
namespace {

// Landlock's interface, which is newer than the headers that the wheel is built with.
constexpr int kCreateRuleset = 444, kAddRule = 445, kRestrictSelf = 446;
constexpr int kAskVersion = 1, kPathRule = 1;
constexpr uint64_t kExecute = 1, kWriteFile = 2, kReadFile = 4, kReadFolder = 8;
constexpr uint64_t kRead = kReadFile | kReadFolder;
struct [[gnu::packed]] PathRule {
  uint64_t rights;
  int32_t folder;
};

// All rights that this version of Landlock knows, up to truncation.
uint64_t AllRights(int64_t version) {
  const int count = version >= 3 ? 15 : (version == 2 ? 14 : 13);
  return (uint64_t{1} << count) - 1;
}

void Permit(int ruleset, const std::string& path, uint64_t rights) {
  const Descriptor opened(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat info {};
  if (!opened || fstat(opened.get(), &info) != 0) return;
  if (!S_ISDIR(info.st_mode)) rights &= kReadFile | kExecute | kWriteFile;
  const PathRule rule{rights, opened.get()};
  syscall(kAddRule, ruleset, kPathRule, &rule, 0);
}

bool RestrictFiles(const ipc::Confinement& confinement) {
  const int64_t version = syscall(kCreateRuleset, nullptr, 0, kAskVersion);
  // The first version forbids moving a file to another folder, which every sharded Save does.
  if (version < 2) return false;
  const uint64_t handled = AllRights(version);
  const Descriptor ruleset(static_cast<int>(syscall(kCreateRuleset, &handled, sizeof(handled), 0)));
  if (!ruleset) return false;

  Permit(ruleset.get(), confinement.scratch, handled & ~kExecute);
  for (const std::string& path : confinement.readable) Permit(ruleset.get(), path, kRead);
  for (const std::string& path : confinement.installation)
    Permit(ruleset.get(), path, kRead | kExecute);
  for (const char* path : {"/usr", "/lib", "/lib64", "/bin"})
    Permit(ruleset.get(), path, kRead | kExecute);
  for (const char* path :
       {"/proc", "/sys", "/dev/urandom", "/dev/random", "/etc/ld.so.cache", "/etc/localtime"}) {
    Permit(ruleset.get(), path, kRead);
  }
  for (const char* path : {"/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"}) {
    if (confinement.has_network) Permit(ruleset.get(), path, kRead);
  }
  Permit(ruleset.get(), "/dev/null", kRead | kWriteFile);
  std::error_code ignored;
  for (const char* folder : {"/dev", "/dev/dri"}) {
    for (const auto& device : std::filesystem::directory_iterator(folder, ignored)) {
      if (IsGpuDevice(device.path().native()))
        Permit(ruleset.get(), device.path(), kRead | kWriteFile);
    }
  }
  return syscall(kRestrictSelf, ruleset.get(), 0) == 0;
}

// Refuses connect() and every socket() but a local one, which GPU drivers make.
bool RestrictNetwork() {
  constexpr uint32_t kLocalFamily = 1;
  // The calls of i386 and of x32 have other numbers, so all of those are refused.
  constexpr uint32_t kFirstX32Call = 0x40000000;
  std::array<sock_filter, 10> filter = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 6),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, kFirstX32Call, 4, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_connect, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kLocalFamily, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  // Without this flag some kernels turn on a speculation barrier, which would skew timings.
  // Those before 4.17 refuse it.
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) ==
             0 ||
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

}  // namespace

KernelSandbox EnterKernelSandbox(const ipc::Confinement& confinement) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return {!confinement.has_network && RestrictNetwork(), RestrictFiles(confinement)};
}

}  // namespace tfreplay::worker
