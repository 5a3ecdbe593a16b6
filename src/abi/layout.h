// The layouts that differ between TensorFlow builds below the C API. A symbol whose name differs is
// looked up by each of its names where it is used.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <optional>
#include "abi/c_api.h"

namespace tfreplay::abi {

// The virtual methods of tensorflow::Session that we use.
enum class Method {
  kDestroy,
  kDelete,
  kCreate,
  kCreateMoved,
  kExtend,
  kExtendMoved,
  kCreateWithOptions,
  kCreateMovedWithOptions,
  kExtendWithOptions,
  kExtendMovedWithOptions,
  kRun,
  kRunWithOptions,
  kRunOnPool,
  kPRunSetup,
  kPRun,
  kListDevices,
  kClose,
  kCloseWithOptions,
  kLocalDeviceManager,
  kMakeCallable,
  kRunCallable,
  kRunCallableOnPool,
  kReleaseCallable,
  kFinalize,
};

// How kernels are made, and read their inputs. Offsets are measured instead: see KernelApi.
struct KernelLayout {
  const char* input_symbol = "";
  // The overload of CreateOpKernel that executors use, by part of its mangled name.
  const char* create_parameters = "";
  bool creates_from_properties = false;
  // For builds without TF_GetIterId: among a context's parameters, how many words lie between the
  // step container and the loop's frame, one string apart.
  int words_before_frame = 0;
  size_t const_tensor_slot = 0;  // Of OpKernel::const_tensor, if the build has it.
};

struct Layout {
  // tensorflow::Session's virtual table, slot by slot. Empty if we do not know this build's.
  std::span<const Method> methods;
  KernelLayout kernels;
  // Wheels before 2.9 use libstdc++'s reference-counted std::string.
  bool old_strings = false;
  // Inside a string tensor: TF_TString, or std::string.
  bool has_tstring = false;
  // Through the C API: an offset table before encoded strings, or TF_TString.
  bool c_api_encodes_strings = false;

  [[nodiscard]] bool known() const { return !methods.empty(); }
  // -1 if this build lacks the method.
  [[nodiscard]] int SlotOf(Method method) const;
  [[nodiscard]] size_t string_size() const { return old_strings ? 8 : 32; }
};

// The same in every build of the table.
constexpr size_t kTensorSize = 32;
constexpr size_t kTStringSize = 24;
constexpr size_t kSessionTargetOffset = 8;

// Set, it lets a release newer than the table use the row with as many slots.
constexpr const char* kTrustLayoutVariable = "TFREPLAY_TRUST_LAYOUT";

Layout DetectLayout(const CApi& api);

// The slots of the virtual table that has this symbol. Empty if there is none.
std::span<void* const> ExportedTable(const Library& library, const char* symbol);

// In tensorflow::Allocator's virtual table: the slots from `allocate` allocate, and those from
// `deallocate` up to `end` free. Releases keep adding overloads of both.
struct AllocatorSlots {
  size_t allocate = 3;
  size_t deallocate = 0;
  size_t end = 0;
};
std::optional<AllocatorSlots> FindAllocatorSlots(const Library& library);

// TensorFlow's own answers, which it settles once. Null in versions that have no such switch.
using Query = bool (*)();
Query FindOneDnnQuery(const Library& library);
Query FindDeterminismQuery(const Library& library);

// Whether a live session's methods, where they have names, stand where the layout says.
bool MatchesLayout(const Layout& layout, const void* session);

inline void* const* VirtualTable(const void* object) {
  return *static_cast<void* const* const*>(object);
}

}  // namespace tfreplay::abi
