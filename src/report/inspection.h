// Holds what `inspect` found in a source, and renders it as text. report/json.h has the JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calls/summary.h"
#include "model/interface.h"

namespace tfreplay {

// One row of the call list. It keeps the tensors' types, not their values.
struct ListedCall {
  struct NamedType {
    std::string name;
    DType dtype;
    Shape shape;
  };

  static ListedCall Of(const WholeCall& call, int64_t added_nodes);

  CallId id;
  CallKind kind;
  ProcessId process;
  int64_t thread;
  CallId session;
  int64_t begin_ns;
  std::optional<int64_t> duration_ns;  // Nothing if unfinished.
  std::string status;                  // A code's name, "failed", "unfinished" or "not run".
  std::string message;
  int64_t added_nodes;
  std::vector<NamedType> feeds;
  std::vector<NamedType> outputs;
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
};

struct ModelDescription {
  std::string kind;
  std::string tensorflow_version;
  int64_t nodes = 0;
  int64_t functions = 0;
  std::vector<std::string> tags;
  std::map<std::string, ModelSignature> signatures;  // A guessed one has an empty name.
};

struct Inspection {
  std::string path;
  Summary summary;
  std::optional<std::vector<ListedCall>> calls;
  std::optional<ModelDescription> model;
  bool lists_files = false;                // All of them, and nothing else.
  std::vector<std::string> served_models;  // See ServedModelsOf.
};

std::string InspectionText(const Inspection& inspection);

std::string_view SourceKindName(SourceKind kind);

// "float32[?,3]".
std::string SlotTypeText(const TensorSlot& slot);

}  // namespace tfreplay
