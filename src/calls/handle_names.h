// Maps the names that one process's TensorFlow gave to sessions, callables and partial runs to the
// calls that made them.
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "tfreplay/call.h"

namespace tfreplay {

// A session is named by its address, which may be used again. Adding a session forgets any earlier
// one of that name, with its handles.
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
