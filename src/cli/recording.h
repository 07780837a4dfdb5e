#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/options/options.h"
#include "process/child.h"
#include "record/session.h"

namespace clrprobe {

struct RecordingOptions {
  std::optional<int64_t> pid;
  std::optional<double> duration_seconds;
  std::optional<double> interval_seconds;
  bool native = false;
  SymbolizerOptions names;

  StackView view(StackView usual) const { return native ? StackView::Everything : usual; }
};

// -p and -d.
void add_target_options(Options& options, RecordingOptions& values);
// --native, --lines, --pdb-path, --perf-map and --debug-file.
void add_naming_options(Options& options, RecordingOptions& values);
// The last three alone.
void add_symbol_file_options(Options& options, RecordingOptions& values);
// -i.
void add_interval_option(Options& options, RecordingOptions& values);

// What every recording command does around its Recorder: finds or starts the target, takes the signals,
// shows progress, and ends with a whole report.
class Recording {
 public:
  // `program` is what followed "--".
  Recording(RecordingOptions options, const std::vector<std::string>& program, bool needs_runtime = true);

  Target& target() { return *target_; }

  // Records to the end. `write` gets each interval's profile, or the only one unless it is empty.
  // An interval's is written on another thread, while the session goes on.
  // A command that prints as it goes has no status line.
  ExitStatus run(Session& session, Recorder& recorder, const std::function<void(const Profile&)>& write,
                 bool with_status_line = true);

  // The parts of run(), for a command with a loop of its own.
  void start(Session& session, Recorder& recorder);
  uint64_t end_ns() const { return end_ns_; }
  int signal_descriptor() const { return signals_.get(); }
  // Passes pending signals on to a program that we started; true if one of them ends the recording.
  bool take_signals();

  // Each warning once. Folded stacks and streams have no place for notes.
  void warn_of_missing_names();

 private:
  RecordingOptions options_;
  FileDescriptor signals_;
  std::optional<Child> child_;
  std::optional<Target> target_;
  uint64_t end_ns_ = Recorder::never;
  std::set<std::string> warnings_given_;
};

}  // namespace clrprobe
