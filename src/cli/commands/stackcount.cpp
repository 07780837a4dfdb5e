#include "base/text.h"
#include "cli/command.h"
#include "cli/recording/recording.h"
#include "profile/merge.h"
#include "record/events/stack_counter.h"
#include "report/files/output_file.h"
#include "report/numbers.h"
#include "report/streams/bcc_writer.h"
#include "report/streams/stream_text.h"
#include "runtime/discovery.h"
#include "runtime/events/event_index.h"

namespace clrprobe {
namespace {

struct BccOptions {
  RecordingOptions recording;
  StackCountOptions counting;
  std::string pattern;
  bool is_regex = false;
  BccLayout layout;
};

std::vector<pid_t> dotnet_process_ids() {
  std::vector<pid_t> found;
  for (const DotnetProcess& process : find_dotnet_processes().processes) found.push_back(process.pid);
  if (found.empty()) throw Error("no .NET process is running", "name any other process with -p PID");

  return found;
}

ExitStatus count_stacks(BccOptions options, const std::vector<std::string>& program) {
  BccLayout& layout = options.layout;
  if (layout.kernel_only && layout.user_only) {
    throw Error("-K and -U exclude each other", "leave out both for all frames", ExitStatus::Usage);
  }
  if (layout.kernel_only) notify("a probe in user space has no kernel stack, so -K leaves only the count");
  // BCC's folded layout has neither.
  if (layout.folded) options.counting.with_addresses = options.counting.with_offsets = false;
  // Nor does it name the one process of -p.
  layout.per_process &= options.recording.pids.size() != 1 || options.recording.children;
  const BccPattern pattern(options.pattern, options.is_regex);
  options.recording.pids_are_found = options.recording.pids.empty() && program.empty();
  if (options.recording.pids_are_found) {
    if (options.recording.children)
      throw Error("--children needs a parent", "add -p PID, or -- COMMAND", ExitStatus::Usage);
    options.recording.pids = dotnet_process_ids();
  }

  OutputFile out("-");
  size_t functions = 0;
  options.counting.on_matched = [&](size_t count) { functions = std::max(functions, count); };
  Recording recording(options.recording, program, stack_count_kind(pattern, options.counting));
  if (!layout.folded)
    out.print("Tracing {} functions for \"{}\"... Hit Ctrl-C to end.\n", functions,
              printable(options.pattern));
  out.flush();

  Quality quality;
  const auto write = [&](const Profile& profile) {
    quality += profile.info.quality;
    write_bcc_interval(profile, layout, out);
  };
  recording.run({.write = write, .has_status_line = false, .writes_empty_end = true});
  if (!layout.folded) out.write("Detaching...\n");
  out.commit();

  const ExitStatus status = recording.conclude();
  notify(fmt::format("{} stacks counted, {}", format_count(static_cast<double>(quality.samples)),
                     describe_shortfalls(quality)));
  return status;
}

Action define_stackcount(Options& options) {
  auto chosen = std::make_shared<BccOptions>();
  RecordingOptions& recording = chosen->recording;
  options.process_ids(recording.pids, true, "Trace this process; may repeat (default: every .NET process)");
  add_children_option(options, recording);
  add_exit_code_option(options, recording);
  options.integer("-c,--cpu", "CPU", chosen->counting.cpu, 0, INT32_MAX, "Count only on this processor");
  options.number("-i,--interval", "SECONDS", recording.interval_seconds, 0.1, 1e9,
                 "Print and reset the counts this often");
  options.number("-D,--duration", "SECONDS", recording.duration_seconds, 0.001, 1e9, "Stop after this long");
  options.flag("-T,--timestamp", chosen->layout.timestamp, "Print the time before each interval");
  options.flag("-r,--regexp", chosen->is_regex,
               "The name is a regular expression (default: * is the only wildcard)");
  options.flag("-s,--offset", chosen->counting.with_offsets, "Show offsets within functions");
  options.flag("-P,--perpid", chosen->layout.per_process, "Count each process apart");
  options.flag("-K,--kernel-stacks-only", chosen->layout.kernel_only, "Kernel stacks only");
  options.flag("-U,--user-stacks-only", chosen->layout.user_only, "User stacks only");
  options.flag("-v,--verbose", chosen->counting.with_addresses, "Show addresses");
  options.flag("-d,--delimited", chosen->layout.delimited,
               "Put a delimiter between the kernel and the user stack");
  options.flag("-f,--folded", chosen->layout.folded, "One line for each stack, for flame graphs");
  options.flag("--enable-events", chosen->counting.enable_events,
               "Open shut gates, by a session over the diagnostics socket");
  options.text("--perf-map", "FILE", recording.names.perf_map,
               "A perf map to use instead of the target's own");
  options.list("--debug-file", "FILE", recording.names.debug_files,
               "Symbols for a stripped native file, matched by build id");
  options.text("PATTERN", "", chosen->pattern,
               "LIB:FUNC, p:LIB:FUNC or u:LIB:PROBE; coreclr is the mapped runtime");
  options.require("PATTERN");
  return [chosen](const std::vector<std::string>& program) { return count_stacks(*chosen, program); };
}

std::string check_stackcount(const Runtime& runtime) {
  const EventIndex index(runtime);
  return "symbols, and events by their tracepoint records";
}

}  // namespace

Command stackcount_command() {
  return {.name = "stackcount",
          .summary = "Count the stacks that reach a function or a runtime event, as BCC's stackcount does",
          .examples = {"sudo clrprobe stackcount -p 1234 -f 'coreclr:EventXplatEnabledGCAllocationTick*'",
                       "sudo clrprobe stackcount -p 1234 -D 10 c:malloc"},
          .define = define_stackcount,
          .starts_programs = true,
          .check = check_stackcount};
}

}  // namespace clrprobe
