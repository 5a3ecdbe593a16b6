// Describes the C++ layouts that differ between TensorFlow builds, below the C API. It also finds
// TensorFlow's process-wide switches. For any other symbol whose name differs, the code that needs
// it tries each of its names.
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
  // For builds without TF_GetIterId. In OpKernelContext::Params, this many words and one string lie
  // between the step container and the loop's frame.
  int words_before_frame = 0;
  size_t const_tensor_slot = 0;  // Of OpKernel::const_tensor, if the build has it.
};

struct Layout {
  // tensorflow::Session's virtual table, slot by slot. Empty if we do not know this build's.
  std::span<const Method> methods;
  KernelLayout kernels;
  // Wheels before 2.9 use libstdc++'s reference-counted std::string.
  bool old_strings = false;
  // Whether a string tensor's elements are TF_TStrings, and not std::strings.
  bool has_tstring = false;
  // Whether the C API passes strings as an offset table and encoded bytes, and not as TF_TStrings.
  bool c_api_encodes_strings = false;

  [[nodiscard]] bool known() const { return !methods.empty(); }
  // -1 if this build lacks the method.
  [[nodiscard]] int SlotOf(Method method) const;
  [[nodiscard]] size_t string_size() const { return old_strings ? 8 : 32; }
};

// These are the same in every build that layout.cc lists.
constexpr size_t kTensorSize = 32;
constexpr size_t kTStringSize = 24;
constexpr size_t kSessionTargetOffset = 8;

// If this environment variable is set, a release that is newer than layout.cc's table gets the
// layout of a row whose virtual table has the same size.
constexpr const char* kTrustLayoutVariable = "TFREPLAY_TRUST_LAYOUT";

// For a build that we do not know, the result is not known(), and only its fields about strings are
// valid.
Layout DetectLayout(const CApi& api);

// The words before a virtual table's first slot: the offset to the object's top, and its RTTI.
constexpr size_t kTableHeaderWords = 2;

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

// A function of the namespace tsl, which is part of tensorflow in old versions. Null if absent.
void* AddressInTsl(const Library& library, const std::string& rest_of_symbol);

// Asks TensorFlow whether a switch is in effect. Each finder returns null in versions that have no
// such switch.
using Query = bool (*)();
Query FindOneDnnQuery(const Library& library);
Query FindDeterminismQuery(const Library& library);
Query FindTf32Query(const Library& library);
using Setter = void (*)(bool);
Setter FindDeterminismSetter(const Library& library);
Setter FindTf32Setter(const Library& library);

// Checks the layout against a live session: a few of its methods, if their symbols are exported,
// must be in the expected slots.
bool MatchesLayout(const Layout& layout, const void* session);

inline void* const* VirtualTable(const void* object) {
  return *static_cast<void* const* const*>(object);
}

}  // namespace tfreplay::abi
