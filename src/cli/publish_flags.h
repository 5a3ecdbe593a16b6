// Declares the flags that say where `watch` and `listen` send tensors.
#pragma once

#include <string>
#include <vector>
#include "cli/shared_flags.h"
#include "tfreplay/debug_publisher.h"

namespace tfreplay::cli {

class PublishFlags {
 public:
  std::vector<Flag> Flags() {
    return {{"--to", "URL", &urls_,
             "Send the values to file://FOLDER (TensorFlow's layout),\ngrpc://HOST:PORT, or the "
             "path of one compact file"},
            {"--max-bytes", "SIZE", &max_bytes_,
             "Size limit for all dumps together (default: $TFDBG_DISK_BYTES_LIMIT, or 100GiB)"},
            {"--connect-timeout", "SECONDS", &connect_,
             "How long to wait for a server to start (default: 5)"},
            {"--stall-timeout", "SECONDS", &stall_,
             "How long to wait for a reply, except at a breakpoint (default: 60)"}};
  }

  [[nodiscard]] PublisherOptions options(Overwrite overwrite) const {
    PublisherOptions options{.urls = urls_, .overwrite = overwrite == Overwrite::kAllow};
    if (!max_bytes_.empty()) options.max_bytes = ParseBytes("--max-bytes", max_bytes_);
    if (!connect_.empty()) options.connect_seconds = ParseAmount("--connect-timeout", connect_);
    if (!stall_.empty()) options.stall_seconds = ParseAmount("--stall-timeout", stall_);
    return options;
  }

 private:
  std::vector<std::string> urls_;
  std::string max_bytes_;
  std::string connect_;
  std::string stall_;
};

}  // namespace tfreplay::cli
