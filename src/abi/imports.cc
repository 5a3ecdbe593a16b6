#include "abi/imports.h"

#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <utility>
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

  [[nodiscard]] std::string_view name() const { return name_; }

  std::vector<ImportTable::Import> Find(const std::vector<std::string_view>& prefixes) {
    std::vector<ImportTable::Import> found;
    Find(Relocations(DT_JMPREL, DT_PLTRELSZ), prefixes, found);
    // A library built with -fno-plt has its calls here, after the many relative entries.
    Find(Relocations(DT_RELA, DT_RELASZ).subspan(dynamic_[DT_RELACOUNT]), prefixes, found);
    return found;
  }

  void Redirect(const std::vector<ImportTable::Import>& imports, const ImportChoice& choose) const {
    for (const auto& [slot, symbol] : imports) {
      if (void* replacement = choose(name_, symbol)) Store(slot, replacement);
    }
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

  void Find(std::span<const ElfW(Rela)> relocations, const std::vector<std::string_view>& prefixes,
            std::vector<ImportTable::Import>& found) {
    const auto* symbols = At<const ElfW(Sym)>(Address(DT_SYMTAB));
    const auto* names = At<const char>(Address(DT_STRTAB));
    for (const ElfW(Rela) & relocation : relocations) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      // Mangled names are long, so only the wanted ones are read to their end.
      const char* name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      const auto starts_name = [&](std::string_view prefix) {
        return std::strncmp(name, prefix.data(), prefix.size()) == 0;
      };
      if (std::ranges::any_of(prefixes, starts_name))
        found.push_back({base_ + relocation.r_offset, name});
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

void ImportTable::Redirect(const ImportChoice& choose) {
  auto visit = [&](const dl_phdr_info& info) {
    if (std::exchange(unloads_, info.dlpi_subs) != info.dlpi_subs) by_library_.clear();
    LoadedObject library(info);
    if (covers_ != nullptr && !covers_(library.name())) return;
    auto known = by_library_.find(info.dlpi_phdr);
    if (known == by_library_.end())
      known = by_library_.emplace(info.dlpi_phdr, library.Find(prefixes_)).first;
    library.Redirect(known->second, choose);
  };
  // Inside the callback no library can be unloaded under us.
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* visitor) {
        (*static_cast<decltype(visit)*>(visitor))(*info);
        return 0;
      },
      &visit);
}

}  // namespace tfreplay::abi
