#include <gtest/gtest.h>

#include <random>
#include "base/file.h"
#include "base/scratch_folder.h"

namespace tfreplay {
namespace {

TEST(UncachedOutputTest, EachFlushLeavesExactlyWhatWasAppended) {
  const ScratchFolder scratch;
  const fs::path path = scratch.path() / "file";
  const auto file = OutputFile::CreateUncached(path, Overwrite::kRefuse);
  std::mt19937 random(1);
  std::string noise(6'000'000, '\0');
  for (char& byte : noise) byte = static_cast<char>(random());

  std::string expected;
  for (int i = 0; i < 80; ++i) {
    const std::string part = noise.substr(random() % 1000, random() % (size_t{8} << random() % 21));
    file->Append(part);
    expected += part;
    if (random() % 3 != 0) continue;
    file->Flush();
    if (random() % 2 != 0) continue;
    file->AwaitFlushed();
    ASSERT_TRUE(ReadFile(path) == expected) << "after part " << i;
  }
  EXPECT_GT(expected.size(), 10'000'000);
}

}  // namespace
}  // namespace tfreplay
