#include "report/json.h"
#include "report/json_parts.h"

namespace tfreplay {
namespace {

Json CheckupJson(const Checkup& checkup) {
  return {{"tf", checkup.installation.name},
          {"library", checkup.installation.library.native()},
          {"version", OrNull(checkup.version)},
          {"devices", DevicesJson(checkup.devices)},
          {"can_replay", checkup.replay_problem.empty()},
          {"can_record", checkup.record_problem.empty()},
          {"can_record_eager", checkup.record_problem.empty() && checkup.has_eager},
          {"can_substitute", checkup.takes_supplies},
          {"replay_problem", OrNull(checkup.replay_problem)},
          {"record_problem", OrNull(checkup.record_problem)},
          {"landlock", checkup.landlock},
          {"seccomp", checkup.seccomp}};
}

}  // namespace

std::string ToJson(const std::vector<Checkup>& checkups,
                   const std::vector<RuntimeCheckup>& runtimes) {
  const auto runtime_json = [](const RuntimeCheckup& one) {
    return Json{{"name", ProductName(one.installation.product)},
                {"runtime", one.installation.name},
                {"library", one.installation.library.native()},
                {"version", OrNull(one.version)},
                {"works", one.problem.empty()},
                {"problem", OrNull(one.problem)}};
  };
  return Document({{"tensorflows", ListOf(checkups, CheckupJson)},
                   {"runtimes", ListOf(runtimes, runtime_json)}});
}

}  // namespace tfreplay
