// Keeps the outline of one Session's graph: enough to tell which variables and tables a
// call may write, and which nodes read them.
//
// An op counts as a writer if it takes a resource or a reference, and is not known only to read or
// forward it. So a new op is a writer until someone says otherwise. The graph is the program's own,
// so the answers do not depend on what Grappler inlines or XLA compiles.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "abi/node_view.h"
#include "hook/session_races.h"

namespace tfreplay::hook {

// Not thread-safe.
class SessionGraph {
 public:
  void Add(std::string_view graph);

  // A variable's first value is a load. Any other write is an update.
  enum class Write { kNone, kLoad, kUpdate };
  // Notes that a call runs these tensors and nodes, and returns the most that it may write.
  Write NoteRun(const std::vector<std::string>& fetches, const std::vector<std::string>& targets);

  // Whether a call that runs these changes no state of any kind. Only while sampling is it known.
  bool LeavesStateAlone(const std::vector<std::string>& fetches,
                        const std::vector<std::string>& targets);

  // Null if a call that runs these has none.
  std::shared_ptr<Races> RacesOf(const std::vector<std::string>& feeds,
                                 const std::vector<std::string>& fetches,
                                 const std::vector<std::string>& targets);

  struct Reader {
    std::string node;
    int outputs = 1;  // A table has two: its keys and its values.

    [[nodiscard]] bool is_table() const { return outputs == 2; }
  };
  // A variable is unread if its first value was computed, and no call has fetched anything that
  // depends on it since. Only a snapshot can check that value.
  [[nodiscard]] bool has_unread() const { return !unread_.empty(); }
  // For a call that failed, and may have left its variables without a value.
  void ForgetUnread() { unread_.clear(); }

  [[nodiscard]] bool has_fixed_tables() const { return !fixed_tables_.empty(); }

  // Only kFixedTables has those.
  enum class Which { kUnread, kWritten, kAll, kFixedTables };
  [[nodiscard]] std::vector<Reader> Readers(Which which) const;

  // A GraphDef with a reader for each of those that was written and has none. Empty if none lacks
  // one.
  [[nodiscard]] std::string MissingReaders(Which which) const;

 private:
  class RaceFinder;
  using Id = uint32_t;
  enum class Role : uint8_t {
    kOther,
    kGiven,         // Its output is a constant, a feed or a part of a checkpoint.
    kIgnoresValue,  // It takes a variable, and tells nothing of its elements.
    kForwardsReference,
    kForwards,  // It passes a resource on, and turns a reference into a value.
    kAssigns,
    kWrites,
    kCallsWriter,   // It writes, and forwards too.
    kCallsRestore,  // Its function writes only what it reads from a checkpoint.
  };
  // How a node passes on the handles, and the memory of reference variables, that it takes.
  enum class Passing : uint8_t {
    kNothing,
    kOnly,       // It does not look at them.
    kPerhaps,    // See MayShareMemory.
    kReference,  // It writes its first input, and returns that.
  };
  struct Node {
    std::vector<Id> inputs;  // The data inputs come first.
    uint32_t data_inputs = 0;
    Role role = Role::kOther;
    Passing passing = Passing::kNothing;
    bool calls_function = false;
    bool leaves_state_alone = false;
    bool takes_only_shape = false;
    bool may_resize = false;  // It is an assignment that need not keep the variable's shape.
  };
  // A node that stands for a variable or a table.
  struct Holder {
    std::string name;
    std::string shared_name;
    std::string op;
    std::map<std::string, std::string> reader_attrs;
    bool is_reference = false;
    bool is_written = false;
  };
  struct Function {
    // These two are about its own nodes, without its callees.
    bool writes = false;
    bool changes_state = false;
    bool only_restores = false;
    std::set<std::string> callees;
  };

  static std::string KeyOf(std::initializer_list<const std::vector<std::string>*> lists);
  static Passing PassingOf(std::string_view op, Role role);
  Id IdOf(std::string_view tensor);
  void AddFunctions(std::string_view library);
  void AddNode(const abi::NodeView& node);
  void AddHolder(Id id, const abi::NodeView& node);
  [[nodiscard]] std::set<std::string> CalleesOf(const abi::NodeView& node) const;
  // Whether any of the functions, or of those that they call, has the trait.
  [[nodiscard]] bool AnyHas(bool Function::*trait, std::set<std::string> functions) const;
  [[nodiscard]] bool ChangesStateItself(const abi::NodeView& node) const;
  [[nodiscard]] Role RoleOf(const abi::NodeView& node) const;

  [[nodiscard]] std::vector<Id> Pruned(std::vector<Id> open) const;
  [[nodiscard]] std::set<Id> HoldersWrittenBy(const Node& writer) const;
  [[nodiscard]] bool IsGiven(Id id) const;
  void MarkRead(const std::vector<std::string>& fetches);
  Write MarkWritten(const std::vector<Id>& nodes);

  std::unordered_map<std::string, Id> ids_;
  std::vector<Node> nodes_;
  std::map<Id, Holder> holders_;
  std::map<Id, Holder> fixed_tables_;  // They take no part in updates or races.
  std::set<Id> unread_;
  std::map<Id, std::string> readers_;  // By the node that each reads.
  std::map<std::string, Function, std::less<>> functions_;
  std::string versions_;
  // Whether each signature writes, for those that have run since the graph last grew.
  std::unordered_map<std::string, bool> signatures_;
  std::unordered_map<std::string, std::shared_ptr<Races>> races_;
};

}  // namespace tfreplay::hook
