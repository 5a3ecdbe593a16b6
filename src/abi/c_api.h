// Declares the part of TensorFlow's C API that we use. Each function is found with dlsym at run
// time, so building needs no TensorFlow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tfreplay/call.h"

namespace tfreplay::abi {

struct TfStatus;
struct TfTensor;
struct TfSessionOptions;
struct TfDeviceList;

struct TfBuffer {
  const void* data = nullptr;
  size_t length = 0;
  void (*deallocate)(void* data, size_t length) = nullptr;
};

// TF_DeprecatedSession: the C API's box around a tensorflow::Session.
struct TfSession {
  void* session;
};

// A loaded TensorFlow. It is never unloaded, and everything here is thread-safe.
class Library {
 public:
  explicit Library(void* handle) : handle_(handle) {}

  // Searches the library and its dependencies. Returns null if the symbol is absent.
  [[nodiscard]] void* Address(const std::string& symbol) const;
  // Throws Error if absent.
  [[nodiscard]] void* RequiredAddress(const std::string& symbol) const;

  template <typename Signature>
  [[nodiscard]] Signature* Find(const std::string& symbol) const {
    return reinterpret_cast<Signature*>(Address(symbol));
  }

 private:
  void* handle_;
};

template <typename Signature>
class Function;

// A function that must exist: the constructor throws Error if the library lacks the symbol.
template <typename Result, typename... Arguments>
class Function<Result(Arguments...)> {
 public:
  Function(const Library& library, const std::string& symbol)
      : function_(reinterpret_cast<Result (*)(Arguments...)>(library.RequiredAddress(symbol))) {}

  Result operator()(Arguments... arguments) const { return function_(arguments...); }

 private:
  Result (*function_)(Arguments...);
};

// Make it as `CApi{library}`. That throws Error if the library is no TensorFlow.
struct CApi {
  Library library;

  Function<const char*()> version{library, "TF_Version"};
  Function<TfBuffer*()> get_all_op_list{library, "TF_GetAllOpList"};
  Function<TfBuffer*()> new_buffer{library, "TF_NewBuffer"};
  Function<void(TfBuffer*)> delete_buffer{library, "TF_DeleteBuffer"};

  Function<TfStatus*()> new_status{library, "TF_NewStatus"};
  Function<void(TfStatus*)> delete_status{library, "TF_DeleteStatus"};
  Function<int(const TfStatus*)> get_code{library, "TF_GetCode"};
  Function<const char*(const TfStatus*)> message{library, "TF_Message"};

  using Deallocator = void (*)(void* data, size_t length, void* argument);
  Function<TfTensor*(DType, const int64_t*, int, void*, size_t, Deallocator, void*)> new_tensor{
      library, "TF_NewTensor"};
  Function<void(TfTensor*)> delete_tensor{library, "TF_DeleteTensor"};
  Function<DType(const TfTensor*)> tensor_type{library, "TF_TensorType"};
  Function<int(const TfTensor*)> num_dims{library, "TF_NumDims"};
  Function<int64_t(const TfTensor*, int)> dim{library, "TF_Dim"};
  Function<size_t(const TfTensor*)> tensor_byte_size{library, "TF_TensorByteSize"};
  Function<char*(const TfTensor*)> tensor_data{library, "TF_TensorData"};

  Function<TfSessionOptions*()> new_session_options{library, "TF_NewSessionOptions"};
  Function<void(TfSessionOptions*)> delete_session_options{library, "TF_DeleteSessionOptions"};
  Function<void(TfSessionOptions*, const char*)> set_target{library, "TF_SetTarget"};
  Function<void(TfSessionOptions*, const void*, size_t, TfStatus*)> set_config{library,
                                                                               "TF_SetConfig"};

  // The "deprecated" session works by name and takes graph deltas, as the recorded calls do.
  Function<TfSession*(const TfSessionOptions*, TfStatus*)> new_session{library,
                                                                       "TF_NewDeprecatedSession"};
  Function<void(TfSession*, TfStatus*)> close_session{library, "TF_CloseDeprecatedSession"};
  Function<void(TfSession*, TfStatus*)> delete_session{library, "TF_DeleteDeprecatedSession"};
  Function<void(const TfSessionOptions*, const char**, int, TfStatus*)> reset{library, "TF_Reset"};
  Function<void(TfSession*, const void*, size_t, TfStatus*)> extend_graph{library,
                                                                          "TF_ExtendGraph"};
  Function<void(TfSession*, const TfBuffer* options, const char** feed_names, TfTensor** feeds, int,
                const char** fetch_names, TfTensor** outputs, int, const char** targets, int,
                TfBuffer* metadata, TfStatus*)>
      run{library, "TF_Run"};
  Function<void(TfSession*, const char** feed_names, int, const char** fetch_names, int,
                const char** targets, int, const char** handle, TfStatus*)>
      prun_setup{library, "TF_PRunSetup"};
  Function<void(TfSession*, const char* handle, const char** feed_names, TfTensor** feeds, int,
                const char** fetch_names, TfTensor** outputs, int, const char** targets, int,
                TfStatus*)>
      prun{library, "TF_PRun"};
  Function<void(const char*)> delete_prun_handle{library, "TF_DeletePRunHandle"};

  Function<TfDeviceList*(TfSession*, TfStatus*)> list_devices{library,
                                                              "TF_DeprecatedSessionListDevices"};
  Function<void(TfDeviceList*)> delete_device_list{library, "TF_DeleteDeviceList"};
  Function<int(const TfDeviceList*)> device_count{library, "TF_DeviceListCount"};
  Function<const char*(const TfDeviceList*, int, TfStatus*)> device_name{library,
                                                                         "TF_DeviceListName"};
  Function<const char*(const TfDeviceList*, int, TfStatus*)> device_type{library,
                                                                         "TF_DeviceListType"};
  Function<int64_t(const TfDeviceList*, int, TfStatus*)> device_memory{library,
                                                                       "TF_DeviceListMemoryBytes"};
};

// Holds a TensorFlow object, and frees it with the given function of the CApi.
template <typename Object>
auto Own(Object* object, const Function<void(Object*)>& release) {
  return std::unique_ptr<Object, Function<void(Object*)>>(object, release);
}

inline auto NewStatus(const CApi& api) { return Own(api.new_status(), api.delete_status); }

Status ReadStatus(const CApi& api, const TfStatus* status);
std::vector<Device> ReadDevices(const CApi& api, const TfDeviceList* list);
Response ListDevices(const CApi& api, TfSession* session);
// The pointers are valid while `strings` stays unchanged.
std::vector<const char*> CStrings(const std::vector<std::string>& strings);

// Every op that is registered, as a serialised OpList.
std::string AllOps(const CApi& api);

}  // namespace tfreplay::abi
