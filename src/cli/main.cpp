#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>

#include <unistd.h>
#include <cstdio>
#include "base/resources.h"
#include "base/text.h"
#include "cli/command.h"
#include "runtime/events/near_names.h"

namespace clrprobe {
namespace {

std::string examples_text(const Command& command) {
  std::string text = "Examples:";
  for (const std::string_view example : command.examples) text += fmt::format("\n  {}", example);
  return text;
}

// Takes "-- COMMAND..." off the arguments of a command that starts programs.
std::vector<std::string> take_program(std::vector<std::string>& arguments) {
  const auto separator = std::ranges::find(arguments, "--");
  if (separator == arguments.end()) return {};
  const auto command = std::ranges::find(all_commands(), arguments.front(), &Command::name);
  if (command == all_commands().end() || !command->starts_programs) return {};
  std::vector<std::string> program(separator + 1, arguments.end());
  arguments.erase(separator, arguments.end());
  return program;
}

void require_known_command(const std::string& word) {
  if (word.starts_with('-')) return;
  std::vector<std::string_view> listed;
  for (const Command& command : all_commands()) {
    if (command.name == word) return;
    if (!command.summary.empty()) listed.push_back(command.name);
  }
  throw Error(fmt::format("unknown command '{}'; the nearest is '{}'", word, nearest_name(word, listed)),
              "see `clrprobe --help`", ExitStatus::Usage);
}

ExitStatus run(std::vector<std::string> arguments) {
  CLI::App app("Traces a running .NET process with eBPF: no restart, no setting, nothing put into it.",
               "clrprobe");
  app.set_version_flag("--version", "clrprobe " CLRPROBE_VERSION);
  app.footer(
      "Examples:\n  sudo clrprobe ps\n  sudo clrprobe alloc -p PID -d 10 -o alloc.html\n  clrprobe alloc "
      "--help");
  app.require_subcommand(0, 1);
  std::vector<std::pair<CLI::App*, Action>> actions;
  for (const Command& command : all_commands()) {
    CLI::App* subcommand = app.add_subcommand(std::string(command.name), std::string(command.summary));
    subcommand->footer(examples_text(command));
    // A command without a summary is for the build, not for users.
    if (command.summary.empty()) subcommand->group("");
    Options options(*subcommand);
    actions.emplace_back(subcommand, command.define(options));
  }

  if (!arguments.empty()) require_known_command(arguments.front());
  const std::vector<std::string> program = take_program(arguments);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitStatus::Result;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw Error(error.what(),
                fmt::format("see `clrprobe {}--help`", chosen.empty() ? "" : chosen[0]->get_name() + " "),
                ExitStatus::Usage);
  }
  for (const auto& [subcommand, action] : actions) {
    if (subcommand->parsed()) return action(program);
  }
  std::cerr << app.help();
  return ExitStatus::Usage;
}

void print_message(std::string_view message) {
  const char* erase_status_line = isatty(STDERR_FILENO) ? "\r\x1b[K" : "";
  std::fputs(fmt::format("{}clrprobe: {}\n", erase_status_line, printable(message)).c_str(), stderr);
}

}  // namespace

bool takes_process_id(Action (*define)(Options&)) {
  CLI::App app;
  Options options(app);
  const Action owner_of_values = define(options);
  return app.get_option_no_throw("-p") != nullptr;
}

int report_failure(const Error& error) {
  notify(error.what());
  if (!error.next_step().empty()) notify("next step: " + error.next_step());
  return static_cast<int>(error.status());
}

}  // namespace clrprobe

int main(int argc, char** argv) {
  using namespace clrprobe;
  set_message_sink(print_message);
  // A closed pipe or a size limit is a failed write, reported like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  raise_descriptor_limit();
  try {
    return static_cast<int>(run({argv + 1, argv + argc}));
  } catch (const Error& error) {
    return report_failure(error);
  } catch (const Exhausted& error) {
    return report_failure(Error(error.what(), error.next_step()));
  } catch (const std::bad_alloc&) {
    const Exhausted error(ENOMEM);
    return report_failure(Error(error.what(), error.next_step()));
  } catch (const std::exception& error) {
    return report_failure(Error(error.what()));
  }
}
