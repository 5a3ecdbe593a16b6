#include "base/scratch_folder.h"

#include <sys/stat.h>

#include <cstdlib>
#include <random>

namespace tfreplay {

ScratchFolder::ScratchFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
  // The sweeper learns the name before the folder exists, so a kill at any moment leaves no folder.
  Pipe pipe = Pipe::Make();
  sweeper_.emplace(SpawnOptions{
      .command =
          {"/bin/sh", "-c",
           R"(trap '' INT TERM HUP; read -r name || exit; read -r _; exec rm -rf -- "$0/$name")",
           parent},
      .environment = {{"PATH", "/usr/bin:/bin"}},
      .descriptors = {{0, pipe.read_end.get()},
                      {1, SpawnOptions::kDevNull},
                      {2, SpawnOptions::kDevNull}},
      .own_process_group = true});
  lease_ = std::move(pipe.write_end);
  std::random_device random;
  const std::string name = "tfreplay-" + std::to_string(uint64_t{random()} << 32 | random());
  if (!WriteAll(lease_.get(), name + "\n") || mkdir((parent / name).c_str(), 0700) != 0)
    ThrowSystemError("cannot make a scratch folder in " + parent.string() + " (see TMPDIR)");
  path_ = fs::canonical(parent / name);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tfreplay
