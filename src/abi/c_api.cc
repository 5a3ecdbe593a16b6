#include "abi/c_api.h"

#include <dlfcn.h>

namespace tfreplay::abi {

void* Library::Address(const std::string& symbol) const { return dlsym(handle_, symbol.c_str()); }

void* Library::RequiredAddress(const std::string& symbol) const {
  void* address = Address(symbol);
  if (address == nullptr)
    throw Error(
        (symbol.starts_with("TF") ? "the library lacks TensorFlow's " : "the library lacks ") +
        symbol);
  return address;
}

Status ReadStatus(const CApi& api, const TfStatus* status) {
  const auto code = static_cast<Code>(api.get_code(status));
  if (code == Code::kOk) return {};
  return {code, api.message(status)};
}

std::vector<Device> ReadDevices(const CApi& api, const TfDeviceList* list) {
  const auto status = NewStatus(api);
  std::vector<Device> devices(api.device_count(list));
  for (int i = 0; Device & device : devices) {
    device = {api.device_name(list, i, status.get()), api.device_type(list, i, status.get()),
              api.device_memory(list, i, status.get())};
    ++i;
  }
  return devices;
}

Response ListDevices(const CApi& api, TfSession* session) {
  const auto status = NewStatus(api);
  const auto list = Own(api.list_devices(session, status.get()), api.delete_device_list);
  Response response{.status = ReadStatus(api, status.get())};
  if (response.status.ok()) response.devices = ReadDevices(api, list.get());
  return response;
}

std::string AllOps(const CApi& api) {
  const auto buffer = Own(api.get_all_op_list(), api.delete_buffer);
  return {static_cast<const char*>(buffer->data), buffer->length};
}

std::vector<const char*> CStrings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

}  // namespace tfreplay::abi
