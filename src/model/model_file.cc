#include "model/model_file.h"

#include <fmt/core.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <iconv.h>

#include <algorithm>
#include <climits>
#include <set>

#include "base/text.h"
#include "graph/call_depth.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

namespace pb = google::protobuf;

std::optional<fs::path> SavedModelIn(const fs::path& folder) {
  std::error_code ignored;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (fs::exists(folder / name, ignored)) return folder / name;
  }
  return std::nullopt;
}

std::set<fs::path> FoldersWithModels(const fs::path& folder) {
  std::set<fs::path> found;
  std::error_code ignored;
  for (const auto& child : fs::directory_iterator(folder, ignored)) {
    if (SavedModelIn(child.path())) found.insert(child.path());
  }
  return found;
}

fs::path FindInFolder(const fs::path& folder) {
  if (const auto file = FindSavedModel(folder)) return *file;
  const std::set<fs::path> others = FoldersWithModels(folder);
  throw Error(folder.string() +
              " is a folder with no saved_model.pb; name a file or a SavedModel's folder" +
              (others.empty() ? "" : ", such as " + others.begin()->string()));
}

bool IsGraph(const tf::GraphDef& graph) {
  return graph.node_size() > 0 && std::ranges::all_of(graph.node(), [](const auto& node) {
           return !node.name().empty() && !node.op().empty();
         });
}

class TextParser : pb::io::ErrorCollector, pb::TextFormat::Finder {
 public:
  void Parse(const std::string& text, pb::Message& message) {
    constexpr int kDeepestNesting = 100;
    pb::TextFormat::Parser parser;
    parser.AllowUnknownField(true);  // We declare only what running needs.
    parser.SetRecursionLimit(kDeepestNesting);
    parser.RecordErrorsTo(this);
    parser.SetFinder(this);
    if (!parser.ParseFromString(text, &message))
      throw Error(error_ + " Correct the text, or export the model again");
  }

 private:
  void AddError(int line, int column, const std::string& message) override {
    if (error_.empty())
      error_ = fmt::format("line {}, column {}: {}", line + 1, column + 1, message);
  }

  // Assets are the only `Any` values that we read; the fields of any other are passed over.
  [[nodiscard]] const pb::Descriptor* FindAnyType(const pb::Message& /*any*/,
                                                  const std::string& /*prefix*/,
                                                  const std::string& /*name*/) const override {
    return tf::AssetFileDef::descriptor();
  }

  std::string error_;
};

// The first word of a text proto, after its comments.
std::string_view FirstField(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text.substr(0, text.find_first_of(" \t\r\n:{<"));
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

// Editors add a byte-order mark to UTF-8, and PowerShell writes UTF-16 with one.
std::string AsUtf8(std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) return text.substr(3);
  if (!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff")) return text;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"),
                                                          iconv_close);
  std::string converted(2 * text.size(), '\0');
  char* from = text.data();
  char* to = converted.data();
  size_t unread = text.size();
  size_t room = converted.size();
  if (iconv(converter.get(), &from, &unread, &to, &room) == static_cast<size_t>(-1))
    throw Error("it starts like UTF-16 text, but cannot be read as that; save it as UTF-8");
  converted.resize(converted.size() - room);
  return converted;
}

struct Parsed {
  std::string kind;
  tf::SavedModel model;
};

std::optional<Parsed> ParseBinary(const std::string& bytes) {
  tf::SavedModel model;
  if (model.ParseFromString(bytes) && model.meta_graphs_size() > 0 &&
      IsGraph(model.meta_graphs(0).graph_def())) {
    return Parsed{"SavedModel", std::move(model)};
  }
  model.Clear();
  tf::MetaGraphDef& meta_graph = *model.add_meta_graphs();
  if (meta_graph.ParseFromString(bytes) && IsGraph(meta_graph.graph_def()))
    return Parsed{"MetaGraph", std::move(model)};
  meta_graph.Clear();
  if (meta_graph.mutable_graph_def()->ParseFromString(bytes) && IsGraph(meta_graph.graph_def())) {
    return Parsed{"GraphDef", std::move(model)};
  }
  return std::nullopt;
}

std::optional<Parsed> ParseText(const std::string& text) {
  const std::string_view first = FirstField(text);
  Parsed parsed;
  if (first == "saved_model_schema_version" || first == "meta_graphs") {
    parsed.kind = "SavedModel";
    TextParser().Parse(text, parsed.model);
  } else if (first == "meta_info_def" || first == "graph_def") {
    parsed.kind = "MetaGraph";
    TextParser().Parse(text, *parsed.model.add_meta_graphs());
  } else if (first == "node" || first == "library" || first == "versions") {
    parsed.kind = "GraphDef";
    TextParser().Parse(text, *parsed.model.add_meta_graphs()->mutable_graph_def());
  }
  if (parsed.model.meta_graphs().empty() || !IsGraph(parsed.model.meta_graphs(0).graph_def()))
    return std::nullopt;
  return parsed;
}

// Up to this version of GraphDef, a placeholder's empty shape stood for an unknown one.
void SpellOutUnknownShapes(tf::GraphDef& graph) {
  constexpr int kLastVersion = 21;
  // One that names no version was written by hand or by a tool, and means a scalar.
  if (graph.versions().producer() == 0 || graph.versions().producer() > kLastVersion) return;
  for (tf::NodeDef& node : *graph.mutable_node()) {
    const auto shape = node.mutable_attr()->find("shape");
    if (node.op() == "Placeholder" && shape != node.mutable_attr()->end() &&
        shape->second.shape().dim().empty())
      shape->second.mutable_shape()->set_unknown_rank(true);
  }
}

tf::MetaGraphDef& ChooseMetaGraph(tf::SavedModel& model, const std::vector<std::string>& tags) {
  if (tags.empty() && model.meta_graphs_size() == 1) return *model.mutable_meta_graphs(0);
  std::set<std::string> wanted(tags.begin(), tags.end());
  if (wanted.empty()) wanted.insert("serve");
  std::vector<std::string> offered;
  for (tf::MetaGraphDef& meta_graph : *model.mutable_meta_graphs()) {
    const std::set<std::string> own(meta_graph.meta_info_def().tags().begin(),
                                    meta_graph.meta_info_def().tags().end());
    if (own == wanted) return meta_graph;
    offered.push_back(Join({own.begin(), own.end()}, ","));
  }
  throw Error(fmt::format("no graph has the tags {}; pass --tags with one of: {}",
                          Join({wanted.begin(), wanted.end()}, ","), Join(offered, "  ")));
}

}  // namespace

std::map<uint64_t, fs::path> NumberedVersionsIn(const fs::path& folder) {
  std::map<uint64_t, fs::path> versions;
  for (const fs::path& child :
       SavedModelIn(folder) ? std::set<fs::path>() : FoldersWithModels(folder)) {
    if (const auto version = ParseNumber<uint64_t>(child.filename().native()))
      versions[*version] = child;
  }
  return versions;
}

std::optional<fs::path> FindSavedModel(const fs::path& folder) {
  if (auto file = SavedModelIn(folder)) return file;
  if (const auto versions = NumberedVersionsIn(folder); !versions.empty())
    return SavedModelIn(versions.rbegin()->second);
  const std::set<fs::path> children = FoldersWithModels(folder);
  return children.size() == 1 ? SavedModelIn(*children.begin()) : std::nullopt;
}

std::optional<ModelFile> LoadModelFile(const fs::path& path, const std::vector<std::string>& tags) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? FindInFolder(path) : path;
  if (InputFile::Open(file)->size() > INT_MAX) return std::nullopt;
  try {
    std::string bytes = ReadFile(file);
    if (bytes.empty()) throw Error("the file is empty; export the model again");
    auto parsed = ParseBinary(bytes);
    if (!parsed) parsed = ParseText(AsUtf8(std::move(bytes)));
    if (!parsed) return std::nullopt;
    tf::MetaGraphDef& chosen = ChooseMetaGraph(parsed->model, tags);
    CheckDepthOfCalls(chosen.graph_def().library());
    SpellOutUnknownShapes(*chosen.mutable_graph_def());
    return ModelFile{parsed->kind, fs::absolute(file), std::move(chosen)};
  } catch (const Error& error) {
    throw Error(file.string() + ": " + error.what());
  }
}

}  // namespace tfreplay
