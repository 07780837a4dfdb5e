#include "cli/recording/recording.h"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <future>

#include "base/clock.h"
#include "kernel/kernel_support.h"
#include "profile/merge.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

constexpr uint64_t status_period_ns = 250 * ns_per_ms;
constexpr uint64_t writer_poll_ns = 10 * ns_per_ms;
constexpr uint32_t max_live_descendants = 256;

uint64_t after_seconds(uint64_t start_ns, std::optional<double> seconds) {
  return seconds ? start_ns + static_cast<uint64_t>(*seconds * ns_per_second) : Recorder::never;
}

void warn_of_losses(const Quality& quality) {
  if (quality.lost_samples > 0) {
    notify(fmt::format("{} samples were lost because they came faster than they could be read",
                       format_count(quality.lost_samples)));
  }
}

RecordingOptions checked(RecordingOptions options, const std::vector<std::string>& program) {
  if (options.pids.empty() == program.empty()) {
    throw Error(program.empty() ? "no target was named" : "both -p and a command were given",
                "name one process with -p PID, or start one with -- COMMAND", ExitStatus::Usage);
  }
  if (options.passes_exit_code && program.empty()) {
    throw Error("--exit-code needs a command that clrprobe starts", "put it after --, in place of -p",
                ExitStatus::Usage);
  }
  if (options.pids.size() > MAX_TARGETS - max_live_descendants) {
    throw Error(fmt::format("{} processes are too many; the limit is {}", options.pids.size(),
                            MAX_TARGETS - max_live_descendants),
                "name fewer with -p", ExitStatus::Usage);
  }
  if (options.pids.size() > 1 && !options.names.perf_map.empty()) {
    throw Error("a perf map fits one process, and there are several",
                "name one with -p, or leave out --perf-map", ExitStatus::Usage);
  }
  for (const std::string& path : options.names.debug_files) {
    if (access(path.c_str(), R_OK) != 0)
      throw system_error("cannot read the debug file " + path, errno, "check --debug-file");
  }
  return options;
}

EngineOptions engine_options_for(const RecordingOptions& options, const std::vector<Kind>& kinds) {
  const auto roots = static_cast<uint32_t>(std::max<size_t>(options.pids.size(), 1));
  return {.kinds = kinds,
          .max_targets = roots + (options.children ? max_live_descendants : 0),
          .finds_descendants = !options.pids_are_found};
}

}  // namespace

Recording::Recording(RecordingOptions options, const std::vector<std::string>& program,
                     const std::vector<Kind>& kinds)
    : options_(checked(std::move(options), program)),
      signals_(!program.empty()),
      engine_(engine_options_for(options_, kinds)),
      roster_(options_, engine_, std::ranges::any_of(kinds, &Kind::needs_runtime)) {
  if (!program.empty()) launch(program);
  try {
    for (const pid_t pid : child_ ? std::vector{child_->pid()} : options_.pids) {
      roster_.add_root(pid, child_.has_value());
      if (options_.children) error_of([&] { parents_.emplace_back(pid); });
    }
    wait_for_first_target();
  } catch (const Error& error) {
    note_own_exit();
    throw Error(error.what(), error.next_step(),
                own_exit_status_ ? conclude_with(error.status()) : error.status());
  }
  start_ns_ = monotonic_ns();
  end_ns_ = after_seconds(start_ns_, options_.duration_seconds);
}

void Recording::launch(const std::vector<std::string>& program) {
  require_kernel_support();
  // Its own children may come at once.
  engine_.follow(getpid());
  child_.emplace(program);
}

void Recording::wait_for_first_target() {
  do {
    run_engine_until(Recorder::never, {});
    if (!roster_.has_started() && signals_.take(child_ ? &*child_ : nullptr))
      throw Error("interrupted while waiting for a .NET runtime to come up in the process");
  } while (!roster_.has_started() && engine_.has_targets());
  if (roster_.has_started()) return;
  if (parents_.empty()) roster_.refuse();
  notify(fmt::format("recording the .NET processes that process {} starts", parents_.front().pid()));
}

bool Recording::has_something_to_record() const {
  return options_.children ? !parents_.empty() : engine_.has_targets();
}

void Recording::run_engine_until(uint64_t deadline_ns, std::span<const int> descriptors) {
  std::vector<int> all(descriptors.begin(), descriptors.end());
  all.push_back(signals_.descriptor());
  for (const Process& parent : parents_) all.push_back(parent.pidfd().get());
  roster_.handle(engine_.run_until(deadline_ns, all));
  parents_.remove_if([](const Process& parent) { return parent.has_exited(); });
}

bool Recording::advance(uint64_t deadline_ns, std::span<const int> descriptors) {
  if (!has_something_to_record()) return false;
  run_engine_until(std::min(deadline_ns, end_ns_), descriptors);
  return has_something_to_record() && !signals_.take(child_ ? &*child_ : nullptr) && monotonic_ns() < end_ns_;
}

void Recording::stop() {
  const bool has_ended_by_itself = !has_something_to_record();
  roster_.handle(engine_.stop());
  if (has_ended_by_itself) note_own_exit();
}

void Recording::note_own_exit() {
  // A large process takes a while from losing its memory to being gone.
  constexpr int patience_ms = 10'000;
  if (!child_) return;
  // Ctrl-C reaches the command too, which may exit before we have looked.
  signals_.take(&*child_);
  if (!child_->was_asked_to_end()) own_exit_status_ = child_->wait(child_->is_ending() ? patience_ms : 0);
}

std::optional<Recorded> Recording::take_interval() {
  Recorded whole;
  std::vector<Profile> parts;
  for (Recorded& part : engine_.take_interval()) {
    if (!options_.prints_notes || !part.has_result) roster_.warn(part.warnings);
    whole.has_result |= part.has_result;
    parts.push_back(std::move(part.profile));
  }
  if (parts.empty()) return std::nullopt;
  std::ranges::stable_sort(parts, {}, [](const Profile& part) { return part.info.start_unix_ns; });
  whole.profile = roster_.is_single() ? std::move(parts.front()) : merge_processes(std::move(parts));
  std::ranges::move(roster_.take_notes(), std::back_inserter(whole.profile.info.notes));
  if (!options_.interval_seconds) whole.profile.info.exit_status = own_exit_status_;
  warn_of_losses(whole.profile.info.quality);
  has_result_ |= whole.has_result;
  return whole;
}

// A disk may have room again for the next interval, but a reader that has gone does not come back.
bool Recording::survives_failed_write(const std::function<void()>& finish_writing) {
  const std::optional<Error> error = error_of(finish_writing);
  if (!error) return true;
  has_failed_write_ = true;
  const bool goes_on = error->error_number() != EPIPE;
  notify(fmt::format("{}{}", error->what(),
                     goes_on ? "; this interval is lost, and the recording goes on" : ""));
  return goes_on;
}

void Recording::show_status() const {
  const Quality progress = engine_.progress();
  const std::string line =
      fmt::format("\r\x1b[K{:.0f}{} s, {} samples, {} lost; Ctrl-C ends it",
                  static_cast<double>(monotonic_ns() - start_ns_) / ns_per_second,
                  options_.duration_seconds ? fmt::format(" of {:.0f}", *options_.duration_seconds) : "",
                  format_count(progress.samples), format_count(progress.lost_samples));
  std::fputs(line.c_str(), stderr);
}

void Recording::run(const ReportTerms& terms) {
  const bool shows_status = terms.has_status_line && isatty(STDERR_FILENO);
  const auto take = [&] {
    if (shows_status) std::fputs("\r\x1b[K", stderr);
    return take_interval();
  };
  // A last sliver of an interval joins the one before it.
  const uint64_t sliver_ns = std::min(after_seconds(0, options_.interval_seconds) / 10, 100 * ns_per_ms);
  const auto next_end = [&](uint64_t begin_ns) {
    const uint64_t due_ns = after_seconds(begin_ns, options_.interval_seconds);
    return due_ns >= end_ns_ - std::min(end_ns_, sliver_ns) ? Recorder::never : due_ns;
  };

  // A slow disk or a reader that has paused must not keep the recorders from taking their probes away.
  std::future<void> writing;
  bool has_reader = true;
  for (uint64_t interval_end_ns = next_end(start_ns_); has_reader;) {
    const uint64_t status_ns = shows_status ? monotonic_ns() + status_period_ns : Recorder::never;
    if (!advance(std::min(status_ns, writing.valid() ? monotonic_ns() + writer_poll_ns : interval_end_ns)))
      break;
    const uint64_t now_ns = monotonic_ns();
    if (writing.valid()) {
      if (writing.wait_for(std::chrono::seconds(0)) != std::future_status::timeout)
        has_reader = survives_failed_write([&] { writing.get(); });
    } else if (now_ns >= interval_end_ns) {
      if (auto interval = take())
        writing =
            std::async(std::launch::async | std::launch::deferred, terms.write, std::move(interval->profile));
      while (interval_end_ns <= now_ns) interval_end_ns = next_end(interval_end_ns);
    } else if (shows_status) {
      show_status();
    }
  }
  stop();
  if (writing.valid()) has_reader = survives_failed_write([&] { writing.get(); });
  if (const auto last = take(); last && has_reader && (last->has_result || terms.writes_empty_end))
    terms.write(last->profile);
}

std::vector<Recorded> Recording::run_all() {
  const bool shows_status = isatty(STDERR_FILENO);
  while (advance(monotonic_ns() + status_period_ns)) {
    if (shows_status) show_status();
  }
  if (shows_status) std::fputs("\r\x1b[Kreading the heap", stderr);
  stop();
  if (shows_status) std::fputs("\r\x1b[K", stderr);
  return engine_.take_interval();
}

std::optional<ExitStatus> Recording::status_to_pass_on() {
  constexpr int signal_poll_ms = 50;
  if (!child_) return std::nullopt;
  std::optional<int> status = own_exit_status_;
  if (options_.passes_exit_code) {
    while (!(status = child_->wait(signal_poll_ms))) signals_.take(&*child_);
  }
  if (status.value_or(0) == 0) return std::nullopt;
  notify(fmt::format("the command failed, with status {}{}", status.value_or(0),
                     options_.passes_exit_code ? "" : "; --exit-code makes that clrprobe's status too"));
  return options_.passes_exit_code ? std::optional(static_cast<ExitStatus>(status.value_or(0)))
                                   : std::nullopt;
}

ExitStatus Recording::conclude_with(ExitStatus own) {
  return status_to_pass_on().value_or(own);
}

ExitStatus Recording::conclude() {
  ExitStatus status = ExitStatus::Result;
  if (const auto error = error_of([&] { status = roster_.conclude(has_result_ || has_failed_write_); }))
    throw Error(error->what(), error->next_step(), conclude_with(error->status()));
  return conclude_with(has_failed_write_ ? ExitStatus::Failure : status);
}

ExitStatus record_profile(RecordingOptions options, OutputOptions output,
                          const std::vector<std::string>& program, Kind kind) {
  output.filter.processes |= options.pids.size() > 1;
  output.shows_all_frames = options.native;
  Outputs outputs(output, options.interval_seconds.has_value());
  options.names.implies_lines |= outputs.wants_lines(kind.profile);
  options.prints_notes = outputs.prints_text();
  kind.wants_logical_stacks |= outputs.wants_logical_stacks() && !options.native;
  Recording recording(options, program, kind);
  if (const auto error = error_of(
          [&] { recording.run({.write = [&](const Profile& profile) { outputs.write(profile); }}); })) {
    // The command's failure is the graver one, and may be why a filter left nothing.
    if (!options.passes_exit_code) throw Error(*error);
    throw Error(error->what(), error->next_step(), recording.conclude_with(error->status()));
  }
  return recording.conclude();
}

}  // namespace clrprobe
