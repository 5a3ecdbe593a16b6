// Produces the data that an HTML page draws, beyond what --json says. Each function returns a JSON
// object that only web/ reads, so its fields may change.
#pragma once

#include <string>
#include <vector>

#include "tfreplay/replay.h"

namespace tfreplay {

struct BenchResult;
struct DebugTensor;
struct Explanation;
struct WholeCall;

std::string ChartsOf(const ReplayResult& result);
std::string ChartsOf(const Explanation& explanation);
std::string ChartsOf(const BenchResult& result);

// When each call ran, for `inspect`.
class CallChart {
 public:
  void Add(const WholeCall& call);
  [[nodiscard]] std::string ToJson() const;

 private:
  struct Span {
    uint64_t call;
    int64_t begin_ns;
    int64_t duration_ns;
    uint32_t name;
    uint32_t lane;
    bool is_ok;
  };

  std::vector<Span> spans_;
  std::map<std::string, uint32_t> names_;
  std::map<std::string, uint32_t> lanes_;
};

// How large the watched numbers were in each call.
class MagnitudeChart {
 public:
  void Add(uint64_t call, const DebugTensor& tensor);
  [[nodiscard]] std::string ToJson() const;

 private:
  struct Extremes {
    double largest = 0;
    int64_t nans_and_infinities = 0;
  };

  std::map<uint64_t, Extremes> by_call_;
};

}  // namespace tfreplay
