#include "abi/layout.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tfreplay::abi {
namespace {

using enum Method;
using Version = std::pair<int, int>;

constexpr std::array kMethodsOf114 = {kDestroy,
                                      kDelete,
                                      kCreate,
                                      kExtend,
                                      kRun,
                                      kCreateWithOptions,
                                      kExtendWithOptions,
                                      kCloseWithOptions,
                                      kRunWithOptions,
                                      kPRunSetup,
                                      kPRun,
                                      kListDevices,
                                      kClose,
                                      kLocalDeviceManager,
                                      kMakeCallable,
                                      kRunCallable,
                                      kReleaseCallable};

constexpr std::array kMethodsOf115 = {kDestroy,
                                      kDelete,
                                      kCreate,
                                      kCreateMoved,
                                      kExtend,
                                      kExtendMoved,
                                      kRun,
                                      kCreateWithOptions,
                                      kExtendWithOptions,
                                      kCreateMovedWithOptions,
                                      kExtendMovedWithOptions,
                                      kCloseWithOptions,
                                      kRunWithOptions,
                                      kPRunSetup,
                                      kPRun,
                                      kListDevices,
                                      kClose,
                                      kLocalDeviceManager,
                                      kMakeCallable,
                                      kRunCallable,
                                      kRunCallableOnPool,
                                      kReleaseCallable};

constexpr std::array kMethodsOf2 = {kDestroy,
                                    kDelete,
                                    kCreate,
                                    kCreateMoved,
                                    kExtend,
                                    kExtendMoved,
                                    kRun,
                                    kCreateWithOptions,
                                    kExtendWithOptions,
                                    kCreateMovedWithOptions,
                                    kExtendMovedWithOptions,
                                    kCloseWithOptions,
                                    kRunWithOptions,
                                    kRunOnPool,
                                    kPRunSetup,
                                    kPRun,
                                    kListDevices,
                                    kClose,
                                    kLocalDeviceManager,
                                    kMakeCallable,
                                    kRunCallable,
                                    kRunCallableOnPool,
                                    kReleaseCallable,
                                    kFinalize};

constexpr const char* kInputOf1 = "_ZN10tensorflow15OpKernelContext5inputEi";
constexpr const char* kCreateOf1 = "22FunctionLibraryRuntimeERKNS_7NodeDefE";
constexpr KernelLayout kKernelsOf114 = {kInputOf1, kCreateOf1, false, 11};
constexpr KernelLayout kKernelsOf115 = {kInputOf1, kCreateOf1, false, 12};
constexpr KernelLayout kKernelsOf2 = {"_ZNK10tensorflow15OpKernelContext5inputEi",
                                      "11ResourceMgrERKSt10shared_ptr", true, 10, 5};

struct Row {
  Version first;
  Version last;
  std::span<const Method> methods;
  KernelLayout kernels;
};

// A later release is trusted only on request: a wrong guess would crash the user's program.
constexpr std::array<Row, 3> kRows = {{
    {{1, 14}, {1, 14}, kMethodsOf114, kKernelsOf114},
    {{1, 15}, {1, 15}, kMethodsOf115, kKernelsOf115},
    {{2, 4}, {2, 22}, kMethodsOf2, kKernelsOf2},
}};

Version ParseVersion(const char* text) {
  char* rest = nullptr;
  const auto major = static_cast<int>(std::strtol(text, &rest, 10));
  return {major, *rest == '.' ? static_cast<int>(std::strtol(rest + 1, nullptr, 10)) : 0};
}

}  // namespace

int Layout::SlotOf(Method method) const {
  const auto found = std::ranges::find(methods, method);
  return found == methods.end() ? -1 : static_cast<int>(found - methods.begin());
}

std::span<void* const> ExportedTable(const Library& library, const char* symbol) {
  void* table = library.Address(symbol);
  Dl_info info{};
  void* entry = nullptr;
  if (table == nullptr || dladdr1(table, &info, &entry, RTLD_DL_SYMENT) == 0 || entry == nullptr)
    return {};
  return std::span(static_cast<void**>(table),
                   static_cast<ElfW(Sym)*>(entry)->st_size / sizeof(void*))
      .subspan(kTableHeaderWords);
}

Layout DetectLayout(const CApi& api) {
  const Library& library = api.library;
  const Version version = ParseVersion(api.version());
  Layout layout;
  layout.old_strings =
      library.Address("_ZNK10tensorflow14ResourceHandle17SerializeAsStringEv") != nullptr;
  const bool new_strings =
      library.Address("_ZNK10tensorflow14ResourceHandle17SerializeAsStringB5cxx11Ev") != nullptr;
  layout.has_tstring = version >= Version{2, 2};
  layout.c_api_encodes_strings = library.Address("TF_StringEncode") != nullptr;
  // Neither kind of string means another C++ library than libstdc++.
  if (!layout.old_strings && !new_strings) return layout;
  const bool trust_newer = std::getenv(kTrustLayoutVariable) != nullptr;
  for (const Row& row : kRows) {
    const bool covered = row.first <= version && (version <= row.last || trust_newer);
    if (covered &&
        row.methods.size() == ExportedTable(library, "_ZTVN10tensorflow7SessionE").size()) {
      layout.methods = row.methods;
      layout.kernels = row.kernels;
    }
  }
  return layout;
}

std::optional<AllocatorSlots> FindAllocatorSlots(const Library& library) {
  constexpr size_t kName = 2;
  constexpr size_t kQueries = 11;  // They end the table. Builds with fewer free in only one way.
  auto table = ExportedTable(library, "_ZTVN3tsl9AllocatorE");
  if (table.empty()) table = ExportedTable(library, "_ZTVN10tensorflow9AllocatorE");
  // Name, AllocateRaw and DeallocateRaw are the pure methods, and so share one address.
  AllocatorSlots slots;
  for (size_t slot = slots.allocate + 1; slot < table.size(); ++slot) {
    if (table[slot] != table[kName] || table.size() < kQueries) continue;
    slots.deallocate = slot;
    slots.end = std::max(slot + 1, table.size() - kQueries);
    return slots;
  }
  return std::nullopt;
}

void* AddressInTsl(const Library& library, const std::string& rest_of_symbol) {
  void* address = library.Address("_ZN3tsl" + rest_of_symbol);
  return address != nullptr ? address : library.Address("_ZN10tensorflow" + rest_of_symbol);
}

Query FindOneDnnQuery(const Library& library) {
  return library.Find<bool()>("_ZN10tensorflow12IsMKLEnabledEv");
}

Query FindDeterminismQuery(const Library& library) {
  return reinterpret_cast<Query>(AddressInTsl(library, "21OpDeterminismRequiredEv"));
}

Query FindTf32Query(const Library& library) {
  return reinterpret_cast<Query>(AddressInTsl(library, "33tensor_float_32_execution_enabledEv"));
}

Setter FindDeterminismSetter(const Library& library) {
  return reinterpret_cast<Setter>(AddressInTsl(library, "19EnableOpDeterminismEb"));
}

Setter FindTf32Setter(const Library& library) {
  return reinterpret_cast<Setter>(AddressInTsl(library, "32enable_tensor_float_32_executionEb"));
}

bool MatchesLayout(const Layout& layout, const void* session) {
  static constexpr std::array<std::pair<Method, std::string_view>, 4> kLandmarks = {{
      {kRunWithOptions, "3RunE"},
      {kPRunSetup, "9PRunSetupE"},
      {kListDevices, "11ListDevicesE"},
      {kMakeCallable, "12MakeCallableE"},
  }};
  return layout.known() && std::ranges::all_of(kLandmarks, [&](const auto& landmark) {
           void* method = VirtualTable(session)[layout.SlotOf(landmark.first)];
           Dl_info info{};
           if (dladdr(method, &info) == 0 || info.dli_saddr != method) return true;
           return std::string_view(info.dli_sname).find(landmark.second) != std::string_view::npos;
         });
}

}  // namespace tfreplay::abi
