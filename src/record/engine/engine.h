#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include "record/engine/descendants.h"
#include "record/engine/tracee.h"

namespace clrprobe {

struct EngineOptions {
  std::vector<Kind> kinds;  // Each target gets a recorder of each.
  uint32_t max_targets = 1;
  size_t ring_bytes = 0;  // 0: the most that any kind asks for.
  bool finds_descendants = false;
  // For many processes and no end: each is looked at less often, and an empty result is not questioned.
  bool is_continuous = false;
};

struct EngineEvent {
  enum class Type {
    Started,
    Failed,      // The target, or one of its recorders. Others go on.
    Ended,       // The last event of every target that was added.
    Descendant,  // A .NET process that is not a target.
  };

  Type type = Type::Started;
  pid_t pid = 0;
  // Failed: the cause. Ended: why a recorder had no result, if one had none.
  std::optional<Error> error;
  bool is_not_dotnet = false;  // Failed: it is, or was, a process without a runtime.
  bool has_started = false;
  bool is_gone = false;     // Ended: it has exited or become another program.
  std::string new_program;  // In the second case.
  std::string runtime;      // These three: Started.
  std::string runtime_version;
  bool may_have_run_main = false;     // Only of a new target, and not always told.
  std::vector<std::string> warnings;  // Started: of missing names.
  uint64_t seen_ns = 0;               // Descendant, Started: when.
};

// One loaded BPF object, one ring buffer and one event loop, for any number of processes and kinds. Targets
// come and go while it runs, and one's failure is its own.
class Engine {
 public:
  explicit Engine(EngineOptions options) : options_(std::move(options)) {}

  // Returns at once. It is attached in run_until(), when its runtime is up.
  void add(pid_t pid, TargetOptions options);
  // From now on, the .NET processes that it starts are reported.
  void follow(pid_t pid);
  // The same for all processes.
  void follow_everyone();
  bool is_target(pid_t pid) const;
  bool has_targets() const { return !starting_.empty() || !tracees_.empty(); }

  // Records until the deadline, until one of the descriptors is readable, or until there are events.
  std::vector<EngineEvent> run_until(uint64_t deadline_ns, std::span<const int> descriptors = {});
  // What was recorded since the last call, by targets that have ended meanwhile too.
  std::vector<Recorded> take_interval();
  // The same in pieces, between which the others can be tended.
  std::vector<Recorded> take_interval_of(pid_t pid);
  std::vector<Recorded> take_ended() { return std::exchange(of_ended_, {}); }
  // Nothing unless it is being recorded.
  std::optional<Meters> read_meters(pid_t pid);
  // Ends every target.
  std::vector<EngineEvent> stop();

  // The samples of this interval, and those lost since the start, of the present targets.
  Quality progress() const;
  // How many stack pages BPF has sent for them, for want of rules.
  uint64_t stack_pages() const;
  uint64_t kernel_bytes() const { return machinery_ ? machinery_->bpf.kernel_bytes() : 0; }
  uint64_t unfollowed_descendants() const { return descendants_ ? descendants_->unfollowed() : 0; }

 private:
  struct Starting {
    std::unique_ptr<Target> target;
    uint64_t due_ns = 0;
  };

  Machinery& machinery();
  Descendants& descendants();
  Tracee* tracee_of(pid_t pid) const;
  std::vector<Tracee*> all_tracees() const;
  std::vector<Recorded> complete_intervals(const std::vector<Tracee*>& tracees);

  uint64_t attach_ready_targets();
  void attach(std::unique_ptr<Target> target);
  void report_refusal(pid_t pid, bool is_not_dotnet, const Error& error);
  uint64_t tend_tracees(bool is_caught_up);
  void report_failures(Tracee& tracee);
  void retire(const std::vector<Tracee*>& ending);
  bool drain(uint64_t time_limit_ns);
  void deliver(Bytes record);
  bool sleep_until(uint64_t wake_ns, std::span<const int> descriptors);

  EngineOptions options_;
  std::optional<Machinery> machinery_;  // Loaded when it is first needed, so that a wrong PID is told first.
  FileDescriptor wake_ups_;
  std::optional<Descendants> descendants_;
  std::list<Starting> starting_;
  std::map<uint32_t, std::unique_ptr<Tracee>> tracees_;  // By id, which is the order of their starts.
  // Kept for the next process of a series, such as the tests of a solution.
  std::shared_ptr<const ElfImage> last_ended_runtime_;
  std::vector<Recorded> of_ended_;
  std::vector<EngineEvent> events_;
};

}  // namespace clrprobe
