#pragma once

#include <map>
#include <vector>
#include "base/file_descriptor.h"
#include "kernel/bpf_object.h"
#include "kernel/ring.h"

namespace clrprobe {

// Finds the .NET processes among those that the followed ones start, at any depth. It stops none of them.
class Descendants {
 public:
  struct Found {
    pid_t pid = 0;
    uint64_t seen_ns = 0;  // When it started a thread.
  };

  static std::vector<std::string> programs() { return {"on_fork", "on_exit_of_thread"}; }

  explicit Descendants(const BpfObject& bpf);

  // What it starts from now on.
  void follow(pid_t pid);
  // Every process of our PID namespace and those below it.
  void follow_everyone();
  // For a process that has become another program.
  void forget(pid_t pid) { found_.erase(pid); }

  // Becomes readable when take_new() has news.
  int descriptor() const { return ring_.descriptor(); }
  // Each is given once.
  std::vector<Found> take_new(uint64_t now_ns);
  // Those that came while too many were alive.
  uint64_t unfollowed() const;
  // When take_new() next has something to look at.
  uint64_t due_ns() const;

 private:
  struct Candidate {
    uint64_t start_ns = 0;
    uint64_t seen_ns = 0;
    uint64_t due_ns = 0;
  };

  void on_record(const DescendantRecord& record);
  void forget_the_dead();

  const BpfObject& bpf_;
  Ring ring_;
  std::vector<FileDescriptor> links_;
  std::map<pid_t, Candidate> candidates_;
  std::map<pid_t, uint64_t> found_;  // With their starts, since PIDs are reused.
  size_t found_alive_ = 0;
};

// Whether it has CoreCLR mapped, even a build that is not recognised.
bool is_dotnet(pid_t pid);

}  // namespace clrprobe
