// Keeps what the hook knows of one eager context's ops and functions. A function is recorded when
// it is first used, not when it is added: Python adds many that never run, and adds some in a way
// that the hook cannot intercept.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "abi/eager_api.h"

namespace tfreplay::hook {

// Whether the node's kernel goes through a seeded sequence of random numbers.
bool HasSeed(const abi::NodeView& node);

// Thread-safe.
class EagerFunctions {
 public:
  // What an op needs besides its inputs. All but kOther can be part of a stretch.
  enum class Needs { kNothing, kDraws, kVariables, kOther };
  struct Traits {
    Needs needs = Needs::kNothing;
    bool writes_resources = false;
    bool takes_values = false;  // Some kernel of it needs a tap. See OutsideValue.
    bool is_seeded = false;     // It is a function, and some node of it HasSeed.
    // It is a function that changes no state and returns no handle. Only while sampling is it
    // known.
    bool may_be_left_out = false;
    bool changes_state = true;
    // For a function, the NodeDef that makes a fixed table in it. A loaded SavedModel makes its
    // tables so.
    std::string table_maker;
  };

  explicit EagerFunctions(abi::TfContext* context) : context_(context) {}

  // Returns the traits of an op or a function. At a function's first use, this records it and the
  // functions that it calls.
  Traits Use(std::string_view name);
  // Records the removal of a function that was used.
  void NoteRemoval(const std::string& name);

 private:
  using Table = std::map<std::string, Traits, std::less<>>;

  std::optional<Traits> Find(std::string_view name);
  void LearnOps();
  Traits Gather(const std::string& name, Table& found, std::string& library);

  abi::TfContext* context_;
  std::mutex mutex_;
  Table known_;
};

}  // namespace tfreplay::hook
