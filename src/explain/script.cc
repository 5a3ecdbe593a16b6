#include "explain/script.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/assertion.h"
#include "proto/graph.pb.h"
#include "runtime/float64_launcher.h"
#include "tensor/npy_folder.h"

namespace tfreplay {
namespace {

constexpr const char* kScript =
    R"python("""A few ops and their inputs, cut out of a larger program by tfreplay.

Run it with no argument for the setup that was examined, or with `base` for the other one.
"""

import os
import sys

SETUPS = {{
{setups}}}
FEEDS = {feeds}
FETCHES = {fetches}
TARGETS = {targets}
GRAPH = r"""
{graph}"""

setup = SETUPS[sys.argv[1] if len(sys.argv) > 1 else "examined"]
os.environ.update(setup["environment"])  # TensorFlow reads these as it loads.

import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf import text_format


def load(name):
    return np.load(os.path.join(os.path.dirname(os.path.abspath(__file__)), name))


print("TensorFlow", tf.__version__)
for name, other in SETUPS.items():
    print("The", name, "setup was TensorFlow", other["tensorflow"], other["settings"])
    print("  There it", other["ending"], load(other["result"]) if other["result"] else "")
sys.stdout.flush()
if "precision" in setup["settings"]:
    sys.exit("That setup ran a float64 copy of the graph, which this script does not have.")

config = tf.ConfigProto.FromString(bytes.fromhex(setup["config"]))
graph = text_format.Parse(GRAPH, tf.GraphDef())
if setup["settings"].get("xla") == "off":
    for part in [*graph.node, *graph.library.function]:
        part.attr.pop("_XlaMustCompile", None)
with tf.Graph().as_default(), tf.Session(config=config) as session:
    tf.import_graph_def(graph, name="")
    results, _ = session.run((FETCHES, TARGETS), {{name: load(file) for name, file in FEEDS.items()}})
print("Here it succeeded", *results)
)python";

// Whatever the text holds, this is one Python string.
std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    quoted += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  return is_ascii ? quoted + '"' : "os.fsdecode(b" + quoted + "\")";
}

std::string ListOf(std::vector<std::string> texts) {
  for (std::string& text : texts) text = Quoted(text);
  return "[" + Join(texts, ", ") + "]";
}

std::string DictionaryOf(const std::map<std::string, std::string>& texts) {
  std::vector<std::string> entries;
  entries.reserve(texts.size());
  for (const auto& [key, value] : texts) entries.push_back(Quoted(key) + ": " + Quoted(value));
  return "{" + Join(entries, ", ") + "}";
}

// The text format escapes every quote, so it cannot end the raw string that it is put in.
std::string GraphText(const std::string& bytes) {
  tf::GraphDef graph;
  graph.ParseFromString(bytes);
  graph.DiscardUnknownFields();
  for (tf::NodeDef& node : *graph.mutable_node()) node.clear_device();
  return graph.DebugString();
}

class ScriptWriter {
 public:
  ScriptWriter(const SmallCase& small, const fs::path& folder, Overwrite overwrite)
      : small_(small), files_(folder, overwrite) {}

  std::string Save(const std::string& name, const Tensor& tensor) {
    const fs::path file = files_.Reserve(name);
    waiting_.emplace_back(file, tensor);
    return file.filename();
  }

  std::string SetupEntry(const std::string& name, const Setup& setup, const std::string& version,
                         const Outcome& outcome) {
    const Settings settings(setup.settings);
    Environment environment = small_.environment;
    settings.ApplyTo(environment);
    const std::string config = settings.ApplyToConfig(small_.config);
    Settings::Values described = Settings::Describe(config, environment);
    if (RunsInFloat64(setup)) described["precision"] = "float64";
    std::string hex;
    for (const unsigned char byte : config) hex += fmt::format("{:02x}", byte);
    const std::vector<Tensor>& outputs = outcome.response.outputs;
    return fmt::format(
        "    {}: {{\n        \"tensorflow\": {},\n        \"settings\": {},\n"
        "        \"environment\": {},\n        \"config\": \"{}\",\n        \"ending\": {},\n"
        "        \"result\": {},\n    }},\n",
        Quoted(name), Quoted(version), DictionaryOf(described), DictionaryOf(environment), hex,
        Quoted(outcome.Ending()),
        outputs.empty() ? "None" : Quoted(Save(name + "_result", outputs.front())));
  }

  // Only once it is known that no file is in the way.
  void WriteTensors() const {
    for (const auto& [file, tensor] : waiting_) {
      if (!files_.Write(file, tensor))
        throw Error(file.string() + " has no values to write; use -o instead");
    }
  }

 private:
  const SmallCase& small_;
  NpyFolder files_;
  std::vector<std::pair<fs::path, Tensor>> waiting_;
};

}  // namespace

void WriteScript(const Explanation& explanation, const fs::path& folder, Overwrite overwrite) {
  TFREPLAY_ASSERT(explanation.small_case && !explanation.small_case->is_whole_call);
  const SmallCase small = explanation.small_case.value_or(SmallCase{});
  CheckOverwrite(folder / kScriptName, overwrite);
  ScriptWriter writer(small, folder, overwrite);
  std::string setups = writer.SetupEntry("examined", explanation.setups.own,
                                         explanation.replay.tensorflow_version, small.outcomes.own);
  if (!explanation.is_about_nans)
    setups += writer.SetupEntry("base", explanation.setups.base, explanation.base_version,
                                small.outcomes.base);
  std::map<std::string, std::string> feeds;
  for (size_t i = 0; const std::string& name : small.run.feed_names)
    feeds[name] = writer.Save(name, small.run.feeds[i++]);

  std::error_code reported_below;
  fs::create_directories(folder, reported_below);
  writer.WriteTensors();
  WriteFile(folder / kScriptName,
            fmt::format(fmt::runtime(kScript), fmt::arg("setups", setups),
                        fmt::arg("feeds", DictionaryOf(feeds)),
                        fmt::arg("fetches", ListOf(small.run.fetch_names)),
                        fmt::arg("targets", ListOf(small.run.targets)),
                        fmt::arg("graph", GraphText(small.graph))),
            overwrite);
}

}  // namespace tfreplay
