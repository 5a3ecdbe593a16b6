#include "graph/saved_sources.h"

#include <algorithm>

#include "core/op_names.h"
#include "graph/op_table.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// The limit ends the search in a graph whose Identity nodes form a circle.
const tf::NodeDef* SourceOfInput(std::string_view input, const NodeLookup& lookup) {
  constexpr int kMostIdentities = 16;
  for (int steps = 0;; ++steps) {
    const tf::NodeDef* node = lookup(ProducerName(input));
    if (node == nullptr || node->op() != "Identity" || node->input().empty() ||
        steps == kMostIdentities)
      return node;
    input = node->input(0);
  }
}

bool YieldsStoredValue(std::string_view op) {
  return OnlyReads(op) || IsOneOf(op, {"Const", "Placeholder", "PlaceholderWithDefault", "Variable",
                                       "BoostedTreesSerializeEnsemble"});
}

}  // namespace

SavedSources FindSavedSources(const tf::NodeDef& saver, const tf::OpDef& op,
                              const NodeLookup& lookup) {
  SavedSources saved{{.any = true}};
  const int first = FirstHandedOutInput(saver.op()).value_or(0);
  const std::vector<Port> ports = InputPorts(saver, op);
  const int count = std::min(static_cast<int>(ports.size()), saver.input_size());
  for (int i = first; i < count; ++i) {
    if (ports[i].is_handle()) continue;
    // Every checkpoint takes strings from outside: its path, and the description of its objects.
    const bool is_string = ports[i].dtype == DType::kString;
    if (is_string && !WritesCheckpoint(saver.op())) continue;
    const tf::NodeDef* source = SourceOfInput(saver.input(i), lookup);
    saved.has_argument |= source == nullptr && !is_string;
    if (source == nullptr || YieldsStoredValue(source->op())) continue;
    if (WritesCheckpoint(saver.op())) {
      saved.tensors.unseen.insert(i - first);
    } else {
      saved.tensors.all_are_unseen = true;
    }
  }
  return saved;
}

bool WritesAfterSaving(const std::set<const tf::NodeDef*>& savers,
                       const std::set<const tf::NodeDef*>& writers, const NodeLookup& lookup) {
  std::set<std::string> controls;
  for (const tf::NodeDef* saver : savers) {
    controls.insert("^" + saver->name());
    for (const std::string& input : saver->input()) {
      const tf::NodeDef* source = input.starts_with('^') ? nullptr : SourceOfInput(input, lookup);
      if (source != nullptr && OnlyReads(source->op())) controls.insert("^" + source->name());
    }
  }
  return std::ranges::any_of(writers, [&](const tf::NodeDef* writer) {
    return std::ranges::any_of(writer->input(),
                               [&](const std::string& input) { return controls.contains(input); });
  });
}

}  // namespace tfreplay
