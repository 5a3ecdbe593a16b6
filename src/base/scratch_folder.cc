#include "base/scratch_folder.h"

#include <cstdlib>

namespace tfreplay {

ScratchFolder::ScratchFolder() {
  const char* parent = std::getenv("TMPDIR");
  std::string name = parent != nullptr && *parent != '\0' ? parent : "/tmp";
  name += "/tfreplay-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    ThrowSystemError("cannot make the scratch folder " + name + " (see TMPDIR)");
  }
  path_ = fs::canonical(name);
  Pipe pipe = Pipe::Make();
  sweeper_.emplace(
      SpawnOptions{.command = {"/bin/sh", "-c",
                               R"(trap '' INT TERM HUP; read -r _; exec rm -rf -- "$0")", path_},
                   .environment = {{"PATH", "/usr/bin:/bin"}},
                   .descriptors = {{0, pipe.read_end.get()},
                                   {1, SpawnOptions::kDevNull},
                                   {2, SpawnOptions::kDevNull}},
                   .own_process_group = true});
  lease_ = std::move(pipe.write_end);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tfreplay
