#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "tfreplay/call.h"

namespace tfreplay {

// Turns the names that one process's TensorFlow gave to sessions, callables and partial runs into
// the calls that made them. Sessions are named by address, so a name may be used again.
class HandleNames {
 public:
  void AddSession(const std::string& name, CallId maker);
  // kNone if unknown.
  [[nodiscard]] CallId Session(const std::string& name) const;
  void RemoveSession(const std::string& name);

  void AddHandle(CallId session, const std::string& name, CallId maker);
  [[nodiscard]] CallId Handle(CallId session, const std::string& name) const;

 private:
  std::unordered_map<std::string, CallId> sessions_;
  std::map<CallId, std::unordered_map<std::string, CallId>> handles_;
};

}  // namespace tfreplay
