#include "runtime/installation.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/process.h"
#include "base/text.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

constexpr std::string_view kWhatTfIs =
    "--tf takes a Python executable, an environment's folder or a libtensorflow*.so";

// Finds the first of its arguments that is a package, without importing it, which would take
// seconds.
constexpr const char* kProbe = R"(
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import importlib.util, os, sysconfig
spec = next(filter(None, map(importlib.util.find_spec, sys.argv[1:])), None)
folders = list(spec.submodule_search_locations or []) if spec else []
library = "libpython%s.so.1.0" % sysconfig.get_config_var("LDVERSION")
places = [sysconfig.get_config_var("LIBDIR") or "", os.path.join(sys.base_prefix, "lib"), "/usr/lib/x86_64-linux-gnu"]
found = [path for path in (os.path.join(place, library) for place in places) if os.path.exists(path)]
answer = ["", "tfreplay", folders[0] if folders else "", found[0] if found else "", sys.prefix, ""]
sys.stdout.buffer.write(os.fsencode("\n".join(answer)))
)";

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<fs::path> LibraryIn(const fs::path& folder,
                                  std::initializer_list<const char*> stems = {"libtensorflow_cc.so",
                                                                              "libtensorflow.so"}) {
  const auto children = Children(folder);
  for (const char* stem : stems) {
    const auto found = std::ranges::find_if(children, [&](const fs::path& child) {
      return child.filename().native().starts_with(stem);
    });
    if (found != children.end()) return *found;
  }
  return std::nullopt;
}

fs::path PluginsBeside(const fs::path& package) {
  return package.filename() == "tensorflow" ? package.parent_path() / "tensorflow-plugins" : "";
}

Installation FromLibrary(const std::string& name, const fs::path& library) {
  std::error_code error;
  const fs::path real = fs::canonical(library, error);
  if (error)
    throw Error(fmt::format("cannot use {}: {}; {}", library.native(), error.message(), kWhatTfIs));
  return {.name = name,
          .library = real,
          .root = real.parent_path(),
          .plugins = PluginsBeside(real.parent_path())};
}

// What kProbe prints.
struct PythonPackage {
  fs::path folder;  // Empty if there is no such package.
  fs::path python_library;
  fs::path prefix;

  [[nodiscard]] fs::path root() const {
    return IsWithin(folder.native(), prefix.native()) ? prefix : folder.parent_path();
  }
};

// Nothing if `python` does not work.
std::optional<PythonPackage> AskPython(const fs::path& python, std::vector<std::string> packages) {
  packages.insert(packages.begin(), {python, "-c", kProbe});
  const std::vector<std::string> lines = Split(CaptureOutput(packages, Seconds(30)).text, '\n');
  const auto mark = std::ranges::find(lines, "tfreplay");
  if (lines.end() - mark < 4) return std::nullopt;
  return PythonPackage{mark[1], mark[2], mark[3]};
}

// Nothing if this Python has no TensorFlow.
std::optional<Installation> FromPython(const std::string& name, const fs::path& python) {
  const auto answer = AskPython(python, {"tensorflow_core", "tensorflow"});
  if (!answer) throw Error(fmt::format("{} is not a working Python 3; {}", name, kWhatTfIs));
  const fs::path& package = answer->folder;
  if (package.empty()) return std::nullopt;

  const auto library = LibraryIn(package);
  const fs::path extension = package / "python/_pywrap_tensorflow_internal.so";
  if (!library && !fs::exists(extension)) return std::nullopt;
  Installation installation = FromLibrary(name, library.value_or(extension));
  installation.root = answer->root();
  installation.plugins = PluginsBeside(package);
  if (!library) installation.python_library = answer->python_library;
  if (!library && answer->python_library.empty()) {
    throw Error(fmt::format(
        "the TensorFlow of {} needs Python's shared library, which is missing; install libpython "
        "for that Python, or use one built with --enable-shared",
        name));
  }
  return installation;
}

[[noreturn]] void ThrowNoTensorFlow(const std::string& name) {
  throw Error(fmt::format(
      "{} has no TensorFlow; install one there (pip install tensorflow-cpu), or name another "
      "with --tf (`tfreplay doctor` lists them)",
      name));
}

Installation FromFolder(const std::string& name) {
  const fs::path folder = name;
  for (const char* python : {"bin/python", "bin/python3"}) {
    if (!FindOnPath(folder / python)) continue;
    if (auto installation = FromPython(name, folder / python)) return *installation;
    break;
  }
  for (const fs::path& place : {folder / "lib", folder}) {
    if (const auto library = LibraryIn(place)) return FromLibrary(name, *library);
  }
  ThrowNoTensorFlow(name);
}

Installation FromName(const std::string& name) {
  std::error_code ignored;
  if (fs::is_directory(name, ignored)) return FromFolder(name);
  const std::string file = fs::path(name).filename();
  if (file.starts_with("libtensorflow_framework.so")) {
    if (const auto library = LibraryIn(fs::absolute(name).parent_path()))
      return FromLibrary(name, *library);
  }
  if (NamesLibrary(name)) return FromLibrary(name, name);
  const auto python = FindOnPath(name);
  if (!python) {
    throw Error(fmt::format("{} {}; {}", name,
                            fs::exists(name, ignored) ? "is not executable" : "does not exist",
                            kWhatTfIs));
  }
  if (auto installation = FromPython(name, *python)) return *installation;
  ThrowNoTensorFlow(name);
}

struct RuntimePackage {
  const char* on_pypi;
  const char* module;
  const char* library;
  const char* folder;  // Of the library, within the package.
};

RuntimePackage PackageOf(Product product) {
  if (product == Product::kLiteRt) return {"ai-edge-litert", "ai_edge_litert", "libLiteRt.so", ""};
  return {"onnxruntime", "onnxruntime", "libonnxruntime.so", "capi"};
}

std::optional<Installation> RuntimeAt(const std::string& name, Product product) {
  const RuntimePackage package = PackageOf(product);
  const auto from_library = [&](const fs::path& library) {
    Installation installation = FromLibrary(name, library);
    installation.product = product;
    return installation;
  };
  std::error_code ignored;
  const bool is_folder = fs::is_directory(name, ignored);
  if (!is_folder && NamesLibrary(name)) {
    const Product other = product == Product::kLiteRt ? Product::kOnnxRuntime : Product::kLiteRt;
    if (fs::path(name).filename().native().starts_with(PackageOf(other).library))
      return std::nullopt;
    return from_library(name);
  }
  const auto python = FindOnPath(is_folder ? (fs::path(name) / "bin/python").native() : name);
  const auto answer = python ? AskPython(*python, {package.module}) : std::nullopt;
  if (const auto library = answer && !answer->folder.empty()
                               ? LibraryIn(answer->folder / package.folder, {package.library})
                               : std::nullopt) {
    Installation installation = from_library(*library);
    installation.root = answer->root();
    return installation;
  }
  for (const fs::path& place : {fs::path(name) / "lib", fs::path(name)}) {
    if (const auto library = LibraryIn(place, {package.library})) return from_library(*library);
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> UsualPlaces() {
  std::vector<std::string> places = {
      "", Variable("VIRTUAL_ENV"), Variable("CONDA_PREFIX"), "python3", "./.venv", "./venv"};
  const fs::path home = Variable("HOME");
  const fs::path cache =
      Variable("XDG_CACHE_HOME").empty() ? home / ".cache" : fs::path(Variable("XDG_CACHE_HOME"));
  for (const fs::path& parent : {cache / "tfreplay/envs", home / ".virtualenvs"}) {
    for (const fs::path& child : Children(parent)) places.push_back(child);
  }
  std::error_code ignored;
  if (const fs::path list = home / ".conda/environments.txt"; fs::is_regular_file(list, ignored)) {
    for (const std::string& line : Split(ReadFile(list), '\n')) places.push_back(line);
  }
  places.insert(places.end(), {"/usr/local/lib", "/usr/lib", "/usr/lib/x86_64-linux-gnu"});
  return places;
}

Installation FindModelRuntime(Product product, const std::string& name) {
  constexpr std::string_view kWhatRuntimeIs =
      "--runtime takes a Python executable, an environment's folder, a libonnxruntime.so or a "
      "libLiteRt.so";
  std::string place = name.empty() ? Variable("TFREPLAY_TF") : name;
  if (place.empty()) place = FindOnPath("python") ? "python" : "python3";
  if (NamesLibrary(place) && fs::path(place).filename().native().starts_with("libtensorflow")) {
    const std::string environment = NameOfInstallation(fs::absolute(place));
    place = NamesLibrary(environment) ? fs::absolute(place).parent_path().native() : environment;
  }
  if (std::error_code ignored; !fs::exists(place, ignored) && !FindOnPath(place))
    throw Error(fmt::format("{} does not exist; {}", name.empty() ? place : name, kWhatRuntimeIs));
  if (auto installation = RuntimeAt(place, product)) return *installation;
  const RuntimePackage package = PackageOf(product);
  throw Error(fmt::format(
      "{} has no {} with a {}; install a recent one there (pip install -U {}), or name another "
      "place: {}",
      place, ProductName(product), package.library, package.on_pypi, kWhatRuntimeIs));
}

Installation FindInstallation(const std::string& tensorflow) {
  if (!tensorflow.empty()) return FromName(tensorflow);
  if (const std::string chosen = Variable("TFREPLAY_TF"); !chosen.empty()) {
    try {
      return FromName(chosen);
    } catch (const Error& error) {
      throw Error(std::string("TFREPLAY_TF: ") + error.what());
    }
  }
  for (const char* python : {"python", "python3"}) {
    if (const auto path = FindOnPath(python)) return FromName(*path);
  }
  throw Error(fmt::format("there is no python on PATH to find TensorFlow with; {}", kWhatTfIs));
}

std::string NameOfInstallation(const fs::path& library) {
  if (std::error_code ignored; !fs::is_regular_file(library, ignored)) return "";
  const size_t packages = library.native().rfind("/lib/python3.");
  const fs::path environment = library.native().substr(0, packages);
  const bool has_python = packages != std::string::npos && FindOnPath(environment / "bin/python");
  return has_python ? environment : library;
}

const Installation& Installations::Find(const std::string& tensorflow) {
  const std::lock_guard lock(mutex_);
  if (const auto known = found_.find(tensorflow); known != found_.end()) return known->second;
  return found_.emplace(tensorflow, FindInstallation(tensorflow)).first->second;
}

std::vector<Installation> DiscoverInstallations() {
  std::vector<Installation> found;
  std::set<fs::path> libraries;
  for (const std::string& place : UsualPlaces()) {
    try {
      Installation installation = FindInstallation(place);
      if (libraries.insert(installation.library).second) found.push_back(std::move(installation));
    } catch (const Error&) {
      continue;  // Most of these places hold no TensorFlow.
    }
  }
  return found;
}

}  // namespace tfreplay
