#include "hook/session_reader.h"

#include <algorithm>

#include "abi/tensor_array.h"
#include "core/proto_fields.h"
#include "hook/host.h"

namespace tfreplay::hook {
namespace {

thread_local bool reading = false;

// `call` takes the session and a status.
template <typename Call>
Code CallUnrecorded(const void* session, const Call& call) {
  const abi::CApi& api = FindHost()->api;
  abi::TfSession box{const_cast<void*>(session)};
  const auto status = NewStatus(api);
  reading = true;
  call(&box, status.get());
  reading = false;
  return static_cast<Code>(api.get_code(status.get()));
}

}  // namespace

Code FetchTogether(const void* session, StateReaders readers, SnapshotSender& sender) {
  constexpr uint32_t kTimeoutField = 2;
  constexpr uint64_t kTimeoutMs = 10'000;
  if (readers.empty()) return Code::kOk;
  std::vector<std::string> fetches;
  for (const auto& [node, outputs] : readers) {
    for (int slot = 0; slot < outputs; ++slot) fetches.push_back(node + ":" + std::to_string(slot));
  }
  const Host& host = *FindHost();
  std::string options;
  AppendIntegerField(options, kTimeoutField, kTimeoutMs);
  const abi::TfBuffer buffer{options.data(), options.size()};
  abi::TensorArray outputs(host.api, host.layout, fetches.size());
  auto names = abi::CStrings(fetches);
  const Code code = CallUnrecorded(session, [&](abi::TfSession* box, abi::TfStatus* status) {
    host.api.run(box, &buffer, nullptr, nullptr, 0, names.data(), outputs.data(), outputs.size(),
                 nullptr, 0, nullptr, status);
  });
  if (code != Code::kOk) return code;
  const std::vector<Tensor> values = outputs.Release();
  for (auto next = values.begin(); const auto& [node, count] : readers) {
    sender.Add({.name = node + ":0", .values = {next, next + count}});
    next += count;
  }
  return Code::kOk;
}

// If one variable has no value, because its assignment failed or never ran, the whole Run fails.
// This then bisects the list to read the others. The number of splits is limited, since TensorFlow
// builds an executor for each new list.
std::optional<std::string> FetchThoseWithValues(const void* session, StateReaders readers,
                                                SnapshotSender& sender) {
  constexpr int kMostSplits = 24;
  std::vector<StateReaders> parts{readers};
  int splits = 0;
  while (!parts.empty()) {
    const auto part = parts.back();
    parts.pop_back();
    const Code code = FetchTogether(session, part, sender);
    if (code == Code::kOk) continue;
    const bool may_be_unfilled_table =
        code == Code::kAborted && std::ranges::any_of(part, &SessionGraph::Reader::is_table);
    if (code != Code::kFailedPrecondition && code != Code::kNotFound && !may_be_unfilled_table) {
      return "a session's variables could not be read at its end (" + std::string(CodeName(code)) +
             "); to skip comparing them, record with --variables-every 0";
    }
    if (part.size() == 1 || ++splits > kMostSplits) continue;
    parts.push_back(part.subspan(part.size() / 2));
    parts.push_back(part.first(part.size() / 2));
  }
  if (splits <= kMostSplits) return std::nullopt;
  return "a session ended with so many variables without a value that the others could not all be "
         "read; initialise them, and record again";
}

bool ExtendUnrecorded(const void* session, const std::string& graph) {
  return CallUnrecorded(session, [&](abi::TfSession* box, abi::TfStatus* status) {
           FindHost()->api.extend_graph(box, graph.data(), graph.size(), status);
         }) == Code::kOk;
}

bool IsReadingVariables() noexcept { return reading; }

}  // namespace tfreplay::hook
