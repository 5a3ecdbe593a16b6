#include "report/doctor_text.h"

#include "base/text.h"
#include "report/text_writer.h"

namespace tfreplay {

std::string CheckupText(const Checkup& checkup) {
  const auto answer = [](const std::string& problem) {
    return problem.empty() ? "yes" : "no: " + problem;
  };
  std::vector<std::string> devices;
  devices.reserve(checkup.devices.size());
  for (const Device& device : checkup.devices)
    devices.push_back(device.name.substr(device.name.rfind('/') + 1));
  std::vector<TextWriter::Row> rows = {{"library", checkup.installation.library},
                                       {"replay", answer(checkup.replay_problem)},
                                       {"record", answer(checkup.record_problem)}};
  if (checkup.replay_problem.empty()) {
    rows.push_back({"eager code", checkup.has_eager
                                      ? "yes, except through bindings that find functions by name "
                                        "(ctypes, P/Invoke), which bypass the recorder"
                                      : "no: recording eager ops needs TensorFlow 2.4 or later"});
    rows.push_back({"outside values", checkup.takes_supplies
                                          ? "yes"
                                          : "no: its kernels cannot be intercepted, so py_func and "
                                            "unseeded ops are unverifiable"});
    rows.push_back({"devices", Join(devices, ", ")});
    rows.push_back(
        {"sandbox",
         std::string("file redirection, ") +
             (checkup.landlock ? "Landlock, " : "no Landlock in this kernel, ") +
             (checkup.seccomp ? "no network" : "no seccomp in this kernel to close the network")});
  }
  TextWriter out;
  out.Line("TensorFlow " + (checkup.version.empty() ? "?" : checkup.version) + ": --tf " +
           ShellQuoted(checkup.installation.name));
  out.Table(rows, "ll", 2);
  return out.text();
}

std::string CheckupText(const RuntimeCheckup& checkup) {
  const Installation& installation = checkup.installation;
  TextWriter out;
  out.Line(std::string(ProductName(installation.product)) + " " +
           (checkup.version.empty() ? "?" : checkup.version) + ": --runtime " +
           ShellQuoted(installation.name));
  out.Table({{"library", installation.library},
             {"--converted", checkup.problem.empty() ? "yes" : "no: " + checkup.problem}},
            "ll", 2);
  return out.text();
}

}  // namespace tfreplay
