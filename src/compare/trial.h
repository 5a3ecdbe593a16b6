// An experiment is a small recording that tfreplay writes itself, to see what some of its calls do.
// A trial is one run of an experiment on one setup.
#pragma once

#include <future>
#include <vector>

#include "compare/lockstep.h"
#include "replay/probe.h"

namespace tfreplay {

struct Experiment {
  fs::path file;
  std::vector<CallId> calls;
  std::vector<fs::path> folders;  // The folders that its graphs may read.
};

template <typename T>
struct Both {
  T own;
  T base;
};

// Returns one outcome for each of the experiment's calls. Of the replay options, only the timeout,
// `allow_read` and `load_libraries` apply. The onlooker sees the runtimes start, and those calls.
std::vector<Outcome> RunTrial(const Experiment& experiment, const CompareOptions& options,
                              const Setup& setup, ReplayProbe* onlooker = nullptr);

// Runs the two functions at once.
template <typename Own, typename Base>
auto AtOnce(const Own& own, const Base& base) {
  auto base_run = std::async(std::launch::async, base);
  auto own_result = own();
  return Both<decltype(own_result)>{std::move(own_result), base_run.get()};
}

inline Both<std::vector<Outcome>> RunOnBoth(const Experiment& experiment,
                                            const CompareOptions& options) {
  return AtOnce([&] { return RunTrial(experiment, options, options.replay.setup); },
                [&] { return RunTrial(experiment, options, options.base); });
}

}  // namespace tfreplay
