// Converts devices to and from the repeated fields that hold them in records and in the index.
#pragma once

#include <vector>

#include "proto/records.pb.h"
#include "tfreplay/call.h"

namespace tfreplay {

using StoredDevices = google::protobuf::RepeatedPtrField<stored::Device>;

inline void StoreDevices(const std::vector<Device>& devices, StoredDevices& to) {
  for (const Device& device : devices) {
    stored::Device& added = *to.Add();
    added.set_name(device.name);
    added.set_type(device.type);
    added.set_memory_bytes(device.memory_bytes);
  }
}

inline std::vector<Device> LoadDevices(const StoredDevices& from) {
  std::vector<Device> devices;
  for (const stored::Device& device : from)
    devices.push_back({device.name(), device.type(), device.memory_bytes()});
  return devices;
}

}  // namespace tfreplay
