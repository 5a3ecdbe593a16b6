// What the Python package needs beyond the users' commands. It is hidden, and promises nothing.
#include <iostream>
#include <nlohmann/json.hpp>

#include "calls/summary.h"
#include "cli/shared_flags.h"
#include "cli/terminal.h"
#include "report/frames.h"
#include "report/json_parts.h"
#include "source/source.h"
#include "source/source_search.h"
#include "trace/session_settings.h"
#include "trace/tracer_timelines.h"

namespace tfreplay::cli {
namespace {

// Each path ends in a zero byte.
class SourcesCommand : public Command {
 public:
  Description Describe() override {
    return {"bridge-sources", "", "", {{"SOURCE", "", &sources_, ""}}};
  }

  int Run() override {
    for (const fs::path& source : ExpandFolders(sources_, Warn)) Print(source.native() + '\0');
    return kPassed;
  }

 private:
  std::vector<std::string> sources_;
};

class CallsCommand : public Command {
 public:
  Description Describe() override {
    return Description{"bridge-calls", "", "", {SourceFlag(&source_), calls_.Describe("")}}.With(
        model_.Flags());
  }

  int Run() override {
    const Summary summary =
        Summarise(*OpenSource(source_, model_.options()), calls_.range(), Reading::kByIndex,
                  [](const WholeCall& call) { WriteFrame(call, Print); });
    for (const std::string& loss : summary.losses) Print(Dump({{"loss", loss}}) + "\n");
    return kPassed;
  }

 private:
  std::string source_;
  CallsFlag calls_;
  ModelFlags model_;
};

class SettingsCommand : public Command {
 public:
  Description Describe() override { return {"bridge-settings"}; }

  int Run() override {
    SessionSettings settings = CompleteSettings({});
    Json json = Json::object();
    const auto add = [&](const char* key, const auto& value) {
      if (value) json[key] = *value;
    };
    ForEachSetting(settings, add);
    Print(Dump(json));
    return kPassed;
  }
};

// Reads a line of JSON and a RunMetadata for each run, and answers each with a line.
class TimelinesCommand : public Command {
 public:
  Description Describe() override {
    return {"bridge-timelines",
            "",
            "",
            {{"--name", "", &options_.output_file_name, ""},
             {"--folder", "", &folder_, ""},
             {"--each", "", &options_.each_time, ""}}};
  }

  int Run() override {
    std::vector<std::string> warnings;
    const auto answer = [&](const std::optional<fs::path>& file) {
      Print(Dump({{"file", file ? Json(file->native()) : Json()},
                  {"warnings", std::exchange(warnings, {})}}) +
            "\n");
    };
    options_.output_directory = folder_;
    options_.warn = [&](const std::string& text) { warnings.push_back(text); };
    TracerTimelines timelines(options_);
    answer(std::nullopt);
    for (std::string line; std::getline(std::cin, line);) {
      const Json run = Json::parse(line);
      std::string metadata(run.at("bytes").get<size_t>(), '\0');
      if (!std::cin.read(metadata.data(), std::ssize(metadata))) break;
      answer(timelines.Write(
          {.name = run.at("name"), .start_ns = run.at("start_ns"), .end_ns = run.at("end_ns")},
          metadata));
    }
    return kPassed;
  }

 private:
  TracerOptions options_;
  std::string folder_;
};

}  // namespace

std::vector<std::unique_ptr<Command>> MakeBridgeCommands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(std::make_unique<CallsCommand>());
  commands.push_back(std::make_unique<SourcesCommand>());
  commands.push_back(std::make_unique<SettingsCommand>());
  commands.push_back(std::make_unique<TimelinesCommand>());
  return commands;
}

}  // namespace tfreplay::cli
