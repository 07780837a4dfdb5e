#include "cli/recording.h"

#include <fmt/core.h>
#include <sys/signalfd.h>

#include <csignal>
#include <future>

#include "base/clock.h"
#include "kernel/kernel_support.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

constexpr uint64_t status_period_ns = 250 * ns_per_ms;
constexpr uint64_t writer_poll_ns = 10 * ns_per_ms;

uint64_t after_seconds(uint64_t start_ns, std::optional<double> seconds) {
  return seconds ? start_ns + static_cast<uint64_t>(*seconds * ns_per_second) : Recorder::never;
}

FileDescriptor take_over_signals(bool has_child) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&signals, signal);
  // Suspended, clrprobe could not keep its probes within their budget.
  for (const int signal : has_child ? std::vector{SIGUSR1, SIGUSR2} : std::vector{SIGTSTP})
    sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return FileDescriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

void show_status(Session& session, uint64_t elapsed_ns) {
  const std::string line =
      fmt::format("\r\x1b[K{:.0f} s, {} samples, {} lost; Ctrl-C ends it",
                  static_cast<double>(elapsed_ns) / ns_per_second,
                  format_count(session.profile().info.quality.samples), format_count(session.lost_samples()));
  std::fputs(line.c_str(), stderr);
}

void warn_of_losses(const Quality& quality) {
  if (quality.lost_samples > 0) {
    notify(fmt::format("{} samples were lost because they came faster than they could be read",
                       format_count(quality.lost_samples)));
  }
}

}  // namespace

void add_target_options(Options& options, RecordingOptions& values) {
  options.integer("-p,--pid", "PID", values.pid, 1, INT32_MAX,
                  "The process to trace; or start one with -- COMMAND");
  options.number("-d,--duration", "SECONDS", values.duration_seconds, 0.001, 1e9,
                 "Stop after this long (default: at Ctrl-C or the target's exit)");
}

void add_naming_options(Options& options, RecordingOptions& values) {
  options.flag("--native", values.native, "Show the runtime's own native frames too");
  options.flag("--lines", values.names.lines, "Add source lines, or IL offsets where there is no PDB");
  add_symbol_file_options(options, values);
}

void add_symbol_file_options(Options& options, RecordingOptions& values) {
  options.list("--pdb-path", "FOLDER", values.names.pdb_paths, "Look for PDBs here first; implies --lines");
  options.text("--perf-map", "FILE", values.names.perf_map, "A perf map to use instead of the target's own");
  options.list("--debug-file", "FILE", values.names.debug_files,
               "Symbols for a stripped native file, matched by build id");
}

void add_interval_option(Options& options, RecordingOptions& values) {
  options.number("-i,--interval", "SECONDS", values.interval_seconds, 0.1, 1e9,
                 "Write a report this often; put a time pattern such as %H%M%S in -o");
}

Recording::Recording(RecordingOptions options, const std::vector<std::string>& program, bool needs_runtime)
    : options_(std::move(options)) {
  if (options_.pid.has_value() == !program.empty()) {
    throw Error(program.empty() ? "no target was named" : "both -p and a command were given",
                "name one process with -p PID, or start one with -- COMMAND", ExitStatus::Usage);
  }
  for (const std::string& path : options_.names.debug_files) {
    if (access(path.c_str(), R_OK) != 0)
      throw system_error("cannot read the debug file " + path, errno, "check --debug-file");
  }
  signals_ = take_over_signals(!program.empty());
  TargetOptions target_options{.names = options_.names, .needs_runtime = needs_runtime};
  target_options.while_waiting = [this] {
    if (take_signals()) throw Error("interrupted while waiting for a .NET runtime to come up in the process");
  };
  if (!program.empty()) {
    require_kernel_support();
    child_.emplace(program);
    target_options.on_runtime_up = [this] { child_->send(SIGSTOP); };
  }
  target_.emplace(child_ ? child_->pid() : static_cast<pid_t>(*options_.pid), target_options);
}

bool Recording::take_signals() {
  bool ends = false;
  for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) == sizeof signal;) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGTSTP) notify("a recording cannot be suspended; Ctrl-C ends it");
    // What the terminal sends reaches the whole process group by itself.
    if (child_ && signal.ssi_code != SI_KERNEL) child_->send(number);
    if (number == SIGTSTP || number == SIGUSR1 || number == SIGUSR2) continue;
    if (child_) child_->note_asked_to_end();
    ends = true;
  }
  return ends;
}

void Recording::start(Session& session, Recorder& recorder) {
  session.start(recorder);
  end_ns_ = after_seconds(monotonic_ns(), options_.duration_seconds);
  const ProfileInfo& info = session.profile().info;
  notify(
      fmt::format("recording process {}{}", info.pid, info.runtime.empty() ? "" : " (" + info.runtime + ")"));
  warn_of_missing_names();
  if (child_) child_->send(SIGCONT);
}

void Recording::warn_of_missing_names() {
  for (const std::string& warning : target_->symbolizer().warnings()) {
    if (warnings_given_.insert(warning).second) notify(warning);
  }
}

ExitStatus Recording::run(Session& session, Recorder& recorder,
                          const std::function<void(const Profile&)>& write, bool with_status_line) {
  start(session, recorder);
  const uint64_t start_ns = monotonic_ns();
  const bool shows_status = with_status_line && isatty(STDERR_FILENO);

  const auto take_profile = [&] {
    Profile profile = session.take_profile();

    if (shows_status) std::fputs("\r\x1b[K", stderr);
    warn_of_losses(profile.info.quality);
    warn_of_missing_names();
    return profile;
  };
  // A slow disk or a reader that has paused must not keep the recorder from taking its probes away.
  std::future<void> writing;

  const std::array descriptors = {signals_.get()};
  for (uint64_t interval_end_ns = after_seconds(start_ns, options_.interval_seconds);;) {
    const uint64_t status_ns = shows_status ? monotonic_ns() + status_period_ns : Recorder::never;
    const uint64_t report_ns = writing.valid() ? monotonic_ns() + writer_poll_ns : interval_end_ns;
    const PauseReason reason = session.run_until(std::min({end_ns_, report_ns, status_ns}), descriptors);
    if (reason == PauseReason::TargetGone) {
      notify(fmt::format("process {} has exited or become another program", target_->process().pid()));
    }
    const uint64_t now_ns = monotonic_ns();
    if (reason == PauseReason::TargetGone || reason == PauseReason::RecorderDone || take_signals() ||
        now_ns >= end_ns_)
      break;
    if (writing.valid()) {
      if (writing.wait_for(std::chrono::seconds(0)) != std::future_status::timeout) writing.get();
    } else if (now_ns >= interval_end_ns) {
      writing = std::async(std::launch::async | std::launch::deferred, write, take_profile());
      while (interval_end_ns <= now_ns)
        interval_end_ns = after_seconds(interval_end_ns, options_.interval_seconds);
    } else if (shows_status) {
      show_status(session, now_ns - start_ns);
    }
  }
  session.stop();
  if (writing.valid()) writing.get();
  if (const Profile last = take_profile(); recorder.has_result(last)) write(last);
  if (!session.has_had_result()) {
    const Process& process = target_->process();
    if (status_field(process.read_proc_file("status"), "State").ends_with("(stopped)")) {
      notify(fmt::format("process {0} is stopped; `kill -CONT {0}` lets it go on", process.pid()));
    }
    throw session.why_empty();
  }
  return ExitStatus::Result;
}

}  // namespace clrprobe
