// The survey is a first pass over a source, before any call runs. It skips tensor values, finds the
// graphs that this TensorFlow cannot load, and unpacks the bundled files.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "replay/available_ops.h"
#include "replay/file_bundle.h"
#include "replay/packages.h"
#include "replay/source_outline.h"

namespace tfreplay {

struct Survey : SourceOutline {
  uint64_t calls_in_range = 0;
  std::set<std::string> variable_names;  // Of the nodes of Sessions.
  std::set<std::string> output_names;    // As "node:0".
  std::set<CallId> refused_graphs;       // The Creates and Extends that failed.
  std::set<Code> error_codes;
  // Sessions whose queues were raced for, shuffled without a seed, or used by calls that are left
  // out.
  std::set<CallId> unrepeatable_queues;
  // For each session, the nodes that its calls' KernelOrders name.
  std::map<CallId, std::set<std::string>> ordered_nodes;
  UsedLibraries libraries;
  std::map<std::string, std::string> packages;  // Their versions.
  // These two are about the calls in range.
  bool runs_function_or_graph = false;
  bool runs_eager_ops = false;
  // Whether some Session or function call was recorded with Grappler off, and some with it on.
  bool has_grappler_off = false;
  bool has_grappler_on = false;
  OpTable recorded_ops;
  std::vector<std::string> incompatibilities;
  std::set<std::string> dropped_attrs;
};

// `available` is asked for once, when the first process is known.
Survey SurveySource(Recording& source, const CallRange& range, FileBundle& files,
                    const std::function<const AvailableOps&(const ProcessBegin&)>& available);

// Returns only the survey's `output_names`, which needs no TensorFlow.
std::set<std::string> OutputNamesOf(Recording& source);

}  // namespace tfreplay
