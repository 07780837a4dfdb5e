#include "cli/recording/roster.h"

#include <fmt/format.h>
#include <utility>

#include "base/clock.h"

namespace clrprobe {
namespace {

// A runtime takes 10 to 70 ms from its first thread to the program's Main.
constexpr uint64_t unnoticed_lateness_ns = 50 * ns_per_ms;
constexpr size_t max_process_notes = 10;

std::string how_it_ended(const EngineEvent& event) {
  if (event.new_program.empty()) return fmt::format("process {} has exited", event.pid);
  return fmt::format("process {} has become another program, {}", event.pid, event.new_program);
}

void notify_if_stopped(pid_t pid) {
  error_of([pid] {
    if (Process(pid).is_stopped())
      notify(fmt::format("process {0} is stopped; `kill -CONT {0}` lets it go on", pid));
  });
}

}  // namespace

void Roster::add_root(pid_t pid, bool is_launched) {
  roots_.insert(pid);
  if (is_launched) launched_ = pid;
  // A PID that is wrong fails here, before anything is loaded.
  engine_.add(pid, {.names = options_.names,
                    .needs_runtime = needs_runtime_,
                    .waits_for_runtime = is_launched,
                    .is_held = is_launched});
  if (!options_.children || is_launched || !engine_.is_target(pid)) return;
  engine_.follow(pid);
  for (const pid_t descendant : descendants_of(pid)) {
    error_of([&] { engine_.follow(descendant); });
    if (is_dotnet(descendant)) add_descendant(descendant, false);
  }
}

void Roster::add_descendant(pid_t pid, bool is_new) {
  SymbolizerOptions names = options_.names;
  // Its addresses are those of one process.
  names.perf_map.clear();
  engine_.add(pid, {.names = names, .is_new = is_new});
}

void Roster::handle(const std::vector<EngineEvent>& events) {
  for (const EngineEvent& event : events) {
    if (event.type == EngineEvent::Type::Started) on_start(event);
    if (event.type == EngineEvent::Type::Failed && event.error) on_failure(event, *event.error);
    if (event.type == EngineEvent::Type::Ended) on_end(event);
    if (event.type == EngineEvent::Type::Descendant) on_descendant(event);
  }
}

void Roster::on_start(const EngineEvent& event) {
  has_started_ = true;
  notify(fmt::format("recording process {}{}", event.pid,
                     event.runtime.empty() ? "" : " (" + event.runtime + ")"));
  warn(event.warnings);
  const auto seen = seen_ns_.extract(event.pid);
  const uint64_t late_ns = seen ? event.seen_ns - seen.mapped() : 0;
  if (event.may_have_run_main || late_ns > unnoticed_lateness_ns)
    note(fmt::format("up to the first {} ms of process {} are missing: it ran while it was attached",
                     late_ns / ns_per_ms, event.pid));
}

void Roster::on_failure(const EngineEvent& event, const Error& error) {
  // A script or a shell is there for what it starts, and a short one may be over before it is looked at.
  if (options_.children && roots_.contains(event.pid) &&
      (event.is_not_dotnet ||
       (launched_ == event.pid && !event.has_started && error_of([&] { const Process look(event.pid); }))))
    return;
  last_failure_ = error;
  if (failures_.size() < max_process_notes) failures_.push_back(error);
  has_named_failure_ |= is_named(event.pid);
  if (is_single()) return;
  const std::string text =
      event.has_started ? fmt::format("process {} was not recorded to the end: {}", event.pid, error.what())
                        : fmt::format("leaving out process {}: {}", event.pid, error.what());
  notify(text);
  if (is_named(event.pid) && !error.next_step().empty()) notify("next step: " + error.next_step());
  note(text);
}

void Roster::on_end(const EngineEvent& event) {
  seen_ns_.erase(event.pid);
  if (event.is_gone && is_named(event.pid)) {
    // The last is told at the end, when a live table has left the screen.
    if (is_single()) {
      how_last_ended_ = how_it_ended(event);
    } else {
      notify(how_it_ended(event));
    }
  }
  if (!event.error) return;
  if (event.error->status() == ExitStatus::Failure) return on_failure(event, *event.error);
  if (!why_empty_ || is_named(event.pid)) why_empty_ = event.error;
  if (is_named(event.pid) && !is_single()) note(fmt::format("process {} has no samples", event.pid));
}

void Roster::on_descendant(const EngineEvent& event) {
  if (options_.children) {
    seen_ns_[event.pid] = event.seen_ns;
    return add_descendant(event.pid, true);
  }
  if (roots_.contains(event.pid)) return;
  ++unrecorded_descendants_;
  if (!std::exchange(has_named_flag_, true))
    notify(fmt::format("the target started .NET process {}, which is not recorded; {}", event.pid,
                       how_to_record_descendants()));
}

std::string Roster::how_to_record_descendants() const {
  return options_.takes_several ? "add --children" : "name it with -p, since this command has no --children";
}

void Roster::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (warnings_given_.insert(warning).second) notify(warning);
  }
}

void Roster::note(const std::string& text) {
  if (notes_.size() < max_process_notes) {
    notes_.push_back(text);
  } else {
    ++further_notes_;
  }
}

std::vector<std::string> Roster::take_notes() {
  std::vector<std::string> notes = std::exchange(notes_, {});
  if (const size_t count = std::exchange(further_notes_, 0))
    notes.push_back(fmt::format("{} more processes are missing, wholly or in part", count));
  if (const size_t count = std::exchange(unrecorded_descendants_, 0))
    notes.push_back(fmt::format("the target started {} .NET process{} not recorded; {}", count,
                                count == 1 ? ", which is" : "es, which are", how_to_record_descendants()));
  const uint64_t unfollowed = engine_.unfollowed_descendants();
  if (const uint64_t count = unfollowed - std::exchange(noted_unfollowed_, unfollowed);
      count > 0 && options_.children)
    notes.push_back(
        fmt::format("{} child processes came while too many were alive, and were not looked at", count));
  return notes;
}

void Roster::refuse() const {
  if (last_failure_) throw Error(*last_failure_);
  throw Error(fmt::format("nothing was recorded: process {} is not .NET, and started no .NET process",
                          *roots_.begin()),
              "`clrprobe ps` lists the .NET processes", ExitStatus::NothingRecorded);
}

ExitStatus Roster::conclude(bool has_result) const {
  if (!how_last_ended_.empty()) notify(how_last_ended_);
  if (!has_result) {
    for (const pid_t pid : roots_) notify_if_stopped(pid);
    if (why_empty_ && !has_named_failure_) throw Error(*why_empty_);
    refuse();
  }
  // What was recorded has been written, but a script must not take it for the whole.
  if (is_single() && last_failure_) throw Error(*last_failure_);
  return has_named_failure_ ? ExitStatus::Failure : ExitStatus::Result;
}

}  // namespace clrprobe
