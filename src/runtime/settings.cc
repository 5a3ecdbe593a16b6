#include "runtime/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "core/switch_names.h"
#include "graph/op_table.h"
#include "proto/config.pb.h"
#include "proto/graph.pb.h"
#include "runtime/gpus.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

namespace pb = google::protobuf;

constexpr std::string_view kEnvironmentPrefix = "env.";
constexpr std::string_view kPassPrefix = "grappler.";
constexpr const char* kOneDnnVariable = "TF_ENABLE_ONEDNN_OPTS";

// A switch in RewriterConfig. Each is named after its field, less any "disable_".
struct Switch {
  std::string key;
  const pb::FieldDescriptor* field;
  int on;
  int off;

  void Set(tf::RewriterConfig& config, bool enabled) const {
    const int value = enabled ? on : off;
    if (field->type() == pb::FieldDescriptor::TYPE_BOOL) {
      tf::RewriterConfig::GetReflection()->SetBool(&config, field, value != 0);
    } else {
      tf::RewriterConfig::GetReflection()->SetInt32(&config, field, value);
    }
  }

  [[nodiscard]] int Get(const tf::RewriterConfig& config) const {
    return field->type() == pb::FieldDescriptor::TYPE_BOOL
               ? static_cast<int>(tf::RewriterConfig::GetReflection()->GetBool(config, field))
               : tf::RewriterConfig::GetReflection()->GetInt32(config, field);
  }
};

std::vector<Switch> GrapplerSwitches() {
  constexpr std::string_view kDisable = "disable_";
  std::vector<Switch> switches;
  const pb::Descriptor& message = *tf::RewriterConfig::descriptor();
  for (int i = 0; i < message.field_count(); ++i) {
    const pb::FieldDescriptor* field = message.field(i);
    const std::string name(field->name());
    if (name == "disable_meta_optimizer") {
      switches.push_back({"grappler", field, 0, 1});
    } else if (name.starts_with(kDisable)) {
      switches.push_back({std::string(kPassPrefix) + name.substr(kDisable.size()), field, 0, 1});
    } else {
      const bool is_memory = name == "memory_optimization";
      switches.push_back(
          {std::string(kPassPrefix) + name, field, is_memory ? 0 : 1, is_memory ? 1 : 2});
    }
  }
  return switches;
}

std::vector<std::string> Keys() {
  std::vector<std::string> keys = {"onednn", "xla", "threads", "inter_threads", "gpus", kTf32};
  for (const Switch& entry : GrapplerSwitches()) keys.push_back(entry.key);
  return keys;
}

void Check(const std::string& flag, const std::string& key, const std::string& value) {
  constexpr int kMostThreads = 4096;
  if (key.starts_with(kEnvironmentPrefix) && key.size() > kEnvironmentPrefix.size()) return;
  std::vector<std::string> keys = Keys();
  keys.insert(keys.end(), {"precision", "env.NAME"});
  if (std::ranges::count(keys, key) == 0) {
    throw Error(fmt::format("{} {} is not a setting{}", flag, key, Suggestion(key, keys)));
  }
  if (key == "precision") {
    if (value != "float64") throw Error(fmt::format("{} {}={}: write float64", flag, key, value));
    return;
  }
  if (!Settings::IsCount(key)) {
    if (value != "on" && value != "off")
      throw Error(fmt::format("{} {}={}: write on or off", flag, key, value));
    return;
  }
  // -1 runs each call's ops on the calling thread.
  const int lowest = key == "inter_threads" ? -1 : 0;
  const auto count = ParseNumber<int>(value);
  if (!count || *count < lowest || *count > kMostThreads) {
    throw Error(fmt::format("{} {}={}: write a whole number from {} to {}", flag, key, value,
                            lowest, kMostThreads));
  }
}

}  // namespace

bool Settings::IsCount(const std::string& key) {
  return key == "threads" || key == "inter_threads" || key == "gpus";
}

Settings::Settings(Values values, const std::string& flag) : values_(std::move(values)) {
  for (const auto& [key, value] : values_) Check(flag, key, value);
}

void Settings::ApplyTo(Environment& environment) const {
  for (const auto& [key, value] : values_) {
    if (key.starts_with(kEnvironmentPrefix))
      environment[key.substr(kEnvironmentPrefix.size())] = value;
    if (key == "onednn") environment[kOneDnnVariable] = value == "on" ? "1" : "0";
    if (key == "xla") {
      // The config alone never reaches the CPU, and cannot override a recorded flag.
      std::string& flags = environment["TF_XLA_FLAGS"];
      flags += flags.empty() ? "" : " ";
      flags +=
          value == "on" ? "--tf_xla_auto_jit=1 --tf_xla_cpu_global_jit" : "--tf_xla_auto_jit=-1";
    }
  }
}

std::string Settings::ApplyToConfig(const std::string& config) const {
  tf::ConfigProto proto;
  if (values_.empty() || !proto.ParseFromString(config)) return config;
  for (const auto& [key, value] : values_) {
    const int count = ParseNumber<int>(value).value_or(0);
    if (key == "threads") proto.set_intra_op_parallelism_threads(count);
    if (key == "inter_threads") proto.set_inter_op_parallelism_threads(count);
    if (key == "gpus") (*proto.mutable_device_count())["GPU"] = count;
    if (key == "xla")
      proto.mutable_graph_options()->mutable_optimizer_options()->set_global_jit_level(
          value == "on" ? 1 : -1);
  }
  for (const Switch& entry : GrapplerSwitches()) {
    const auto chosen = values_.find(entry.key);
    if (chosen != values_.end())
      entry.Set(*proto.mutable_graph_options()->mutable_rewrite_options(), chosen->second == "on");
  }
  return proto.SerializeAsString();
}

void Settings::ApplyToSwitches(Request& request) const {
  if (turns_xla_off() && request.switches.contains(kCompileOps))
    request.switches[kCompileOps] = false;
  const bool takes_tf32 = request.switches.contains(kTf32) ||
                          request.kind == CallKind::kNewContext || CarriesTf32(request.kind);
  if (takes_tf32 && values_.contains(kTf32)) request.switches[kTf32] = values_.at(kTf32) == "on";
}

bool Settings::turns_xla_off() const {
  return values_.contains("xla") && values_.at("xla") == "off";
}

void Settings::Uncompile(std::string& graph) const {
  tf::GraphDef parsed;
  if (!turns_xla_off() || graph.find("_Xla") == std::string::npos || !parsed.ParseFromString(graph))
    return;
  // The second is the mark of TensorFlow 1's jit_scope.
  const auto unmark = [](auto& attrs) {
    for (const char* mark : {"_XlaMustCompile", "_XlaCompile"}) attrs.erase(mark);
  };
  ForEachNode(parsed, [&](tf::NodeDef& node) { unmark(*node.mutable_attr()); });
  for (int i = 0; i < parsed.library().function_size(); ++i)
    unmark(*parsed.mutable_library()->mutable_function(i)->mutable_attr());
  graph = parsed.SerializeAsString();
}

void Settings::ApplyToGraph(std::string& graph) const {
  Uncompile(graph);
  Values choices = values_;
  std::erase_if(choices, [](const auto& entry) { return !entry.first.starts_with("grappler"); });
  tf::GraphDef parsed;
  if (choices.empty() || graph.find("PartitionedCall") == std::string::npos ||
      !parsed.ParseFromString(graph))
    return;
  const Settings grappler(std::move(choices));
  ForEachNode(parsed, [&](tf::NodeDef& node) {
    // TensorFlow refuses a node that has the older attr as well.
    const tf::AttrValue* older = FindAttr(node, "config");
    if (!node.op().ends_with("PartitionedCall") || (older != nullptr && !older->s().empty()))
      return;
    tf::AttrValue& config = (*node.mutable_attr())["config_proto"];
    config.set_s(grappler.ApplyToConfig(config.s()));
  });
  graph = parsed.SerializeAsString();
}

void Settings::CheckDevices(const std::vector<Device>& devices) const {
  const auto wanted = values_.find("gpus");
  const auto found = CountGpus(devices);
  if (wanted != values_.end() && !devices.empty() &&
      found < ParseNumber<int>(wanted->second).value_or(0)) {
    throw Error(fmt::format(
        "--set gpus={}, but this TensorFlow sees {}; `tfreplay doctor` lists its devices",
        wanted->second, Count(found, "GPU")));
  }
}

std::vector<std::string> Settings::Examples() {
  std::vector<std::string> examples = {"precision=float64"};
  for (const std::string& key : Keys()) {
    examples.push_back(key + (IsCount(key) ? "=1" : "=on"));
    if (!IsCount(key)) examples.push_back(key + "=off");
  }
  return examples;
}

Settings::Values Settings::Describe(const std::string& config, const Environment& environment) {
  Values values;
  for (const auto& [name, value] : environment) {
    if (name == kOneDnnVariable) {
      values["onednn"] = value == "0" || value == "false" ? "off" : "on";
    } else {
      values[std::string(kEnvironmentPrefix) + name] = value;
    }
  }
  tf::ConfigProto proto;
  if (!proto.ParseFromString(config)) return values;
  if (const int count = proto.intra_op_parallelism_threads())
    values["threads"] = std::to_string(count);
  if (const int count = proto.inter_op_parallelism_threads())
    values["inter_threads"] = std::to_string(count);
  if (proto.device_count().count("GPU") > 0)
    values["gpus"] = std::to_string(proto.device_count().at("GPU"));
  if (const int level = proto.graph_options().optimizer_options().global_jit_level())
    values["xla"] = level > 0 ? "on" : "off";
  for (const Switch& entry : GrapplerSwitches()) {
    if (const int value = entry.Get(proto.graph_options().rewrite_options()))
      values[entry.key] = value == entry.off ? "off" : "on";
  }
  return values;
}

}  // namespace tfreplay
