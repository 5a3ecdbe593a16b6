#include <fmt/core.h>

#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/terminal.h"
#include "runtime/settings.h"

namespace tfreplay::cli {
namespace {

using Commands = std::vector<Description>;

// What a flag's value may be. Empty for a path or for free text.
std::vector<std::string> ChoicesOf(const Flag& flag) {
  if (flag.value_name == "K=V") return Settings::Examples();
  if (flag.names == "--accept") return AcceptFlag::Choices();
  if (flag.value_name == "FORMAT") return {"tfreplay", "stock-log", "jsonl"};
  if (flag.names == "SHELL") return {"bash", "zsh", "fish"};
  return flag.value_name.find('|') != std::string::npos && flag.names != "--runtime"
             ? Split(flag.value_name, '|')
             : std::vector<std::string>{};
}

// zsh runs this too, with bashcompinit.
std::string BashScript(const Commands& commands) {
  std::vector<std::string> names;
  std::string values;
  std::string flags;
  for (const Description& command : commands) {
    names.push_back(command.name);
    std::string words;
    for (const Flag& flag : command.flags) {
      const std::string choices = Join(ChoicesOf(flag), " ");
      if (!flag.is_positional()) words += Join(Split(flag.names, ','), " ") + " ";
      if (!choices.empty())
        values += fmt::format("    '{} {}') choices='{}' ;;\n", command.name,
                              flag.is_positional() ? command.name : flag.names, choices);
    }
    flags += fmt::format("    '{} '*) [[ $word == -* ]] && choices='{}--help' ;;\n", command.name,
                         words);
  }
  return fmt::format(
      "_tfreplay() {{\n  local word=${{COMP_WORDS[COMP_CWORD]}} choices=\n  COMPREPLY=()\n"
      "  [[ \" ${{COMP_WORDS[*]:0:$COMP_CWORD}} \" == *' -- '* ]] && return\n"
      "  case \"${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}}\" in\n{}{}  esac\n"
      "  ((COMP_CWORD == 1)) && choices='{}'\n"
      "  [[ -n $choices ]] && COMPREPLY=($(compgen -W \"$choices\" -- \"$word\"))\n  return 0\n}}\n"
      "complete -o default -F _tfreplay tfreplay\n",
      values, flags, Join(names, " "));
}

std::string FishQuoted(const std::string& text) {
  std::string quoted = "'";
  for (const char c : text.substr(0, text.find('\n'))) {
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + "'";
}

std::string FishScript(const Commands& commands) {
  std::string script;
  for (const Description& command : commands) {
    script += fmt::format("complete -c tfreplay -n __fish_use_subcommand -f -a {} -d {}\n",
                          command.name, FishQuoted(command.summary));
    for (const Flag& flag : command.flags) {
      const std::vector<std::string> choices = ChoicesOf(flag);
      if (flag.is_positional() && choices.empty()) continue;
      script +=
          fmt::format("complete -c tfreplay -n '__fish_seen_subcommand_from {}'", command.name);
      for (const std::string& name :
           flag.is_positional() ? std::vector<std::string>{} : Split(flag.names, ','))
        script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (!flag.value_name.empty()) script += " -r";
      if (!choices.empty()) script += " -f -a " + FishQuoted(Join(choices, " "));
      script += " -d " + FishQuoted(flag.help) + "\n";
    }
  }
  return script;
}

class CompletionCommand : public Command {
 public:
  Description Describe() override {
    return {"completion",
            "Print a script that completes commands, options and settings in a shell",
            "Examples, for the shell's start-up file:\n  source <(tfreplay completion bash)\n"
            "  source <(tfreplay completion zsh)\n  tfreplay completion fish | source",
            {{"SHELL", "", &shell_, "bash, zsh or fish"}}};
  }

  int Run() override {
    Commands shown;
    for (const auto& command : MakeCommands()) {
      Description description = command->Describe();
      std::erase_if(description.flags, [](const Flag& flag) { return flag.help.empty(); });
      if (!description.summary.empty()) shown.push_back(std::move(description));
    }
    if (shell_ == "bash") {
      Print(BashScript(shown));
    } else if (shell_ == "zsh") {
      Print(
          "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\n"
          "autoload -Uz bashcompinit && bashcompinit\n" +
          BashScript(shown));
    } else if (shell_ == "fish") {
      Print(FishScript(shown));
    } else {
      throw Error("there is no completion for " + shell_ + "; choose from bash, zsh, fish");
    }
    return kPassed;
  }

 private:
  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> MakeCompletionCommand() { return std::make_unique<CompletionCommand>(); }

}  // namespace tfreplay::cli
