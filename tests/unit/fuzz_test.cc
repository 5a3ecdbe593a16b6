#include <google/protobuf/stubs/logging.h>
#include <gtest/gtest.h>

#include <random>

#include "../fuzz/targets.h"
#include "tfreplay/status.h"

namespace tfreplay::fuzz {
namespace {

std::string Changed(std::string bytes, std::mt19937& random) {
  for (auto changes = 1 + random() % 3; changes > 0 && !bytes.empty(); --changes) {
    const size_t at = random() % bytes.size();
    const auto how = random() % 6;
    if (how == 0) bytes.erase(at, random() % 8);
    if (how == 1) bytes.insert(at, bytes.substr(random() % bytes.size(), random() % 16));
    if (how == 2) bytes.replace(at, 4, 4, '\xff');
    if (how > 2) bytes[at] = static_cast<char>(how == 3 ? random() : bytes[at] ^ 1 << random() % 8);
  }
  return bytes;
}

class ParserTest : public testing::TestWithParam<Target> {};

TEST_P(ParserTest, TakesSoundInputAndAnswersChangedInputWithAValueOrAnError) {
  const google::protobuf::LogSilencer silencer;
  std::mt19937 random(1);
  for (const std::string& seed : GetParam().seeds()) {
    ASSERT_NO_THROW(GetParam().parse(seed));
    for (int i = 0; i < 2000; ++i) {
      try {
        GetParam().parse(Changed(seed, random));
      } catch (const Error& error) {
        ASSERT_STRNE(error.what(), "");
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, ParserTest, testing::ValuesIn(Targets()),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace
}  // namespace tfreplay::fuzz
