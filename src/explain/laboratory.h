// Runs fragments, each in a Session of its own that is set up as the call's was.
#pragma once

#include <span>

#include "explain/fragment.h"

namespace tfreplay {

class Laboratory {
 public:
  enum class Sides { kOwnOnly, kBoth };

  // The references must outlive it. It keeps its files in `folder`.
  Laboratory(const CallGraph& call, const CompareOptions& options, Sides sides, fs::path folder)
      : call_(call), options_(options), sides_(sides), folder_(std::move(folder)) {}

  // With one side, both halves hold its outcome.
  std::vector<Both<Outcome>> Run(std::span<const Fragment> fragments);
  std::vector<Outcome> RunOn(const Setup& setup, std::span<const Fragment> fragments,
                             const std::string& file_name);

  // Those of the Sessions, before the settings.
  [[nodiscard]] Environment environment() const;
  [[nodiscard]] std::string config() const;

  // What the file is to give as recorded.
  struct Expected {
    const Outcome* outcome = nullptr;
    std::string version;
  };
  Experiment Write(std::span<const Fragment> fragments, const std::string& file_name,
                   const Expected& expected);

 private:
  const CallGraph& call_;
  const CompareOptions& options_;
  Sides sides_;
  fs::path folder_;
};

// A fragment's one result. Invalid if it has none.
Tensor ResultOf(const Outcome& outcome);

}  // namespace tfreplay
