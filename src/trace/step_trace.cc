#include "trace/step_trace.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <functional>
#include <unordered_map>
#include "base/descriptor.h"
#include "core/op_names.h"
#include "proto/run_metadata.pb.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

namespace pb = google::protobuf;
using Wire = pb::internal::WireFormatLite;
constexpr size_t kAbsent = std::string_view::npos;

// Calls `read` for each string or message field, with the input limited to it.
template <typename Read>
bool ForEachField(pb::io::CodedInputStream& input, const Read& read) {
  while (const uint32_t tag = input.ReadTag()) {
    if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (!Wire::SkipField(&input, tag)) return false;
      continue;
    }
    int size = 0;
    const auto fits = [&] {
      return input.BytesUntilLimit() < 0 || size <= input.BytesUntilLimit();
    };
    if (!input.ReadVarintSizeAsInt(&size) || !fits()) return false;
    const auto limit = input.PushLimit(size);
    if (!read(Wire::GetTagFieldNumber(tag), size) || !input.Skip(input.BytesUntilLimit()))
      return false;
    input.PopLimit(limit);
  }
  return input.ConsumedEntireMessage();
}

bool IsGpuStream(std::string_view device) {
  return device.find("/stream:") != kAbsent || device.find("/memcpy") != kAbsent;
}

// An executor's label is "name = Op(inputs)", perhaps after a note on memory.
void ReadLabel(std::string_view label, OpRun& run) {
  const size_t close = label.rfind(')');
  const size_t open = close != kAbsent ? label.rfind('(', close) : kAbsent;
  const size_t equals = open != kAbsent ? label.rfind(" = ", open) : kAbsent;
  if (run.node == "RecvTensor") {
    run.op = run.node;
  } else if (equals != kAbsent) {
    run.op = label.substr(equals + 3, open - equals - 3);
    run.inputs = label.substr(open + 1, close - open - 1);
  }
}

// A GPU kernel's node is "name:Op", which newer versions put between "@@" and "#" in its label.
void ReadKernelLabel(std::string_view label, OpRun& run) {
  const size_t start = label.find("@@");
  const size_t end = label.find('#');
  const std::string_view both = start != kAbsent && end != kAbsent && start + 2 < end
                                    ? label.substr(start + 2, end - start - 2)
                                    : run.node;
  const size_t colon = both.find(':');
  run.node = both.substr(0, colon);
  if (colon != kAbsent) run.op = both.substr(colon + 1, both.find(':', colon + 1) - colon - 1);
}

OpRun TimesOf(const tf::NodeExecStats& stats) {
  constexpr int64_t kLatest = INT64_MAX / 4000;  // Keeps sums and nanoseconds from overflowing.
  const int64_t duration_us = std::clamp<int64_t>(stats.all_end_rel_micros(), 0, kLatest);
  return {
      .op = "unknown",
      .start_us = std::clamp<int64_t>(stats.all_start_micros(), 0, kLatest),
      .duration_us = duration_us,
      .duration_ns = stats.all_end_rel_nanos() > 0 ? stats.all_end_rel_nanos() : duration_us * 1000,
      .start_extra_ns = static_cast<uint16_t>(stats.all_start_nanos() % 1000)};
}

}  // namespace

std::vector<TensorName> OpRun::Inputs() const {
  // A transfer's label holds "edge_12_NODE @DEVICE".
  if (const size_t at = inputs.find(" @"); at != kAbsent) {
    constexpr std::string_view kEdge = "edge_";
    const size_t name = inputs.find('_', kEdge.size()) + 1;
    if (!inputs.starts_with(kEdge) || name == 0 || name > at) return {};
    return {{inputs.substr(name, at - name), TensorName::kControl}};
  }
  std::vector<TensorName> names;
  for (std::string_view rest = inputs; !rest.empty();) {
    const size_t end = rest.find(", ");
    names.push_back(TensorName::Parse(rest.substr(0, end)));
    rest = end == kAbsent ? "" : rest.substr(end + 2);
  }
  return names;
}

bool OpRun::OnlyWaits() const {
  return op.starts_with("__") ||
         IsOneOf(op, {"PartitionedCall", "StatefulPartitionedCall", "While", "StatelessWhile", "If",
                      "StatelessIf", "Case", "StatelessCase", "_Recv", "_HostRecv", "RecvTensor"});
}

StepTrace StepTrace::Parse(std::string_view run_metadata, Keep keep) {
  StepTrace trace;
  Input input(reinterpret_cast<const uint8_t*>(run_metadata.data()),
              static_cast<int>(std::min<size_t>(run_metadata.size(), INT_MAX)));
  if (!trace.Read(input, keep)) throw Error("a call's trace cannot be read");
  return trace;
}

std::optional<StepTrace> StepTrace::Load(const fs::path& path, Keep keep) {
  constexpr int kPiece = 256 << 10;
  const Descriptor file = OpenRegularFile(path);
  if (!file) return std::nullopt;
  pb::io::FileInputStream stream(file.get(), kPiece);
  Input input(&stream);
  // Skipping seeks, which does not notice the end of a file.
  input.PushLimit(static_cast<int>(std::min<uintmax_t>(fs::file_size(path), INT_MAX)));
  StepTrace trace;
  if (!trace.Read(input, keep) || trace.ops_.empty()) return std::nullopt;
  return trace;
}

bool StepTrace::Read(Input& input, Keep keep) {
  const bool is_whole = ForEachField(input, [&](int number, int /*size*/) {
    return number != tf::RunMetadata::kStepStatsFieldNumber ||
           ForEachField(input, [&](int inner, int /*size*/) {
             return inner != tf::StepStats::kDevStatsFieldNumber || ReadDevice(input, keep);
           });
  });
  const auto start = [](const OpRun& run) { return std::pair(run.start_us, run.start_extra_ns); };
  if (!std::ranges::is_sorted(ops_, {}, start)) std::ranges::stable_sort(ops_, {}, start);
  return is_whole;
}

bool StepTrace::ReadDevice(Input& input, Keep keep) {
  const auto device = static_cast<uint32_t>(devices_.size());
  std::string& name = devices_.emplace_back();
  std::string bytes;
  tf::NodeExecStats stats;
  return ForEachField(input, [&](int number, int size) {
    if (number == tf::DeviceStepStats::kDeviceFieldNumber) return input.ReadString(&name, size);
    if (number != tf::DeviceStepStats::kNodeStatsFieldNumber) return true;
    if (!input.ReadString(&bytes, size) || !stats.ParseFromString(bytes)) return false;
    OpRun& run = ops_.emplace_back(TimesOf(stats));
    run.device = device;
    run.node = stats.node_name();
    (IsGpuStream(name) ? ReadKernelLabel : ReadLabel)(stats.timeline_label(), run);
    for (std::string_view* text : {&run.node, &run.op, &run.inputs}) *text = Store(*text);
    if (keep == Keep::kDetails) run.details = Store(bytes);
    return true;
  });
}

std::string_view StepTrace::Store(std::string_view text) {
  if (text.empty()) return {};
  auto* copy = static_cast<char*>(text_->allocate(text.size(), 1));
  return {copy, text.copy(copy, text.size())};
}

bool StepTrace::IsOfExecutor(const OpRun& op) const {
  const std::string& device = devices_[op.device];
  return !IsGpuStream(device) && !device.starts_with("/host:");
}

void ForEachEdge(
    const StepTrace& trace,
    const std::function<void(size_t from, size_t to, const TensorName& tensor)>& visit) {
  std::unordered_map<std::string_view, size_t> latest;
  for (size_t to = 0; to < trace.ops().size(); ++to) {
    const OpRun& op = trace.ops()[to];
    if (!trace.IsOfExecutor(op)) continue;
    for (const TensorName& input : op.Inputs()) {
      if (const auto from = latest.find(input.node); from != latest.end())
        visit(from->second, to, input);
    }
    latest[op.node] = to;
  }
}

}  // namespace tfreplay
