// Holds what `tfreplay explain` found, as plain data. report/explain_report.h renders it.
#pragma once

#include "explain/cause.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay {

struct NamedOp {
  std::string node;
  std::string op;
  std::optional<int64_t> iteration;       // Of the loop around it, from 0.
  std::vector<int64_t> outer_iterations;  // Of the loops around that loop, from the outermost.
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

// What stands for a culprit in a converted model, and whose fault it is.
struct ConvertedPart {
  enum class Blame {
    kConverter,
    kLeftOut,  // The converter's too: `nodes` are those beside the gap.
    kWeights,
    kUnsetVariable,
    kUnsupported,  // The runtime cannot load or run the nodes.
    kOptimizer,    // The nodes are those of the optimised model.
    kPrecision,
  };

  Blame blame = Blame::kConverter;
  std::vector<NamedOp> nodes;
  std::string detail;  // The runtime's error, the weight's name, or the setting that mends it.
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
  std::string scope;                     // Its layer, or the user's name scope.
  std::vector<std::string> variables;    // Those that it reads or updates.
  bool is_compiled = false;              // It is inside a jit_compile function.
  bool is_chance = false;                // It is the first of the explanation's chances.
  size_t group = 0;     // Alike culprits share it: they have the same op and kernels.
  bool recurs = false;  // It is a culprit in later runs too, as in a loop.
  std::optional<ConvertedPart> converted;

  [[nodiscard]] bool is_random() const {
    return op.starts_with("Stateless") && op.find("Call") == std::string::npos;
  }
};

// Something that makes two runs of the program differ, and that the recording pinned.
struct Chance : NamedOp {
  enum class Kind {
    kUnseeded,
    kParallelMap,
    kUnorderedDataset,
    kRace,
    kClock,
    kPython,
    kKerasSeed
  };

  Kind kind = Kind::kUnseeded;
  std::string function;
  CallId call = CallId::kNone;  // That ran the op, or gave it to a dataset.
  CallId first_effect = CallId::kNone;
  std::string source_line;

  // What Python does may be repeatable after all.
  [[nodiscard]] bool is_sure() const { return kind < Kind::kPython; }
};

// Where in the program's data a NaN or an infinity is. It is in an array, a file, or neither.
struct DataOrigin {
  CallId call = CallId::kNone;  // That gave the array to TensorFlow.
  std::string holder;           // The op, feed or constant that took it.
  std::vector<int64_t> index;
  std::string source_line;

  std::string file;
  std::optional<uint64_t> line;    // From 1.
  std::optional<uint64_t> record;  // From 0.

  bool is_same_row = false;  // Its other numbers are the same too.
  uint64_t candidates = 0;   // The places that fit as well, with this one.
  uint64_t step = 0;  // The training step that took it, which may be a later call. 0 if unknown.
  std::vector<int64_t> index_in_call;  // In the tensor that entered the call.
};

struct NanTrace {
  std::string made;                        // "NaN" or "infinity".
  std::string first_seen;                  // The output or variable, or the error.
  std::vector<NamedOp> path;               // From the culprit on.
  std::optional<NamedOp> infinity_origin;  // Set if the culprit made the NaN from an infinity.
  std::optional<DataOrigin> data;          // Set if the culprit only brought it into the call.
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

// The output that is likeliest to be the training loss.
struct Loss {
  std::string tensor;
  bool is_named_so = false;
  std::optional<double> recorded;  // At the step that is explained.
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

  uint64_t step = 0;                  // The training step of `call`, or that took its data; or 0.
  CallId noticed_in = CallId::kNone;  // Set if only this later call showed what `call` did.
  std::vector<NamedOp> region;    // Without a culprit: the fewest ops that are known to hold it.
  uint64_t compilations = 0;      // Of parts of a function, for each setup that compiles it.
  std::vector<Culprit> culprits;  // If all were asked for.
  bool has_all_culprits = false;  // The call agrees once they give the base's values.
  uint64_t repeats = 0;
  uint64_t repeated_calls = 0;
  bool is_in_dataset_function = false;  // Then the call itself does not run the culprit.
  bool is_too_rare = false;             // The race did not show again, so no cause was sought.
  std::vector<Chance> chances;
  std::optional<Loss> loss;
};

// A race that shows in one run of ten is missed once in 200 times.
constexpr uint64_t kUsualRepeats = 50;

struct ExplainOptions : CompareOptions {
  fs::path scratch;  // An empty folder, which the small case is left in.
  bool wants_small_case = false;
  bool finds_all = false;
  // Above 0, two equal setups ask why the program's runs differ, and calls are run so many times.
  uint64_t repeats = 0;
  bool insists_on_repeats = false;  // Without any, the answer is undecided.
};

}  // namespace tfreplay
