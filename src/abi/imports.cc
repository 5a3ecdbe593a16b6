#include "abi/imports.h"

#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace tfreplay::abi {
namespace {

template <typename T>
T* At(uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): ELF gives integers.
}

class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info) : base_(info.dlpi_addr), name_(info.dlpi_name) {
    name_.remove_prefix(name_.rfind('/') + 1);
    for (const ElfW(Phdr) & segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      const uintptr_t start = base_ + segment.p_vaddr;
      if (segment.p_type == PT_GNU_RELRO)
        read_only_ = {PageOf(start), PageOf(start + segment.p_memsz)};
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = At<const ElfW(Dyn)>(start); entry->d_tag != DT_NULL; ++entry) {
        dynamic_[entry->d_tag] = entry->d_un.d_val;
      }
    }
  }

  void Redirect(const ImportChoice& choose) {
    Redirect(Relocations(DT_JMPREL, DT_PLTRELSZ), choose);
    // A library built with -fno-plt has its calls here, after the many relative entries.
    Redirect(Relocations(DT_RELA, DT_RELASZ).subspan(dynamic_[DT_RELACOUNT]), choose);
  }

 private:
  static uintptr_t PageOf(uintptr_t address) { return address - address % getpagesize(); }

  // The loader has usually, but not always, added the base to the dynamic section's addresses.
  uintptr_t Address(int64_t tag) {
    return dynamic_[tag] < base_ ? base_ + dynamic_[tag] : dynamic_[tag];
  }

  std::span<const ElfW(Rela)> Relocations(int64_t table, int64_t size) {
    return {At<const ElfW(Rela)>(Address(table)), dynamic_[size] / sizeof(ElfW(Rela))};
  }

  void Redirect(std::span<const ElfW(Rela)> relocations, const ImportChoice& choose) {
    const auto* symbols = At<const ElfW(Sym)>(Address(DT_SYMTAB));
    const auto* names = At<const char>(Address(DT_STRTAB));
    for (const ElfW(Rela) & relocation : relocations) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      if (void* replacement =
              choose(name_, names + symbols[ELF64_R_SYM(relocation.r_info)].st_name)) {
        Store(base_ + relocation.r_offset, replacement);
      }
    }
  }

  void Store(uintptr_t slot, void* function) const {
    const bool is_protected = read_only_.first <= slot && slot < read_only_.second;
    void* page = At<void>(PageOf(slot));
    if (is_protected && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
    std::atomic_ref(*At<void*>(slot)).store(function);
    if (is_protected) mprotect(page, 1, PROT_READ);
  }

  uintptr_t base_;
  std::string_view name_;
  std::pair<uintptr_t, uintptr_t> read_only_{};
  std::map<int64_t, uintptr_t> dynamic_;
};

}  // namespace

void RedirectImports(const ImportChoice& choose) {
  // Inside the callback no library can be unloaded under us.
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* choice) {
        LoadedObject(*info).Redirect(*static_cast<const ImportChoice*>(choice));
        return 0;
      },
      const_cast<ImportChoice*>(&choose));
}

}  // namespace tfreplay::abi
