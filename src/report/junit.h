// Renders results in the JUnit XML format that CI systems show.
#pragma once

#include <string>
#include <vector>

namespace tfreplay {

struct TestCase {
  // What could not be checked is an error, and never "skipped", which CI systems take for a pass.
  enum class Result { kPassed, kFailure, kError };

  std::string name;
  Result result = Result::kError;
  std::string verdict;
  std::string text;
  double seconds = 0;
};

std::string ToJunit(const std::string& suite, const std::vector<TestCase>& cases);

}  // namespace tfreplay
