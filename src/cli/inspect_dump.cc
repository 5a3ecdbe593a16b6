#include "cli/inspect_dump.h"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <set>
#include "base/text.h"
#include "cli/terminal.h"
#include "proto/graph.pb.h"
#include "report/dump_report.h"
#include "report/watched_tensor.h"
#include "tensor/npy_folder.h"
#include "tensor/slice.h"
#include "tfdbg/events.h"
#include "tfdbg/pattern.h"
#include "tfdbg/watched_summary.h"

namespace tfreplay::cli {
namespace {

std::vector<std::string> TensorsIn(const DumpIndex& index, const CallRange& runs) {
  std::set<std::string> names;
  for (const DumpEntry& entry : index.entries) {
    if (runs.Contains(CallId{entry.run})) names.insert(TensorNameOf(entry.tensor.key));
  }
  return {names.begin(), names.end()};
}

class Inspector {
 public:
  Inspector(TensorDump& dump, const DumpQuery& query) : dump_(dump), query_(query) {
    const size_t bracket = std::min(query.print.find('['), query.print.size());
    if (!query.print.empty()) printed_ = ParseWatchKey(query.print.substr(0, bracket));
    slice_ = query.print.substr(bracket);
  }

  DumpReport Run(const std::string& path) {
    const DumpIndex& index = dump_.index();
    report_ = {.path = path,
               .all_tensors = index.entries.size(),
               .lists = query_.lists || query_.only_bad || query_.summarises || printed_ ||
                        !query_.nodes.empty()};
    for (const auto& [number, metadata] : index.runs) {
      if (query_.runs.Contains(CallId{number})) report_.runs[number] = metadata;
    }
    if (report_.runs.empty() && !index.runs.empty())
      throw Error(fmt::format("the dump has no such run; its runs go from {} to {}",
                              index.runs.begin()->first, index.runs.rbegin()->first));
    for (const DumpEntry* entry : Chosen()) {
      if (query_.verifies) Load(*entry);
      Add(*entry);
    }
    if (!query_.neighbours.empty()) FindNeighbours();
    for (const std::string& loss : index.losses) report_.losses.insert(loss);
    if (!query_.outdir.empty())
      Tell(fmt::format("wrote {} under {}", Count(files_written_, "tensor"), query_.outdir));
    return std::move(report_);
  }

 private:
  [[nodiscard]] std::vector<const DumpEntry*> Chosen() const {
    std::vector<Pattern> patterns;
    patterns.reserve(query_.nodes.size());
    for (const std::string& text : query_.nodes) patterns.emplace_back("--node", text);
    std::vector<const DumpEntry*> chosen;
    for (const DumpEntry& entry : dump_.index().entries) {
      const WatchKey& key = entry.tensor.key;
      const bool matches =
          patterns.empty() || std::ranges::any_of(patterns, [&](const Pattern& pattern) {
            return pattern.Matches(key.node);
          });
      if (matches && query_.runs.Contains(CallId{entry.run}) &&
          (!printed_ || (key.node == printed_->node && key.slot == printed_->slot)))
        chosen.push_back(&entry);
    }
    if (chosen.empty() && (printed_ || !patterns.empty())) {
      const std::string name = printed_ ? TensorNameOf(*printed_) : query_.nodes.front();
      throw Error("no tensor of these runs matches " + name +
                  Suggestion(name, TensorsIn(dump_.index(), query_.runs)));
    }
    return chosen;
  }

  std::optional<Tensor> Load(const DumpEntry& entry) {
    try {
      return dump_.Load(entry);
    } catch (const Error& error) {
      report_.losses.insert(error.what());
      return std::nullopt;
    }
  }

  void Add(const DumpEntry& entry) {
    DumpReport::Item item{entry.run, entry.tensor};
    const bool wants_value = printed_ || !query_.outdir.empty();
    std::optional<Tensor> value;
    if (item.tensor.value.dtype() == DType::kInvalid &&
        (wants_value || query_.only_bad || query_.summarises) && (value = Load(entry))) {
      item.tensor.value = Tensor::Opaque(value->dtype(), value->shape());
      if (value->has_value()) item.tensor.summary = WatchedSummary(item.tensor.key, *value);
    }
    if (query_.only_bad && !(item.tensor.summary && item.tensor.summary->has_nan_or_infinity()))
      return;
    if (wants_value && !value) value = Load(entry);
    if (value) value = SliceOf(*value, slice_);
    if (value && !query_.outdir.empty()) Export(item, *value);
    if (printed_) item.printed = std::move(value);
    report_.items.push_back(std::move(item));
  }

  void Export(const DumpReport::Item& item, const Tensor& value) {
    if (!value.has_value()) return;
    const fs::path path = report_.runs.size() == 1
                              ? fs::path(query_.outdir)
                              : fs::path(query_.outdir) / std::to_string(item.run);
    NpyFolder& folder = folders_.try_emplace(item.run, path, query_.overwrite).first->second;
    files_written_ += folder.Write(folder.Reserve(TensorNameOf(item.tensor.key)), value) ? 1 : 0;
  }

  // A stock client sends a graph only with the first run that uses it, so other runs are tried too.
  void FindNeighbours() {
    const std::string node = ParseWatchKey(query_.neighbours).node;
    std::set<std::string> known;
    std::vector<uint64_t> runs;
    for (const auto* some : {&std::as_const(report_.runs), &dump_.index().runs}) {
      for (const auto& [run, metadata] : *some) runs.push_back(run);
    }
    for (const uint64_t run : runs) {
      const std::vector<tf::GraphDef> graphs = dump_.GraphsOf(run);
      if (auto found = NeighboursOf(node, graphs))
        return void(report_.neighbours = {node, std::move(*found)});
      for (const tf::GraphDef& graph : graphs) {
        for (const tf::NodeDef& other : graph.node()) known.insert(other.name());
      }
    }
    throw Error("no graph of the dump has a node " + node +
                Suggestion(node, {known.begin(), known.end()}));
  }

  TensorDump& dump_;
  const DumpQuery& query_;
  std::optional<WatchKey> printed_;
  std::string slice_;
  DumpReport report_;
  std::map<uint64_t, NpyFolder> folders_;
  uint64_t files_written_ = 0;
};

}  // namespace

std::vector<Flag> DumpQuery::Flags() {
  return {{"--node", "REGEX", &nodes, "In a dump: only nodes with this in their names"},
          {"--nan", "", &only_bad, "In a dump: only tensors that have a NaN or an infinity"},
          {"--summary", "", &summarises,
           "In a dump folder: read each tensor, to show its type and range"},
          {"--print", "TENSOR[SLICE]", &print, "In a dump: show values, as in dense/Relu:0[0,:10]"},
          {"--neighbours", "NODE", &neighbours, "In a dump: show the node's inputs and consumers"}};
}

DumpReport InspectDump(const std::string& path, TensorDump& dump, const DumpQuery& query) {
  return Inspector(dump, query).Run(path);
}

}  // namespace tfreplay::cli
