// Keeps the variables' and tables' values from one recording's snapshots, for as long as they are
// current. `diff` needs this because two recordings need not have their snapshots at the same
// calls.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compare/pair_review.h"
#include "replay/file_omissions.h"

namespace tfreplay {

class VariableReadings {
 public:
  // It tells `omissions`, which must outlive it, of each value that it pairs.
  explicit VariableReadings(FileOmissions& omissions) : omissions_(omissions) {}

  void Add(const Snapshot& snapshot);
  // Drops the values that the call may have changed. It also drops variables that share a name,
  // since those can be paired only if both recordings read them at the same call.
  void MovePast(const CallReader::Call& call);
  // It takes effect at the next MovePast, since their last values may still be paired.
  void Forget(const HandlesReleased& released);
  void Clear() { current_.clear(); }
  // Takes the variables that both have read. Those of one name are paired in the order in which
  // they were made, and only if both have as many.
  std::vector<ValuePair> TakePairs(VariableReadings& second);

 private:
  using Owner = std::pair<CallId, HandleId>;
  struct Reading {
    std::vector<Tensor> values;  // A variable's value, or a table's keys and values.
    std::shared_ptr<State> state;
  };
  // What a variable held when it was last paired or assigned, and the count of writing calls then.
  struct Earlier {
    Tensor value;
    uint64_t writes = 0;
  };

  void NoteGivenValues(const CallReader::Call& call);
  // Returns the earlier value, and puts this one in its place.
  Earlier Advance(const std::string& name, const Owner& owner, const Tensor& value);

  FileOmissions& omissions_;
  std::map<std::string, std::map<Owner, Reading>> current_;
  std::map<std::string, Owner> first_owners_;
  std::set<std::string> shared_names_;
  // An eager variable goes by its handle, and a Session's by its name.
  std::map<std::pair<Owner, std::string>, Earlier> earlier_;
  std::vector<Owner> released_;
  uint64_t writes_ = 0;
};

}  // namespace tfreplay
