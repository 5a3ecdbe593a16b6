// Holds what `inspect` found in a dump, and renders it as text and as JSON.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include "tfdbg/dump.h"

namespace tfreplay {

struct DumpReport {
  struct Item {
    uint64_t run = 0;
    DebugTensor tensor;
    std::optional<Tensor> printed;
  };

  std::string path;
  uint64_t all_tensors = 0;
  bool lists = false;
  std::map<uint64_t, CoreMetadata> runs;  // The chosen ones, as are the items.
  std::vector<Item> items;
  std::optional<std::pair<std::string, Neighbours>> neighbours;
  std::set<std::string> losses;
};

std::string DumpText(const DumpReport& report);
std::string ToJson(const DumpReport& report);

}  // namespace tfreplay
