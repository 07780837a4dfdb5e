#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/options/recording_options.h"
#include "record/engine/engine.h"

namespace clrprobe {

// Who is recorded, and what became of each: turns the engine's events into messages, notes and an exit
// status.
class Roster {
 public:
  Roster(const RecordingOptions& options, Engine& engine, bool needs_runtime)
      : options_(options), engine_(engine), needs_runtime_(needs_runtime) {}

  // A process of -p, or one that clrprobe has started.
  void add_root(pid_t pid, bool is_launched);
  void handle(const std::vector<EngineEvent>& events);

  bool has_started() const { return has_started_; }
  bool is_single() const { return roots_.size() == 1 && !options_.children; }
  // Each once. Folded stacks and streams have no place for notes.
  void warn(const std::vector<std::string>& warnings);
  // Of the processes that were missed, wholly or in part, since the last call.
  std::vector<std::string> take_notes();
  // The first few.
  const std::vector<Error>& failures() const { return failures_; }

  // If no process could be recorded.
  [[noreturn]] void refuse() const;
  // Once all have ended. Throws the reason for a status that has not been explained yet.
  ExitStatus conclude(bool has_result) const;

 private:
  bool is_named(pid_t pid) const { return roots_.contains(pid) && !options_.pids_are_found; }
  void add_descendant(pid_t pid, bool is_new);
  void on_start(const EngineEvent& event);
  void on_failure(const EngineEvent& event, const Error& error);
  void on_end(const EngineEvent& event);
  void on_descendant(const EngineEvent& event);
  void note(const std::string& text);
  std::string how_to_record_descendants() const;

  const RecordingOptions& options_;
  Engine& engine_;
  bool needs_runtime_;
  std::set<pid_t> roots_;
  std::map<pid_t, uint64_t> seen_ns_;  // Of the descendants that are yet to be attached.
  std::set<std::string> warnings_given_;
  std::vector<std::string> notes_;
  size_t further_notes_ = 0;
  size_t unrecorded_descendants_ = 0;  // Since the last notes.
  bool has_named_flag_ = false;
  uint64_t noted_unfollowed_ = 0;
  bool has_started_ = false;
  bool has_named_failure_ = false;
  std::optional<Error> last_failure_;
  std::vector<Error> failures_;
  std::optional<Error> why_empty_;
  std::string how_last_ended_;
  std::optional<pid_t> launched_;
};

}  // namespace clrprobe
