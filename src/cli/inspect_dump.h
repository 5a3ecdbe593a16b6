// Implements the part of `inspect` that reads a dump of watched tensors.
#pragma once

#include <string>
#include <vector>
#include "cli/command.h"
#include "report/dump_report.h"
#include "tfreplay/call.h"

namespace tfreplay::cli {

struct DumpQuery {
  // The flags that only a dump has.
  std::vector<std::string> nodes;
  bool only_bad = false;
  bool summarises = false;
  std::string print;
  std::string neighbours;

  // Those that `inspect` has for any source.
  CallRange runs;
  bool lists = false;
  bool verifies = false;
  std::string outdir;
  Overwrite overwrite = Overwrite::kRefuse;

  std::vector<Flag> Flags();
  [[nodiscard]] bool needs_dump() const {
    return !nodes.empty() || only_bad || summarises || !print.empty() || !neighbours.empty();
  }
};

DumpReport InspectDump(const std::string& path, TensorDump& dump, const DumpQuery& query);

}  // namespace tfreplay::cli
