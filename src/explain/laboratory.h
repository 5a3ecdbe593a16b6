// A Laboratory runs fragments (fragment.h), each in a Session of its own that is configured as the
// call's was. Every batch of fragments starts a worker, so callers should pass many at once.
#pragma once

#include <span>

#include "explain/fragment.h"

namespace tfreplay {

class Laboratory {
 public:
  enum class Sides { kOwnOnly, kBoth };

  // The references must outlive it. It keeps its files in `folder`. With more `runs` than one, a
  // fragment's outcome is that of a run that differs from the other side's, if any does.
  Laboratory(const CallGraph& call, const CompareOptions& options, Sides sides, fs::path folder,
             int runs = 1)
      : call_(call), options_(options), sides_(sides), folder_(std::move(folder)), runs_(runs) {}

  // How many fragments Run has been given. RunOn does not count.
  [[nodiscard]] uint64_t fragments_run() const { return fragments_run_; }

  // Runs the fragments on both sides at once, and returns one pair of outcomes for each. With
  // kOwnOnly, both halves of a pair are the same.
  std::vector<Both<Outcome>> Run(std::span<const Fragment> fragments);
  // Returns one outcome for each fragment. Concurrent calls must use different file names.
  std::vector<Outcome> RunOn(const Setup& setup, std::span<const Fragment> fragments,
                             const std::string& file_name);

  // The Sessions' environment and ConfigProto, before a setup's settings are applied.
  [[nodiscard]] Environment environment() const;
  [[nodiscard]] std::string config() const;

  // The result and the TensorFlow version that a written file presents as recorded.
  struct Expected {
    const Outcome* outcome = nullptr;
    std::string version;
  };
  Experiment Write(std::span<const Fragment> fragments, const std::string& file_name,
                   const Expected& expected, int runs = 1);

 private:
  // Returns the outcomes of each fragment's runs.
  std::vector<std::vector<Outcome>> RunEach(const Setup& setup, std::span<const Fragment> fragments,
                                            const std::string& file_name, int runs);

  const CallGraph& call_;
  const CompareOptions& options_;
  Sides sides_;
  fs::path folder_;
  int runs_;
  uint64_t fragments_run_ = 0;
};

// Returns a fragment's one result, or an invalid tensor if it has none.
Tensor ResultOf(const Outcome& outcome);

}  // namespace tfreplay
