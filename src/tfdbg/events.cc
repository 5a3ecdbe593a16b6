#include "tfdbg/events.h"

#include <nlohmann/json.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <functional>
#include "base/text.h"
#include "core/epoch.h"
#include "format/block.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Spare bytes in each Event, for length prefixes and for chunk numbers with more digits than the
// first.
constexpr size_t kEnvelopeSlack = 96;

size_t RoomIn(size_t most_bytes, size_t envelope_bytes) {
  if (envelope_bytes + 2 * kEnvelopeSlack > most_bytes)
    throw Error("its name alone is longer than a message may be");
  return most_bytes - envelope_bytes - kEnvelopeSlack;
}

// Where each chunk of strings ends.
std::vector<size_t> StringCuts(const std::vector<std::string_view>& strings, size_t room) {
  std::vector<size_t> cuts;
  size_t used = 0;
  for (size_t i = 0; i < strings.size(); ++i) {
    const size_t size = 1 +
                        google::protobuf::io::CodedOutputStream::VarintSize64(strings[i].size()) +
                        strings[i].size();
    if (size > room)
      throw Error(fmt::format("its string {} has {}, and the protocol cannot split a string", i,
                              ByteText(strings[i].size())));
    if (used + size > room) cuts.push_back(i);
    used = used + size > room ? size : used + size;
  }
  cuts.push_back(strings.size());
  return cuts;
}

// Takes what comes before the first `separator`.
std::string_view TakeUpTo(char separator, std::string_view& text) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

ChunkPlace Checked(ChunkPlace place) {
  if (place.index < 0 || place.index >= place.count)
    throw Error(fmt::format("it claims to be chunk {} of {}", place.index, place.count));
  return place;
}

}  // namespace

std::string WatchKey::ToString() const { return fmt::format("{}:{}:{}", node, slot, debug_op); }

WatchKey ParseWatchKey(std::string_view text) {
  WatchKey key{std::string(text)};
  const size_t last = text.rfind(':');
  if (last == std::string_view::npos || last == 0) return key;
  if (const auto slot = ParseNumber<int32_t>(text.substr(last + 1)))
    return {std::string(text.substr(0, last)), *slot};
  const size_t middle = text.rfind(':', last - 1);
  const auto slot = middle != std::string_view::npos
                        ? ParseNumber<int32_t>(text.substr(middle + 1, last - middle - 1))
                        : std::nullopt;
  return slot ? WatchKey{std::string(text.substr(0, middle)), *slot,
                         std::string(text.substr(last + 1))}
              : key;
}

std::string CoreMetadataJson(const CoreMetadata& metadata,
                             const std::optional<std::string>& grpc_path) {
  Json json = {{"global_step", metadata.global_step},
               {"session_run_index", metadata.session_run_index},
               {"executor_step_index", metadata.executor_step_index},
               {"input_names", metadata.input_names},
               {"output_names", metadata.output_names},
               {"target_nodes", metadata.target_nodes}};
  if (grpc_path) json["grpc_path"] = *grpc_path;
  return Dump(json);
}

CoreMetadata ParseCoreMetadata(std::string_view json) {
  try {
    const auto fields = nlohmann::json::parse(json);
    const auto names = [&](const char* key) {
      return fields.value(key, std::vector<std::string>{});
    };
    return {fields.value("global_step", int64_t{-1}),
            fields.value("session_run_index", int64_t{0}),
            fields.value("executor_step_index", int64_t{0}),
            names("input_names"),
            names("output_names"),
            names("target_nodes")};
  } catch (const Json::exception&) {
    throw Error("a run's core metadata is not the JSON that the protocol asks for");
  }
}

tf::Event CoreMetadataEvent(const std::string& json) {
  tf::Event event;
  event.set_wall_time(static_cast<double>(EpochUs()));
  event.mutable_log_message()->set_message(json);
  return event;
}

void ForEachChunk(const DebugTensor& tensor, size_t most_bytes,
                  const std::function<void(const tf::Event&)>& take) {
  tf::Event event;
  event.set_wall_time(static_cast<double>(tensor.time_us));
  tf::Summary::Value& value = *event.mutable_summary()->add_value();
  value.set_node_name(tensor.key.ToString());
  value.set_tag(tensor.key.node);
  tf::SummaryMetadata::PluginData& plugin = *value.mutable_metadata()->mutable_plugin_data();
  plugin.set_plugin_name("debugger");
  const std::string device = Dump(tensor.device);
  const auto number = [&](size_t index, size_t count) {
    plugin.set_content(
        fmt::format(R"({{"device":{},"outputSlot":{},"numChunks":{},"chunkIndex":{}}})", device,
                    tensor.key.slot, count, index));
  };
  number(0, 1);
  tf::TensorProto& proto = *value.mutable_tensor();
  proto.set_dtype(static_cast<tf::DataType>(tensor.value.dtype()));
  proto.mutable_tensor_shape();
  for (const int64_t size : tensor.value.shape())
    proto.mutable_tensor_shape()->add_dim()->set_size(size);
  const size_t room = RoomIn(most_bytes, event.ByteSizeLong());

  if (tensor.value.dtype() != DType::kString) {
    const std::string_view bytes = tensor.value.bytes();
    const size_t count = bytes.empty() ? 1 : (bytes.size() - 1) / room + 1;
    for (size_t index = 0; index < count; ++index) {
      number(index, count);
      proto.mutable_tensor_content()->assign(bytes.substr(index * room, room));
      take(event);
    }
    return;
  }
  const std::vector<std::string_view> strings = tensor.value.Strings();
  const std::vector<size_t> cuts = StringCuts(strings, room);
  for (size_t index = 0, next = 0; index < cuts.size(); ++index) {
    number(index, cuts.size());
    proto.clear_string_val();
    while (next < cuts[index]) proto.add_string_val()->assign(strings[next++]);
    take(event);
  }
}

void ForEachGraphChunk(const std::string& device, std::string_view graph, size_t most_bytes,
                       const std::function<void(const tf::Event&)>& take) {
  const int64_t time_us = EpochUs();
  const std::string identity = fmt::format("{},{},{}", ContentHash::Of(graph).low, device, time_us);
  const size_t room = RoomIn(most_bytes, identity.size());
  const size_t count = (graph.size() + room - 1) / room;
  tf::Event event;
  event.set_wall_time(static_cast<double>(time_us));
  for (size_t index = 0; index < count; ++index) {
    event.set_graph_def(
        fmt::format("{}|{}|{}|", identity, index, count).append(graph.substr(index * room, room)));
    take(event);
  }
}

ChunkPlace PlaceOfTensorChunk(const tf::Summary::Value& value) {
  try {
    const auto fields = nlohmann::json::parse(value.metadata().plugin_data().content());
    return Checked({fields.at("device"), fields.value("chunkIndex", int64_t{0}),
                    std::max<int64_t>(1, fields.value("numChunks", int64_t{1}))});
  } catch (const Json::exception&) {
    throw Error("its metadata is not the JSON that the protocol asks for");
  }
}

std::pair<std::string, ChunkPlace> PlaceOfGraphChunk(std::string_view& bytes) {
  const std::string_view identity = TakeUpTo('|', bytes);
  const auto index = ParseNumber<int64_t>(TakeUpTo('|', bytes));
  const auto count = ParseNumber<int64_t>(TakeUpTo('|', bytes));
  std::string_view rest = identity;
  TakeUpTo(',', rest);
  if (!index || !count || rest.empty())
    throw Error("it does not start with HASH,DEVICE,TIME|INDEX|COUNT|");
  return {std::string(identity), Checked({std::string(TakeUpTo(',', rest)), *index, *count})};
}

Tensor TakeWatchedValue(tf::TensorProto& proto) {
  Tensor type = Tensor::Opaque(static_cast<DType>(proto.dtype()),
                               ShapeOf(proto.tensor_shape()).value_or(Shape{}));
  const bool has_strings = type.dtype() == DType::kString && proto.string_val_size() > 0;
  if (has_strings && proto.string_val_size() != type.element_count())
    throw Error(
        fmt::format("{} strings do not make a {}", proto.string_val_size(), TypeText(type)));
  return IsHandle(type.dtype()) || (proto.tensor_content().empty() && !has_strings)
             ? type
             : TakeTensor(proto);
}

int64_t TimeOf(const tf::Event& event) {
  return event.wall_time() > 0 && event.wall_time() < 0x1p62
             ? static_cast<int64_t>(event.wall_time())
             : 0;
}

}  // namespace tfreplay
