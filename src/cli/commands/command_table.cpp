#include "cli/command.h"

namespace clrprobe {

// Each is defined in the file of its name.
Command overview_command();
Command alloc_command();
Command heap_command();
Command leaks_command();
Command exceptions_command();
Command locks_command();
Command waits_command();
Command cpu_command();
Command offcpu_command();
Command annotate_command();
Command calls_command();
Command gc_command();
Command events_command();
Command trace_command();
Command stackcount_command();
Command ps_command();
Command doctor_command();
Command top_command();
Command agent_command();
Command report_command();
Command diff_command();
Command manual_command();
Command visit_command();

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = {
      overview_command(), alloc_command(),  heap_command(),   leaks_command(),  exceptions_command(),
      locks_command(),    waits_command(),  cpu_command(),    offcpu_command(), annotate_command(),
      calls_command(),    gc_command(),     events_command(), trace_command(),  stackcount_command(),
      ps_command(),       doctor_command(), top_command(),    agent_command(),  report_command(),
      diff_command(),     manual_command(), visit_command(),
  };
  return commands;
}

}  // namespace clrprobe
