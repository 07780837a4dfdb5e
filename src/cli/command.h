#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "cli/options/options.h"

namespace clrprobe {

class Runtime;

// Runs a command once its options are parsed. `program` is what followed "--".
using Action = std::function<ExitStatus(const std::vector<std::string>& program)>;

struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> examples;
  // Adds the options, bound to state that the returned action owns.
  Action (*define)(Options&) = nullptr;
  // Whether "-- COMMAND..." starts a program. Otherwise "--" only ends the options.
  bool starts_programs = false;
  // For doctor: the route by which the command would work on this runtime. Throws the cause and the cure.
  std::string (*check)(const Runtime&) = nullptr;
};

// Whether the options that it adds have -p.
bool takes_process_id(Action (*define)(Options&));

// Prints its cause and its next step, and gives its exit status.
int report_failure(const Error& error);

// In the order that --help lists them.
const std::vector<Command>& all_commands();

}  // namespace clrprobe
