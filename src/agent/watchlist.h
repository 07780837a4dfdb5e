#pragma once

#include <map>
#include <vector>

#include "base/regex.h"
#include "record/engine/engine.h"

namespace clrprobe {

// A process must fit one entry of each list that has any.
struct ProcessChoice {
  std::vector<Regex> commands;
  std::vector<std::string> containers;  // These three: with the shell's wildcards.
  std::vector<std::string> pods;
  std::vector<std::string> namespaces;

  bool fits_place(const Labels& labels) const;
};

struct WatchOptions {
  ProcessChoice choice;
  std::string host;
  uint32_t max_processes = 256;
  SymbolizerOptions names;
};

struct WatchCounts {
  uint64_t attached = 0;
  uint64_t failures = 0;
  uint64_t left_out = 0;  // Since the last scan began, for want of room.
};

// Decides which processes the engine records, and knows who they are.
class Watchlist {
 public:
  Watchlist(WatchOptions options, Engine& engine) : options_(std::move(options)), engine_(engine) {}

  // For those that were there before us, and those that failed or found no room.
  void scan();
  void handle(const EngineEvent& event);

  // Those that the engine has been given, until their last event is handled.
  const std::map<pid_t, Labels>& targets() const { return targets_; }
  const WatchCounts& counts() const { return counts_; }

 private:
  struct Verdict {
    uint64_t start_ticks = 0;
    uint64_t retry_ns = Recorder::never;
    uint32_t failures = 0;
  };

  void consider(pid_t pid, bool is_known_as_dotnet);
  void on_failure(const EngineEvent& event, const Error& error);
  void on_end(const EngineEvent& event);
  std::string title_of(pid_t pid) const;

  WatchOptions options_;
  Engine& engine_;
  std::map<pid_t, Labels> targets_;
  std::map<pid_t, Verdict> verdicts_;  // So that a scan reads nothing more of a process that it has seen.
  WatchCounts counts_;
};

}  // namespace clrprobe
