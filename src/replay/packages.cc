#include "replay/packages.h"

#include <fmt/core.h>

#include "base/text.h"
#include "proto/graph.pb.h"
#include "runtime/installation.h"

namespace tfreplay {
namespace {

// The length of the path up to the end of its "site-packages/" or "dist-packages/". 0 if it has
// none.
size_t EndOfPackagesFolder(std::string_view path) {
  constexpr std::string_view kEnding = "-packages/";
  const size_t at = path.rfind(kEnding);
  return at == std::string_view::npos ? 0 : at + kEnding.size();
}

fs::path PackagesFolderOf(const fs::path& library) {
  return library.native().substr(0, EndOfPackagesFolder(library.native()));
}

// From the name of its "NAME-VERSION.dist-info" folder. Empty if it is not installed.
std::string InstalledVersion(const std::vector<fs::path>& entries, const std::string& package) {
  for (const fs::path& entry : entries) {
    const std::string stem = entry.stem();
    if (entry.extension() != ".dist-info") continue;
    for (const char* variant : {"-", "_nightly-"}) {
      if (stem.starts_with(package + variant)) return stem.substr(stem.find('-') + 1);
    }
  }
  return "";
}

}  // namespace

void UsedLibraries::Note(const Event& event) {
  if (const auto* library = std::get_if<LibraryLoaded>(&event)) {
    std::vector<std::string>& ops = ops_[library->path];
    ops.insert(ops.end(), library->ops.begin(), library->ops.end());
  }
  tf::OpList list;
  if (const auto* used = std::get_if<OpDefinitions>(&event);
      used != nullptr && !ops_.empty() && list.ParseFromString(used->op_list)) {
    for (const tf::OpDef& op : list.op()) used_ops_.insert(op.name());
  }
}

std::vector<std::string> UsedLibraries::Paths() const {
  std::vector<std::string> paths;
  for (const auto& [path, ops] : ops_) {
    // TensorFlow loads a few kernels from its own package, which add no op.
    if (ops.empty() && path.find("-packages/tensorflow/") != std::string::npos) continue;
    if (ops.empty() ||
        std::ranges::any_of(ops, [&](const std::string& op) { return used_ops_.contains(op); }))
      paths.push_back(path);
  }
  return paths;
}

void AddPackageOps(Recording& source, const std::vector<fs::path>& given, Setup& setup) {
  UsedLibraries used;
  source.Rewind(TensorValues::kSkip);
  while (const auto event = source.Next()) used.Note(*event);
  std::vector<fs::path>& libraries =
      setup.libraries ? *setup.libraries : setup.libraries.emplace(given);
  std::optional<Installation> installation;
  for (const std::string& recorded : used.Paths()) {
    const size_t start = EndOfPackagesFolder(recorded);
    const fs::path inside = fs::path(recorded.substr(start)).lexically_normal();
    // The recording chooses the name, so it must not lead out of the user's own packages.
    if (start == 0 || inside.is_absolute() || inside.native().starts_with("..") ||
        inside.native().starts_with("tensorflow/"))
      continue;
    if (!installation) installation = FindInstallation(setup.tensorflow);
    const fs::path folder = PackagesFolderOf(installation->library);
    if (std::error_code ignored; folder.empty() || !fs::is_regular_file(folder / inside, ignored)) {
      throw Error(
          fmt::format("the program used the ops of {}, which {} lacks; install {} there, or name "
                      "each side's library with --load-library and --base-load-library",
                      inside.native(), installation->name, inside.begin()->native()));
    }
    if (std::ranges::count(libraries, folder / inside) == 0) libraries.push_back(folder / inside);
  }
}

void ComparePackages(const fs::path& recorded_library,
                     const std::map<std::string, std::string>& packages, const fs::path& library,
                     ReplayResult& result) {
  const fs::path folder = PackagesFolderOf(library);
  const std::vector<fs::path> entries =
      folder.empty() || packages.empty() ? std::vector<fs::path>() : Children(folder);
  std::vector<std::string> changes;
  for (const auto& [name, version] : packages) {
    const std::string installed = InstalledVersion(entries, name);
    if (installed == version || (installed.empty() && library == recorded_library)) continue;
    result.setup_differences.push_back({name, version, installed.empty() ? "missing" : installed});
    changes.push_back(fmt::format("{} {}", name, version));
  }
  if (changes.empty()) return;
  const std::string old_name =
      library != recorded_library ? NameOfInstallation(recorded_library) : "";
  result.notes.push_back(
      fmt::format("this verdict speaks for the kernels only. The recorded graphs were built with "
                  "{}, and this environment may build others. To check those too, run: "
                  "tfreplay check --base-tf {} --tf {} -- python YOUR_PROGRAM",
                  Join(changes, ", "), old_name.empty() ? "OLD_ENVIRONMENT" : ShellQuoted(old_name),
                  ShellQuoted(NameOfInstallation(library))));
}

std::string KerasVersionIn(const std::map<std::string, std::string>& packages) {
  for (const char* name : {"tf_keras", "keras"}) {
    if (packages.contains(name)) return packages.at(name);
  }
  return "";
}

}  // namespace tfreplay
