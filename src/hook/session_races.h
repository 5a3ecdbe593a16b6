// Describes the races within one signature's calls: the variables and tables that an op uses, and
// that another op writes neither before nor after it. SessionGraph finds them.
#pragma once

#include <atomic>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace tfreplay::hook {

// All names are those of the program's own graph, before TensorFlow optimises it.
struct Races {
  struct State {
    std::string name;  // Its shared name.
    // False if the order of its users is not enough to repeat a call.
    bool is_repeatable = true;
  };
  struct Use {
    size_t state = 0;
    bool writes = false;
  };
  using Uses = std::vector<Use>;
  struct User {
    std::set<size_t> states;  // All that it takes.
    Uses uses;                // Without those that the graph orders well enough.
  };

  std::vector<State> states;
  std::map<std::string, User, std::less<>> users;  // The nodes that use those states.
  std::set<std::string, std::less<>> callers;      // The users that call functions.
  // The nodes whose output stands for a state, or shares its memory. They tell what a node uses if
  // an optimiser has named it. `writes` says whether the state can be written through that output.
  std::map<std::string, Uses, std::less<>> sources;

  // Set if TensorFlow runs the graph in a way that cannot be followed.
  std::atomic<bool> is_given_up = false;
};

}  // namespace tfreplay::hook
