#include "calls/handle_names.h"

namespace tfreplay {
namespace {

CallId Lookup(const std::unordered_map<std::string, CallId>& names, const std::string& name) {
  const auto found = names.find(name);
  return found != names.end() ? found->second : CallId::kNone;
}

}  // namespace

void HandleNames::AddSession(const std::string& name, CallId maker) {
  RemoveSession(name);
  sessions_[name] = maker;
}

CallId HandleNames::Session(const std::string& name) const { return Lookup(sessions_, name); }

void HandleNames::RemoveSession(const std::string& name) {
  handles_.erase(Session(name));
  sessions_.erase(name);
}

void HandleNames::AddHandle(CallId session, const std::string& name, CallId maker) {
  handles_[session][name] = maker;
}

CallId HandleNames::Handle(CallId session, const std::string& name) const {
  const auto found = handles_.find(session);
  return found != handles_.end() ? Lookup(found->second, name) : CallId::kNone;
}

}  // namespace tfreplay
