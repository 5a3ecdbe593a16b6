#include "cli/parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>

#include "base/overloaded.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "report/text_writer.h"
#include "tfreplay/status.h"

namespace tfreplay::cli {
namespace {

std::string Overview(const std::vector<Description>& commands) {
  std::vector<TextWriter::Row> rows;
  rows.reserve(commands.size());
  for (const Description& command : commands) {
    if (!command.summary.empty()) rows.push_back({command.name, command.summary});
  }
  TextWriter out;
  out.Paragraph(
      "Usage: tfreplay COMMAND [options]\n\nRecord a TensorFlow program, replay it on any "
      "TensorFlow, and learn what changed.\n\nCommands:",
      0);
  out.Table(rows, "ll", 2);
  out.Paragraph(
      "\nStart with:\n  tfreplay check --base-tf old-env --tf new-env -- python app.py\n  tfreplay "
      "record -o run.tfreplay -- python app.py\n  tfreplay replay "
      "run.tfreplay --tf other/bin/python\n\n"
      "`tfreplay COMMAND --help` gives a command's options.",
      0);
  return out.text();
}

std::string Help(const Description& command) {
  std::string usage = "Usage: tfreplay " + command.name;
  std::vector<TextWriter::Row> rows;
  for (const Flag& flag : command.flags) {
    const bool repeats = std::holds_alternative<std::vector<std::string>*>(flag.destination);
    if (flag.is_positional()) usage += " " + flag.names + (repeats ? "..." : "");
    std::string label = Join(Split(flag.names, ','), ", ") + " " + flag.value_name;
    for (const std::string& line : Split(flag.help, '\n'))
      rows.push_back({std::exchange(label, ""), line});
  }
  TextWriter out;
  out.Line(usage + (command.command_line != nullptr ? " [options] -- COMMAND..." : " [options]"));
  out.Paragraph("\n" + command.summary + ".\n\n", 0);
  out.Table(rows, "ll", 2);
  out.Paragraph("\n" + command.epilogue, 0);
  return out.text();
}

// A repeated positional is not declared, and takes the words that are left.
std::vector<std::string>* ListAtEndOf(const Description& command) {
  for (const Flag& flag : command.flags) {
    const auto* list = std::get_if<std::vector<std::string>*>(&flag.destination);
    if (flag.is_positional() && list != nullptr) return *list;
  }
  return nullptr;
}

void Declare(const Flag& flag, CLI::App& app) {
  std::visit(
      Overloaded{[&](bool* on) { app.add_flag(flag.names, *on); },
                 [&](std::string* value) { app.add_option(flag.names, *value); },
                 [&](std::vector<std::string>* values) {
                   if (flag.is_positional()) return;
                   // One by one, as CLI11 would take "[a,b]" for two values.
                   app.add_option_function<std::string>(flag.names,
                                                        [](const std::string& /*last*/) {})
                       ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
                       ->each([values](const std::string& value) { values->push_back(value); });
                 }},
      flag.destination);
}

Error UsageError(const std::string& problem, const Description& command) {
  return Error(problem + "; see `tfreplay " + command.name + " --help`");
}

[[noreturn]] void RejectWord(const std::string& word, const Description& command) {
  std::vector<std::string> names;
  for (const Flag& flag : command.flags) {
    if (!flag.is_positional() && !flag.help.empty()) names.push_back(Split(flag.names, ',').back());
  }
  if (!word.starts_with('-')) throw UsageError("unexpected argument " + word, command);
  const std::string name = word.substr(0, word.find('='));
  throw Error(command.name + " has no option " + name + Suggestion(name, names));
}

// An unset shell variable must not quietly select a default, least of all for --tf. Without quotes
// it leaves no word, and its flag would swallow the next one.
void CheckValue(const std::string& value, const Flag& flag, const Description& command,
                const std::set<std::string>& words) {
  if (value.empty() || (!flag.is_positional() && value.starts_with("--") && words.contains(value)))
    throw UsageError(flag.names + " is missing or empty", command);
}

void CheckValues(const CLI::App& app, const Description& command,
                 const std::set<std::string>& typed) {
  for (const Flag& flag : command.flags) {
    const auto* const* value = std::get_if<std::string*>(&flag.destination);
    const bool is_needed = flag.is_positional() || app.count(Split(flag.names, ',').back()) > 0;
    const auto* const* values = std::get_if<std::vector<std::string>*>(&flag.destination);
    if (value != nullptr && is_needed) CheckValue(**value, flag, command, typed);
    if (values == nullptr) continue;
    for (const std::string& one : **values) CheckValue(one, flag, command, typed);
  }
}

// The words that no flag took go to the repeated positional, or else to the program's command line.
void TakeRemainingWords(const CLI::App& app, const Description& command) {
  std::vector<std::string> rest = app.remaining();
  if (std::vector<std::string>* list = ListAtEndOf(command)) {
    const auto plain = std::ranges::find(rest, "--");
    const auto unknown =
        std::find_if(rest.begin(), plain, [](const auto& word) { return word.starts_with('-'); });
    if (unknown != plain) RejectWord(*unknown, command);
    std::erase(rest, "--");
    if ((rest.empty() && !command.flags.front().names.starts_with('[')) ||
        std::ranges::count(rest, "") > 0)
      throw UsageError(command.flags.front().names + " is missing or empty", command);
    *list = std::exchange(rest, {});
  }
  if (command.command_line == nullptr) std::erase(rest, "--");
  if (!rest.empty() && (!app.get_prefix_command() || rest.front().starts_with('-')))
    RejectWord(rest.front(), command);
  if (!rest.empty()) *command.command_line = rest;
}

// Returns false if help was asked for.
bool ParseFlags(const Description& command, std::vector<std::string> words) {
  const auto separator = std::ranges::find(words, "--");
  if (command.command_line != nullptr && separator != words.end()) {
    command.command_line->assign(separator + 1, words.end());
    words.erase(separator, words.end());
  }
  const std::set<std::string> typed(words.begin(), words.end());
  CLI::App app;
  app.allow_extras()->prefix_command(command.command_line != nullptr &&
                                     command.command_line->empty() &&
                                     ListAtEndOf(command) == nullptr);
  for (const Flag& flag : command.flags) Declare(flag, app);
  try {
    std::ranges::reverse(words);  // As CLI11 takes them.
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what(), command);
  }
  TakeRemainingWords(app, command);
  CheckValues(app, command, typed);
  return true;
}

}  // namespace

Command* Parse(const std::vector<std::unique_ptr<Command>>& commands,
               std::vector<std::string> words) {
  std::vector<Description> descriptions;
  std::vector<std::string> names;
  for (const auto& command : commands) {
    const Description& description = descriptions.emplace_back(command->Describe());
    if (!description.summary.empty()) names.push_back(description.name);
  }
  if (words.empty())
    throw Error("name a command: " + Join(names, ", ") + "; see `tfreplay --help`");
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string name = words.front();
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    Print(name == "--version" ? "tfreplay " TFREPLAY_VERSION "\n" : Overview(descriptions));
    return nullptr;
  }
  const auto index = static_cast<size_t>(std::ranges::find(descriptions, name, &Description::name) -
                                         descriptions.begin());
  if (index == descriptions.size())
    throw Error("there is no command " + name + Suggestion(name, names));
  if (ParseFlags(descriptions[index], {words.begin() + 1, words.end()}))
    return commands[index].get();
  Print(Help(descriptions[index]));
  return nullptr;
}

}  // namespace tfreplay::cli
