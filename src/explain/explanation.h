// Holds what `tfreplay explain` found, as plain data. report/explain_report.h renders it.
#pragma once

#include "explain/cause.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay {

struct NamedOp {
  std::string node;
  std::string op;
  std::optional<int64_t> iteration;  // Of the loop around it, from 0.
};

struct CulpritInput {
  std::string name;
  std::string type;
  std::string preview;
  TensorSummary summary;
  bool is_identical = true;  // On both sides.
};

// An op, a feed or a variable near the culprit.
struct Neighbour : NamedOp {
  enum class State { kUnseen, kIdentical, kClose, kDiffers, kFinite, kPoisoned };

  State state = State::kUnseen;
  int level = 0;               // The culprit's is 0, and its inputs' is -1.
  std::vector<size_t> inputs;  // Places in the list.
};

struct Culprit : NamedOp {
  std::string function;  // The function that contains the node.
  std::string source_line;
  std::vector<std::string> covers;       // The user's nodes that it stands for, its own among them.
  Both<std::string> kernels;             // The op that each side ran for it, if it ran one.
  bool is_opaque = false;                // An XLA cluster, or a compiled function.
  std::vector<std::string> narrowed_to;  // The cluster's nodes that differ when run alone.
  bool is_feed = false;
  bool is_confirmed = false;  // It does the same when it is run alone.
  std::vector<CulpritInput> inputs;
  std::optional<Difference> difference;
  std::optional<Both<std::string>> endings;   // Set if its status differs between the sides.
  std::optional<Both<double>> float64_error;  // The largest absolute one.
  std::optional<NamedOp> amplifier;
  std::vector<Neighbour> neighbourhood;  // The culprit comes first.
};

struct NanTrace {
  std::string made;                        // "NaN" or "infinity".
  std::string first_seen;                  // The output or variable, or the error.
  std::vector<NamedOp> path;               // From the culprit on.
  std::optional<NamedOp> infinity_origin;  // Set if the culprit made the NaN from an infinity.
};

// A small case is the smallest recording that still shows the problem. Its file is in
// ExplainOptions::scratch.
struct SmallCase {
  fs::path file;
  CallId call = CallId::kNone;
  bool is_whole_call = false;
  uint64_t nodes = 0;

  // The rest is for writing a script, and is empty for a whole call.
  std::string graph;  // GraphDef.
  Request run;
  std::string config;  // ConfigProto, before the settings.
  Environment environment;
  Both<Outcome> outcomes;
};

struct Explanation {
  enum class Result { kNothingToExplain, kFound, kNotLocated };

  Result result = Result::kNothingToExplain;
  ReplayResult replay;  // Of the search for the first failing call.
  Both<Setup> setups;
  std::string base_version;
  bool is_about_nans = false;
  bool is_repeatability_test = false;
  bool tried_several_versions = false;
  std::vector<std::string> agreeing_versions;  // The earlier versions, which agree with the base.

  CallId call = CallId::kNone;
  std::string obstacle;  // Why it was not located.
  std::optional<Culprit> culprit;
  std::optional<NanTrace> nan;
  std::optional<Both<bool>> agrees_with_itself;
  std::optional<bool> taps_changed_nothing;
  SettingChanges cause;
  // Whether `cause` removes all of the call's differences, and not only the culprit's.
  bool cause_removes_all = false;
  std::optional<SmallCase> small_case;
  std::vector<std::string> notes;
};

struct ExplainOptions : CompareOptions {
  fs::path scratch;  // An empty folder, which the small case is left in.
  bool wants_small_case = false;
};

}  // namespace tfreplay
