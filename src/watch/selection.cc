#include "watch/selection.h"

#include <fmt/core.h>
#include "base/text.h"
#include "proto/graph.pb.h"
#include "tfreplay/status.h"

namespace tfreplay {

Selection::Selection(const std::vector<std::string>& nodes, const std::vector<std::string>& ops) {
  for (const std::string& text : nodes) nodes_.patterns.emplace_back(nodes_.flag, text);
  for (const std::string& text : ops) ops_.patterns.emplace_back(ops_.flag, text);
}

bool Selection::Filter::Passes(const std::string& name) {
  if (matched.size() < patterns.size()) seen.insert(name);
  bool passes = patterns.empty();
  for (size_t i = 0; i < patterns.size(); ++i) {
    if (!patterns[i].Matches(name)) continue;
    matched.insert(i);
    passes = true;
  }
  return passes;
}

bool Selection::Passes(const WrittenNode& node) {
  const bool by_name = nodes_.Passes(node.name);
  return ops_.Passes(node.op) && by_name;
}

bool Selection::Chooses(const tf::NodeDef& kernel, const Origins::Origin& origin) {
  const WrittenNode self{kernel.name(), kernel.op()};
  bool is_chosen = Passes(self);
  if (origin.own && Passes(*origin.own)) {
    is_chosen = true;
    ran_.insert(origin.own->name);
  }
  // A resource variable's value shows where it is read.
  if (kernel.op() == "ReadVariableOp" && kernel.input_size() > 0)
    is_chosen |= Passes({kernel.input(0), "VarHandleOp"});
  for (const WrittenNode& node : origin.covered) {
    if ((nodes_.patterns.empty() && (ops_.patterns.empty() || node.op == "Const")) || !Passes(node))
      continue;
    is_chosen = true;
    if (told_.emplace(node.name, self.name).second) stand_ins_.push_back({node, self});
  }
  has_chosen_ |= is_chosen;
  return is_chosen;
}

std::vector<StandIn> Selection::stand_ins() const {
  std::vector<StandIn> gone = stand_ins_;
  std::erase_if(gone, [&](const StandIn& entry) { return ran_.contains(entry.node.name); });
  return gone;
}

void Selection::CheckPatterns(const std::vector<WrittenNode>& idle) const {
  for (const Filter* filter : {&nodes_, &ops_}) {
    for (size_t i = 0; i < filter->patterns.size(); ++i) {
      const std::string& text = filter->patterns[i].text();
      if (filter->matched.contains(i)) continue;
      for (const WrittenNode& node : idle) {
        if (filter->patterns[i].Matches(filter == &nodes_ ? node.name : node.op))
          throw Error(
              fmt::format("{} {} matches only nodes that never ran, such as {}; if that was "
                          "optimised away, add --set grappler=off",
                          filter->flag, text, node.name));
      }
      throw Error(fmt::format("{} {} matches nothing that ran in these calls{}", filter->flag, text,
                              Suggestion(text, {filter->seen.begin(), filter->seen.end()})));
    }
  }
  if (!has_chosen_ && !nodes_.patterns.empty())
    throw Error("no node matches both --node and --op; drop one of them");
}

}  // namespace tfreplay
