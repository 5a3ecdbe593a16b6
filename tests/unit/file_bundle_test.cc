#include <gtest/gtest.h>

#include <random>

#include "base/scratch_folder.h"
#include "core/scratch_trees.h"
#include "replay/file_bundle.h"

namespace tfreplay {
namespace {

std::set<fs::path> Tree(const fs::path& root, const fs::path& except) {
  std::set<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (!IsWithin(entry.path().native(), except.native())) paths.insert(entry.path());
  }
  return paths;
}

TEST(FileBundle, NoPathOrNameReachesOutOfTheScratchFolder) {
  const ScratchFolder root;
  const fs::path scratch = root.path() / "a" / "scratch";
  fs::create_directories(scratch);
  WriteFile(root.path() / "a" / "precious", "mine", Overwrite::kRefuse);
  const auto before = Tree(root.path(), scratch);

  const std::vector<std::string> parts = {
      "..", "..", ".", "", "a", "precious", "scratch", root.path(), std::string("..\0x", 4)};
  std::mt19937 random(1);
  const auto path = [&] {
    std::string text = parts[random() % parts.size()];
    for (auto more = random() % 4; more > 0; --more) text += "/" + parts[random() % parts.size()];
    return text;
  };
  FileBundle bundle(scratch);
  for (uint64_t id = 1; id < 2000; ++id) {
    const FileSeen file{id,
                        path(),
                        static_cast<FileSeen::Kind>(random() % 7),
                        1,
                        random() % 2 == 0,
                        {path(), path()},
                        path()};
    bundle.Survey(FileContent{id, Bytes::Own("x")});
    bundle.Survey(file);
    bundle.Queue(file);
    bundle.ApplyQueued();
  }
  EXPECT_EQ(Tree(root.path(), scratch), before);
  EXPECT_EQ(ReadFile(root.path() / "a" / "precious"), "mine");
}

TEST(FileBundle, APathThatChangesWithinOneCallKeepsItsFirstContentForThatCall) {
  const ScratchFolder scratch;
  const fs::path laid_out = scratch.path() / kBundledTree / "data";
  const std::vector<FileSeen> sights = {{1, "/data", FileSeen::Kind::kUnread, 3},
                                        {2, "/data", FileSeen::Kind::kBundled, 3},
                                        {3, "/data"}};
  FileBundle bundle(scratch.path());
  bundle.Survey(FileContent{2, Bytes::Own("old")});
  for (const FileSeen& sight : sights) bundle.Survey(sight);
  EXPECT_EQ(ReadFile(laid_out), "old");

  for (const FileSeen& sight : sights) bundle.Queue(sight);
  bundle.ApplyQueued();
  EXPECT_EQ(ReadFile(laid_out), "old");
  bundle.ApplyQueued();
  EXPECT_FALSE(fs::exists(laid_out));
}

}  // namespace
}  // namespace tfreplay
