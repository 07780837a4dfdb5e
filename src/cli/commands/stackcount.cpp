#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <map>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/options/stream_options.h"
#include "cli/recording.h"
#include "record/events/stack_counter.h"
#include "report/numbers.h"
#include "runtime/discovery.h"

namespace clrprobe {
namespace {

// Each has BPF programs and a ring buffer of its own.
constexpr size_t max_counted_processes = 32;
constexpr uint64_t turn_of_all_processes_ns = 20 * ns_per_ms;

struct BccOptions {
  RecordingOptions recording;
  StackCountOptions counting;
  std::string pattern;
  bool timestamp = false;
  bool is_regex = false;
  bool per_process = false;
  bool kernel_only = false;
  bool user_only = false;
  bool delimited = false;
  bool folded = false;
};

struct CountedProcess {
  CountedProcess(const RecordingOptions& options, const BccOptions& bcc, const BccPattern& pattern,
                 const std::vector<std::string>& program)
      : recording(options, program, !program.empty() || pattern.means_runtime()),
        counter(recording.target(), pattern, bcc.counting, !program.empty()) {}

  Recording recording;
  StackCounter counter;
  bool is_gone = false;
};

// BCC's two layouts. A probe in user space has no kernel stack, so that part is always empty.
class BccReport {
 public:
  explicit BccReport(const BccOptions& options) : options_(options) {}

  void add(const Profile& profile) {
    for (const auto& [key, amount] : profile.samples()) {
      std::vector<std::string> frames =
          options_.kernel_only ? std::vector<std::string>() : frame_names(profile, key.stack);
      std::ranges::transform(frames, frames.begin(), printable);
      const std::string name = printable(profile.thread(key.thread).name);
      counts_[options_.folded ? folded_stack(name, frames) : text_stack(name, profile.info.pid, frames)] +=
          static_cast<uint64_t>(amount.count);
    }
    const Quality& more = profile.info.quality;
    quality_.samples += more.samples;
    quality_.lost_samples += more.lost_samples;
    quality_.cut_stacks += more.cut_stacks;
    quality_.broken_stacks += more.broken_stacks;
    quality_.unnamed_frames += more.unnamed_frames;
  }

  void print_interval(Sink& out) {
    if (!options_.folded) out.write("\n");
    if (options_.timestamp) out.print("{:%H:%M:%S}\n", fmt::localtime(std::time(nullptr)));
    std::vector<std::pair<uint64_t, std::string_view>> rising;
    rising.reserve(counts_.size());
    for (const auto& [stack, count] : counts_) rising.emplace_back(count, stack);
    std::ranges::sort(rising);
    for (const auto& [count, stack] : rising)
      out.print("{}{}\n{}", stack, count, options_.folded ? "" : "\n");
    out.flush();
    counts_.clear();
  }

  const Quality& quality() const { return quality_; }

 private:
  bool has_delimiter() const { return options_.delimited && !options_.kernel_only && !options_.user_only; }

  std::string folded_stack(const std::string& thread, std::vector<std::string> frames) const {
    frames.push_back(thread);
    std::ranges::reverse(frames);
    if (has_delimiter()) frames.emplace_back("-");
    for (std::string& frame : frames) std::ranges::replace(frame, ';', ':');
    return fmt::format("{} ", fmt::join(frames, ";"));
  }

  std::string text_stack(const std::string& thread, uint32_t pid,
                         const std::vector<std::string>& frames) const {
    std::string text = has_delimiter() ? "    --\n" : "";
    for (const std::string& frame : frames) text += fmt::format("  {}\n", frame);
    if (options_.per_process && !options_.recording.pid) text += fmt::format("    {} [{}]\n", thread, pid);
    return text + "    ";
  }

  const BccOptions& options_;
  std::map<std::string, uint64_t> counts_;
  Quality quality_;
};

std::vector<pid_t> dotnet_process_ids() {
  std::vector<pid_t> found;
  for (const DotnetProcess& process : find_dotnet_processes().processes) found.push_back(process.pid);
  if (found.empty()) throw Error("no .NET process is running", "name any other process with -p PID");
  if (found.size() > max_counted_processes) {
    throw Error(fmt::format("{} .NET processes are running, and the limit is {}", found.size(),
                            max_counted_processes),
                "choose one with -p PID; `clrprobe ps` lists them");
  }
  return found;
}

std::list<CountedProcess> choose_processes(const BccOptions& options,
                                           const std::vector<std::string>& program) {
  const BccPattern pattern(options.pattern, options.is_regex);
  std::list<CountedProcess> processes;
  if (options.recording.pid || !program.empty()) {
    processes.emplace_back(options.recording, options, pattern, program);
    return processes;
  }
  const std::vector<pid_t> pids = dotnet_process_ids();
  for (const pid_t pid : pids) {
    RecordingOptions one = options.recording;
    one.pid = pid;
    try {
      processes.emplace_back(one, options, pattern, program);
    } catch (const Error& error) {
      if (processes.empty() && pid == pids.back()) throw;
      notify(fmt::format("leaving out process {}: {}", pid, error.what()));
    }
  }
  return processes;
}

// Returns false if the recording has ended: by a signal, or with the last process.
bool count_until(std::list<CountedProcess>& processes, uint64_t deadline_ns) {
  Recording& first = processes.front().recording;
  const std::array descriptors = {first.signal_descriptor()};
  const auto is_gone = [](const CountedProcess& process) { return process.is_gone; };
  while (monotonic_ns() < deadline_ns) {
    for (CountedProcess& process : processes) {
      if (process.is_gone) continue;
      const uint64_t turn_end_ns =
          processes.size() == 1 ? deadline_ns : monotonic_ns() + turn_of_all_processes_ns / processes.size();
      process.is_gone =
          process.counter.session().run_until(turn_end_ns, descriptors) == PauseReason::TargetGone;
    }
    if (first.take_signals() || std::ranges::all_of(processes, is_gone)) return false;
  }
  return true;
}

ExitStatus count_stacks(BccOptions options, const std::vector<std::string>& program) {
  if (options.kernel_only && options.user_only) {
    throw Error("-K and -U exclude each other", "leave out both for all frames", ExitStatus::Usage);
  }
  if (options.kernel_only) notify("a probe in user space has no kernel stack, so -K leaves only the count");
  // BCC's folded layout has neither.
  if (options.folded) options.counting.with_addresses = options.counting.with_offsets = false;
  options.counting.is_one_of_many = !options.recording.pid && program.empty();
  OutputFile out("-");
  std::list<CountedProcess> processes = choose_processes(options, program);
  size_t functions = 0;
  for (CountedProcess& process : processes) {
    process.recording.start(process.counter.session(), process.counter.recorder());
    functions = std::max(functions, process.counter.function_count());
  }
  if (!options.folded)
    out.print("Tracing {} functions for \"{}\"... Hit Ctrl-C to end.\n", functions,
              printable(options.pattern));
  out.flush();

  BccReport report(options);
  const uint64_t end_ns = processes.front().recording.end_ns();
  const auto interval_ns =
      static_cast<uint64_t>(options.recording.interval_seconds.value_or(1e9) * ns_per_second);
  // A last sliver of an interval joins the one before it.
  const uint64_t sliver_ns = std::min(interval_ns / 10, 100 * ns_per_ms);
  bool goes_on = true;
  for (uint64_t due_ns = monotonic_ns() + interval_ns; goes_on; due_ns += interval_ns) {
    const bool is_last = due_ns + sliver_ns >= end_ns;
    goes_on = count_until(processes, is_last ? end_ns : std::max(due_ns, monotonic_ns() + 1000)) && !is_last;
    for (CountedProcess& process : processes) {
      if (!goes_on) process.counter.session().stop();
      report.add(process.counter.take_profile());
      process.recording.warn_of_missing_names();
    }
    report.print_interval(out);
  }
  if (!options.folded) out.write("Detaching...\n");
  out.commit();

  const Quality& quality = report.quality();
  if (quality.samples + quality.lost_samples == 0) throw processes.front().counter.recorder().why_empty();
  notify(fmt::format("{} stacks counted, {}", format_count(static_cast<double>(quality.samples)),
                     describe_shortfalls(quality)));
  return ExitStatus::Result;
}

Action define_stackcount(Options& options) {
  auto chosen = std::make_shared<BccOptions>();
  RecordingOptions& recording = chosen->recording;
  options.integer("-p,--pid", "PID", recording.pid, 1, INT32_MAX,
                  "Trace this process (default: every .NET process)");
  options.integer("-c,--cpu", "CPU", chosen->counting.cpu, 0, INT32_MAX, "Count only on this processor");
  options.number("-i,--interval", "SECONDS", recording.interval_seconds, 0.1, 1e9,
                 "Print and reset the counts this often");
  options.number("-D,--duration", "SECONDS", recording.duration_seconds, 0.001, 1e9, "Stop after this long");
  options.flag("-T,--timestamp", chosen->timestamp, "Print the time before each interval");
  options.flag("-r,--regexp", chosen->is_regex,
               "The name is a regular expression (default: * is the only wildcard)");
  options.flag("-s,--offset", chosen->counting.with_offsets, "Show offsets within functions");
  options.flag("-P,--perpid", chosen->per_process, "Count each process apart");
  options.flag("-K,--kernel-stacks-only", chosen->kernel_only, "Kernel stacks only");
  options.flag("-U,--user-stacks-only", chosen->user_only, "User stacks only");
  options.flag("-v,--verbose", chosen->counting.with_addresses, "Show addresses");
  options.flag("-d,--delimited", chosen->delimited, "Put a delimiter between the kernel and the user stack");
  options.flag("-f,--folded", chosen->folded, "One line for each stack, for flame graphs");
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
