#include <csignal>

#include "cli/command.h"
#include "cli/options/output_options.h"
#include "heap/snapshot.h"
#include "symbols/target.h"

namespace clrprobe {
namespace {

struct HeapArguments {
  std::vector<pid_t> pids;
  bool pause = false;
  bool no_paths = false;
  OutputOptions output;
};

ExitStatus run_heap(const HeapArguments& arguments) {
  if (arguments.pause && arguments.no_paths)
    throw Error("--pause is for exact paths, and --no-paths leaves them out", "give only one of the two",
                ExitStatus::Usage);
  Outputs outputs(arguments.output);
  // The target would stay stopped for as long as clrprobe did.
  if (arguments.pause) {
    for (const int stop : {SIGTSTP, SIGTTIN, SIGTTOU}) std::signal(stop, SIG_IGN);
  }
  Target target(arguments.pids.front(), {});
  target.wait_until_ready();
  const GcAddresses gc = find_gc_addresses(target.runtime());
  outputs.write(
      take_snapshot(target, gc, {.pauses = arguments.pause, .wants_paths = !arguments.no_paths}).profile);
  return ExitStatus::Result;
}

Action define_heap(Options& options) {
  const auto arguments = std::make_shared<HeapArguments>();
  options.process_ids(arguments->pids, false, "The process whose heap to read");
  options.require("--pid");
  options.flag("--pause", arguments->pause, "Stop the process while its heap is read, for an exact snapshot");
  options.flag("--no-paths", arguments->no_paths,
               "Only count objects by type, garbage included; quicker, and needs no memory");
  add_output_options(options, arguments->output);
  return [arguments](const std::vector<std::string>&) { return run_heap(*arguments); };
}

std::string check_heap(const Runtime& runtime) {
  return find_gc_addresses(runtime).has_regions() ? "a heap of regions" : "a heap of segments";
}

}  // namespace

Command heap_command() {
  return {
      .name = "heap",
      .summary = "What is on the managed heap now, and what holds it",
      .examples = {"sudo clrprobe heap -p 1234", "sudo clrprobe heap -p 1234 -o heap.html -o before.pb.gz"},
      .define = define_heap,
      .check = check_heap};
}

}  // namespace clrprobe
