// The man page and the shell completions, made from the command table so that they cannot drift from it.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "report/files/output_file.h"

namespace clrprobe {
namespace {

struct ManualOption {
  std::vector<std::string> flags;  // Or the name of a positional argument.
  std::string placeholder;         // Empty for a switch.
  std::string help;
  bool is_required = false;

  bool takes_path() const {
    return placeholder == "FILE" || placeholder == "DIR" || placeholder == "FOLDER" || placeholder == "PATH";
  }
  std::vector<std::string_view> choices() const {
    return placeholder.find('|') == std::string::npos ? std::vector<std::string_view>()
                                                      : split(placeholder, '|');
  }
};

struct ManualCommand {
  const Command* command;
  std::vector<ManualOption> options;
  std::vector<ManualOption> arguments;
};

std::vector<ManualCommand> manual_commands() {
  std::vector<ManualCommand> commands;
  for (const Command& command : all_commands()) {
    if (command.summary.empty()) continue;
    CLI::App app;
    Options options(app);
    const Action keeps_state_alive = command.define(options);
    ManualCommand& entry = commands.emplace_back(ManualCommand{&command});
    for (const CLI::Option* option : app.get_options()) {
      if (option->get_group().empty()) continue;
      ManualOption item{{},
                        option->get_expected_max() == 0 ? "" : option->get_type_name(),
                        option->get_description(),
                        option->get_required()};
      for (const std::string& name : option->get_snames()) item.flags.push_back("-" + name);
      for (const std::string& name : option->get_lnames()) item.flags.push_back("--" + name);
      if (item.flags.empty()) item.flags.push_back(option->get_name());
      (option->nonpositional() ? entry.options : entry.arguments).push_back(std::move(item));
    }
  }
  return commands;
}

std::string with_replacements(std::string_view text,
                              std::initializer_list<std::pair<char, std::string_view>> pairs) {
  std::string result;
  for (const char& c : text) {
    const auto* pair =
        std::find_if(pairs.begin(), pairs.end(), [&](const auto& each) { return each.first == c; });
    result += pair == pairs.end() ? std::string_view(&c, 1) : pair->second;
  }
  return result;
}

std::string roff(std::string_view text) {
  return "\\&" + with_replacements(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'|', "|\\:"}});
}

void write_man_page(Sink& out) {
  out.write(R"(.TH CLRPROBE 1 "" "clrprobe )" CLRPROBE_VERSION R"("
.nh
.ad l
.SH NAME
clrprobe \- trace a running .NET process with eBPF
.SH SYNOPSIS
.B clrprobe
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
Shows which methods of a .NET process allocate, throw, wait and use the processor.
The process needs no restart and no setting, and may be in a container.
Recording needs root; reading a saved recording does not.
Reports go to standard output or to files, and progress and warnings to standard error.
.SH COMMANDS
)");
  for (const auto& [command, options, arguments] : manual_commands()) {
    out.print(".SS {} [OPTION...]", roff(command->name));
    for (const ManualOption& argument : arguments) {
      out.print(" {}", argument.is_required ? argument.flags[0] : "[" + argument.flags[0] + "]");
    }
    out.print("{}\n{}.\n", command->starts_programs ? " [\\-\\- COMMAND...]" : "", roff(command->summary));
    for (const ManualOption& argument : arguments)
      out.print(".TP\n\\fI{}\\fR\n{}\n", argument.flags[0], roff(argument.help));
    for (const ManualOption& option : options) {
      out.print(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(fmt::format("{}", fmt::join(option.flags, ", "))),
                roff(option.placeholder), roff(option.help));
    }
    out.write(".PP\nExamples:\n.RS\n.EX\n");
    for (const std::string_view example : command->examples) out.print("{}\n", roff(example));
    out.write(".EE\n.RE\n");
  }
  out.write(R"(.SH EXIT STATUS
.TP
0
A result.
.TP
1
A failure.
.TP
2
Wrong usage.
.TP
3
Attached, but nothing was recorded.
.SH SEE ALSO
The manual in share/doc/clrprobe, under the prefix that clrprobe is installed in.
)");
}

void write_bash_completion(Sink& out) {
  const std::vector<ManualCommand> commands = manual_commands();
  out.write(R"(# Made by `clrprobe manual bash`. Where this offers nothing, bash completes file names.
_clrprobe() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=
    if ((COMP_CWORD == 1)); then
        words="--help --version)");
  for (const ManualCommand& entry : commands) out.print(" {}", entry.command->name);
  out.write(R"("
    elif [[ $previous == -p || $previous == --pid ]]; then
        words=$(cd /proc && echo [0-9]*)
    else
        case "${COMP_WORDS[1]} $previous $current" in
)");
  for (const auto& [command, options, arguments] : commands) {
    std::vector<std::string> flags;
    for (const ManualOption& option : options) {
      flags.insert(flags.end(), option.flags.begin(), option.flags.end());
      if (option.choices().empty()) continue;
      for (const std::string& flag : option.flags) {
        out.print("        \"{} {} \"*) words=\"{}\" ;;\n", command->name, flag,
                  fmt::join(option.choices(), " "));
      }
    }
    out.print("        \"{} \"*\" -\"*) words=\"{}\" ;;\n", command->name, fmt::join(flags, " "));
  }
  out.write(R"(        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _clrprobe clrprobe
)");
}

std::string zsh_text(std::string_view text) {
  return with_replacements(text, {{'\'', "'\\''"}, {'[', "\\["}, {']', "\\]"}, {':', "\\:"}, {'\\', "\\\\"}});
}

std::string zsh_value(const ManualOption& option) {
  if (option.placeholder.empty()) return "";
  if (!option.choices().empty()) return fmt::format(":choice:({})", fmt::join(option.choices(), " "));
  return fmt::format(":{}:{}", zsh_text(option.placeholder),
                     option.takes_path()           ? "_files"
                     : option.placeholder == "PID" ? "_pids"
                                                   : " ");
}

void write_zsh_completion(Sink& out) {
  const std::vector<ManualCommand> commands = manual_commands();
  out.write(
      "#compdef clrprobe\n# Made by `clrprobe manual zsh`.\n\nif ((CURRENT == 2)); then\n  local -a "
      "verbs=(\n");
  for (const ManualCommand& entry : commands)
    out.print("    '{}:{}'\n", entry.command->name, zsh_text(entry.command->summary));
  out.write("  )\n  _describe command verbs\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n");
  for (const auto& [command, options, arguments] : commands) {
    out.print("  {}) _arguments -S", command->name);
    for (const ManualOption& option : options) {
      for (const std::string& flag : option.flags)
        out.print(" \\\n    '*{}[{}]{}'", flag, zsh_text(option.help), zsh_value(option));
    }
    for (const ManualOption& argument : arguments) out.print(" \\\n    '{}'", zsh_value(argument));
    out.print("{} ;;\n", command->starts_programs ? " \\\n    '*:program:_files'" : "");
  }
  out.write("esac\n");
}

Action define_manual(Options& options) {
  const auto kind = std::make_shared<std::string>();
  options.choice("KIND", {"man", "bash", "zsh"}, *kind, "The man page, or a shell's completions");
  options.require("KIND");
  return [kind](const std::vector<std::string>&) {
    OutputFile out("-");
    (*kind == "man" ? write_man_page : *kind == "bash" ? write_bash_completion : write_zsh_completion)(out);
    out.commit();
    return ExitStatus::Result;
  };
}

}  // namespace

Command manual_command() {
  return {"manual", "", {"clrprobe manual man | man -l -"}, define_manual};
}

}  // namespace clrprobe
