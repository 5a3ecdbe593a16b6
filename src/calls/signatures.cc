#include "calls/signatures.h"

#include "base/text.h"
#include "calls/whole_calls.h"
#include "core/limits.h"
#include "core/op_names.h"
#include "proto/config.pb.h"

namespace tfreplay {
namespace {

Signature SignatureOf(const tf::CallableOptions& options) {
  Signature signature{{options.feed().begin(), options.feed().end()},
                      {options.fetch().begin(), options.fetch().end()},
                      {options.target().begin(), options.target().end()},
                      {}};
  for (const auto& connection : options.tensor_connection()) {
    signature.connections.push_back({connection.from_tensor(), connection.to_tensor()});
  }
  return signature;
}

tf::CallableOptions OptionsOf(const Request& request) {
  tf::CallableOptions options;
  if (!options.ParseFromString(request.callable_options)) options.Clear();
  return options;
}

}  // namespace

const Signature& Signatures::Of(const CallBegin& call) {
  const Request& request = call.request;
  const auto made = by_handle_.find(request.handle);
  const Signature* earlier = made != by_handle_.end() ? made->second : nullptr;
  if (request.kind == CallKind::kRunCallable && earlier != nullptr) return *earlier;

  Signature signature{request.feed_names, request.fetch_names, request.targets, {}};
  if (request.kind == CallKind::kMakeCallable) signature = SignatureOf(OptionsOf(request));
  if (request.kind == CallKind::kExecute && signature.fetches.empty()) {
    constexpr size_t kLongestName = 200;  // It is repeated for each output.
    const std::string op = NameAt(request.targets, 0).substr(0, kLongestName);
    for (int i = 0; i < request.output_count; ++i)
      signature.fetches.push_back(op + ":" + std::to_string(i));
  }
  if (request.kind == CallKind::kPRun && earlier != nullptr) {
    signature.feeds = earlier->feeds;
    signature.targets = earlier->targets;
  }
  const auto [entry, is_new] = known_.insert(std::move(signature));
  const Signature& result = *entry;
  if (is_new && (output_names_ += request.output_count) > kMostOutputNames)
    throw Error(
        "the source's distinct eager calls have over a million outputs; record fewer calls");
  if (MakesHandle(request.kind)) by_handle_[call.id] = &result;
  if (request.kind == CallKind::kReleaseCallable) by_handle_.erase(request.handle);
  return result;
}

bool MakesHandle(CallKind kind) {
  return kind == CallKind::kMakeCallable || kind == CallKind::kPRunSetup;
}

bool MakesSession(CallKind kind) {
  return kind == CallKind::kNewSession || kind == CallKind::kNewContext;
}

bool ExportsTable(CallKind kind, const Signature& signature) {
  return kind == CallKind::kExecute && !signature.targets.empty() &&
         IsOneOf(signature.targets.front(), {"LookupTableExport"});
}

std::string DescribeCall(CallKind kind, const Signature& signature) {
  std::vector<std::string> names =
      kind == CallKind::kExecute ? std::vector<std::string>{} : signature.fetches;
  names.insert(names.end(), signature.targets.begin(), signature.targets.end());
  return std::string(CallKindName(kind)) + (names.empty() ? "" : " " + JoinSome(names, 4));
}

void SpellOutCallable(Request& request) {
  const tf::CallableOptions options = OptionsOf(request);
  Signature signature = SignatureOf(options);
  request.feed_names = std::move(signature.feeds);
  request.fetch_names = std::move(signature.fetches);
  request.targets = std::move(signature.targets);
  if (options.has_run_options()) request.run_options = options.run_options();
}

}  // namespace tfreplay
