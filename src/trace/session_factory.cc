#include "tfreplay/session_factory.h"

#include <mutex>
#include <utility>
#include "runtime/settings.h"
#include "tfreplay/tracer_session.h"
#include "trace/session_settings.h"

namespace tfreplay {
namespace {

std::mutex default_mutex;
std::shared_ptr<Session> default_session;

SessionOptions WithThreads(SessionOptions options, const SessionSettings& given,
                           const SessionSettings& all) {
  const Settings::Values in_config = Settings::Describe(options.config, {});
  for (const auto& [key, count] : {std::pair("threads", &SessionSettings::threads),
                                   std::pair("inter_threads", &SessionSettings::inter_threads)}) {
    const bool is_in_options = options.setup.settings.contains(key) || in_config.contains(key);
    if (given.*count || (all.*count && !is_in_options))
      options.setup.settings[key] = std::to_string(*(all.*count));
  }
  return options;
}

// The caller holds the lock. Returns the old session in `replaced`.
Status ReplaceDefault(const SessionOptions& options, const SessionSettings& settings,
                      std::shared_ptr<Session>& replaced) {
  std::unique_ptr<Session> made;
  Status status = MakeSession(options, settings, &made);
  if (status.ok()) replaced = std::exchange(default_session, std::move(made));
  return status;
}

}  // namespace

Status MakeSession(const SessionOptions& options, const SessionSettings& settings,
                   std::unique_ptr<Session>* session) {
  session->reset();
  try {
    const SessionSettings all = CompleteSettings(settings);
    const SessionOptions chosen = WithThreads(options, settings, all);
    if (!all.dump_timeline.value_or(false)) return Session::New(chosen, session);
    return TracerSession::New(chosen,
                              {all.output_file_name.value_or(TracerOptions().output_file_name),
                               all.output_directory.value_or(""), all.each_time.value_or(false)},
                              session);
  } catch (const std::exception& error) {
    return {Code::kInvalidArgument, error.what()};
  }
}

Status GetDefaultSession(std::shared_ptr<Session>* session) {
  const std::lock_guard lock(default_mutex);
  std::shared_ptr<Session> none;
  Status status = default_session ? Status{} : ReplaceDefault({}, {}, none);
  *session = default_session;
  return status;
}

Status ResetDefaultSession(const SessionOptions& options, const SessionSettings& settings,
                           std::shared_ptr<Session>* session) {
  std::shared_ptr<Session> old;
  std::unique_lock lock(default_mutex);
  Status status = ReplaceDefault(options, settings, old);
  if (session != nullptr) *session = status.ok() ? default_session : nullptr;
  lock.unlock();
  if (old) old->Close();
  return status;
}

}  // namespace tfreplay
