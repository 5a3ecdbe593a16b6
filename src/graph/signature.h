// A signature is what a call feeds, fetches and runs, by name. Calls of one session with equal
// signatures run the same subgraph. It is not a SavedModel's SignatureDef: see ModelSignature for
// that.
#pragma once

#include <compare>
#include <string>
#include <vector>

namespace tfreplay {

struct Signature {
  struct Connection {
    std::string from;
    std::string to;  // Takes the value of `from` in place of its own.
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
    auto operator<=>(const Connection&) const = default;
  };

  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  std::vector<Connection> connections;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
  auto operator<=>(const Signature&) const = default;
};

}  // namespace tfreplay
