#pragma once

#include <unordered_map>

#include "record/waits/lock_holders.h"

namespace clrprobe {

struct BlockedThread {
  uint32_t tid = 0;
  ThreadId thread = 0;
  StackId stack = empty_stack;  // With what it blocks on as its leaf.
  bool is_worker = false;
  bool is_idle = false;
  bool is_held_by_runtime = false;
  uint64_t first_seen_ns = 0;
  std::optional<uint32_t> holder;
  bool is_deadlocked = false;
};

// Looks at the stacks of sleeping threads, without a probe. One that has not woken since the last look is not
// read again.
class BlockedThreads {
 public:
  BlockedThreads(Channel& channel, ManagedState& state) : channel_(channel), holders_(channel, state) {}

  void look();

  const BlockedThread* find(uint32_t tid) const;
  std::vector<BlockedThread> blocked() const;
  size_t workers() const { return workers_; }

 private:
  struct Sleeper : BlockedThread {
    uint64_t naps = 0;
    bool is_in_monitor = false;
    std::vector<uint64_t> locks;
    std::optional<uint32_t> collections;
    bool has_kept_holder = false;  // Since the last look.
  };

  Sleeper read(const ThreadState& thread);
  void mark_deadlocks();

  Channel& channel_;
  LockHolders holders_;
  std::map<uint32_t, Sleeper> sleepers_;
  size_t workers_ = 0;
};

}  // namespace clrprobe
