#pragma once

#include <functional>
#include <list>
#include <optional>
#include <span>

#include "cli/options/output_options.h"
#include "cli/options/recording_options.h"
#include "cli/recording/roster.h"
#include "cli/recording/signals.h"
#include "process/child.h"
#include "record/engine/engine.h"

namespace clrprobe {

struct ReportTerms {
  // An interval's profile is written on another thread, while the recording goes on.
  std::function<void(const Profile&)> write;
  bool has_status_line = true;  // Not for a command that prints as it goes.
  bool writes_empty_end = false;
};

// What every recording command does around the engine: finds or starts the targets, takes the signals, shows
// progress, and ends with a whole report.
class Recording {
 public:
  // `program` is what followed "--". Returns once a process is being recorded, or children are waited for.
  Recording(RecordingOptions options, const std::vector<std::string>& program, const Kind& kind)
      : Recording(std::move(options), program, std::vector{kind}) {}
  Recording(RecordingOptions options, const std::vector<std::string>& program,
            const std::vector<Kind>& kinds);

  // Records to the end, and writes each interval.
  void run(const ReportTerms& terms);
  // Then: throws the reason if there was no result, or if the only target failed.
  ExitStatus conclude();
  // In its place: that status, unless --exit-code has the command's to pass on.
  ExitStatus conclude_with(ExitStatus own);
  // In place of those two, for several kinds of one process: what each has recorded, and why any could not.
  std::vector<Recorded> run_all();
  const std::vector<Error>& failures() const { return roster_.failures(); }

  // The parts of run(). The first returns by the deadline, or when a descriptor is readable, and says whether
  // the recording goes on.
  bool advance(uint64_t deadline_ns, std::span<const int> descriptors = {});
  // Nothing if no process was recorded in the interval.
  std::optional<Recorded> take_interval();
  void stop();

 private:
  void launch(const std::vector<std::string>& program);
  void wait_for_first_target();
  bool has_something_to_record() const;
  void run_engine_until(uint64_t deadline_ns, std::span<const int> descriptors);
  bool survives_failed_write(const std::function<void()>& finish_writing);
  void show_status() const;
  void note_own_exit();
  std::optional<ExitStatus> status_to_pass_on();

  RecordingOptions options_;
  Signals signals_;
  std::optional<Child> child_;
  Engine engine_;  // After the child, so that its probes are gone before the child is asked to end.
  Roster roster_;
  std::list<Process> parents_;  // With --children: the roots that are alive.
  uint64_t start_ns_ = 0;
  uint64_t end_ns_ = Recorder::never;
  std::optional<int> own_exit_status_;  // If the command that we started ended the recording by its exit.
  bool has_result_ = false;
  bool has_failed_write_ = false;
};

// All of a command that records one kind and reports it in the usual formats.
ExitStatus record_profile(RecordingOptions options, OutputOptions output,
                          const std::vector<std::string>& program, Kind kind);

}  // namespace clrprobe
