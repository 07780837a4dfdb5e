#include "cli/command.h"

namespace clrprobe {

// Each is defined in the file of its name.
Command alloc_command();
Command ps_command();
Command doctor_command();
Command top_command();
Command report_command();
Command diff_command();
Command manual_command();

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = {
      alloc_command(),
      ps_command(),
      doctor_command(),
      top_command(),
      report_command(),
      diff_command(),
      manual_command(),
  };
  return commands;
}

}  // namespace clrprobe
