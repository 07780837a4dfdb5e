#include "cli/command.h"

namespace clrprobe {

// Each is defined in the file of its name.

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = {};
  return commands;
}

}  // namespace clrprobe
