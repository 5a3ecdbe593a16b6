#include "replay/local_request.h"

#include "calls/signatures.h"
#include "proto/config.pb.h"

namespace tfreplay {
namespace {

// Bytes that do not parse are left for TensorFlow to refuse.
template <typename Message, typename Change>
void Edit(std::string& bytes, const Change& change) {
  if (bytes.empty()) return;
  Message message;
  if (!message.ParseFromString(bytes)) return;
  change(message);
  bytes = message.SerializeAsString();
}

void DropWatches(std::string& run_options) {
  Edit<tf::RunOptions>(run_options, [](tf::RunOptions& options) { options.clear_debug_options(); });
}

}  // namespace

std::string LocalConfig(std::string bytes) {
  Edit<tf::ConfigProto>(bytes, [](tf::ConfigProto& config) {
    config.clear_cluster_def();
    config.clear_device_filters();
  });
  return bytes;
}

void MakeLocal(Request& request) {
  request.target.clear();
  request.config = LocalConfig(std::move(request.config));
  Edit<tf::CallableOptions>(request.callable_options, [](tf::CallableOptions& options) {
    options.clear_feed_devices();
    options.clear_fetch_devices();
    if (options.has_run_options()) DropWatches(*options.mutable_run_options());
  });
  if (request.run_options) DropWatches(*request.run_options);
  if (request.kind == CallKind::kMakeCallable) SpellOutCallable(request);
  request.wants_metadata = false;  // It is still gathered, at its cost, but never compared.
}

}  // namespace tfreplay
