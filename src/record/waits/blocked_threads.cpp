#include "record/waits/blocked_threads.h"

#include "profile/idle_stacks.h"
#include "profile/wait_rows.h"
#include "record/waits/wait_names.h"

namespace clrprobe {
namespace {

// The kernel keeps 15 characters. In .NET 6 and 7 the pool's gate thread reads the same.
bool is_pool_worker(const ThreadState& thread) {
  const std::string_view name(thread.name, sizeof thread.name);
  return name.starts_with(".NET TP Worker") || name.starts_with(".NET ThreadPool");
}

}  // namespace

BlockedThreads::Sleeper BlockedThreads::read(const ThreadState& thread) {
  StackTable& table = channel_.table();
  Sleeper sleeper{{.tid = thread.tid, .is_worker = is_pool_worker(thread), .first_seen_ns = thread.time_ns},
                  thread.naps};
  sleeper.collections = channel_.target().collections_so_far();
  const Sample sample = channel_.walk_sleeper(thread);
  sleeper.thread = channel_.thread_of(sample);
  sleeper.is_in_monitor = holders_.is_in_monitor(sample);
  // An idle thread is no sample.
  const StackId plain = channel_.physical_stack_of(sample, StackView::Time);
  sleeper.is_idle = is_idle_stack(table, plain) || waits_for_shutdown(table, plain);
  if (sleeper.is_idle) return sleeper;

  const StackId stack = channel_.stack_of(sample, StackView::Time);
  const std::string call = blocking_call_of(table, stack, sleeper.is_in_monitor);
  sleeper.is_held_by_runtime = call == runtime_wait;
  sleeper.stack = table.push(stack, table.intern(Frame{call, FrameKind::Type}));
  if (call == lock_wait) sleeper.locks = holders_.candidates(sample, channel_.walked_positions());
  return sleeper;
}

void BlockedThreads::look() {
  std::map<uint32_t, Sleeper> found;
  workers_ = 0;
  holders_.forget_threads();
  for (const ThreadState& thread : channel_.slot().threads()) {
    workers_ += is_pool_worker(thread);
    if (thread.naps == 0) continue;
    const auto known = sleepers_.find(thread.tid);
    const bool has_slept_on = known != sleepers_.end() && known->second.naps == thread.naps;
    // A collection moves a Lock.
    const bool is_fresh =
        has_slept_on && (known->second.locks.empty() || known->second.is_in_monitor ||
                         known->second.collections == channel_.target().collections_so_far());
    Sleeper& sleeper = found[thread.tid] = is_fresh ? known->second : read(thread);
    if (!sleeper.locks.empty())
      sleeper.holder = holders_.holder_of(sleeper.locks, sleeper.is_in_monitor, thread.tid);
    if (!has_slept_on) continue;
    sleeper.first_seen_ns = known->second.first_seen_ns;
    sleeper.has_kept_holder = sleeper.holder && sleeper.holder == known->second.holder;
  }
  // What was read of a thread that woke meanwhile may be of two stacks.
  sleepers_.clear();
  for (const ThreadState& thread : channel_.slot().threads()) {
    if (auto sleeper = found.extract(thread.tid); sleeper && sleeper.mapped().naps == thread.naps)
      sleepers_.insert(std::move(sleeper));
  }
  mark_deadlocks();
}

// Each of them has slept through two looks, for a lock that the next held at both.
void BlockedThreads::mark_deadlocks() {
  constexpr size_t longest_cycle = 64;
  for (auto& [tid, sleeper] : sleepers_) {
    sleeper.is_deadlocked = false;
    const Sleeper* at = &sleeper;
    for (size_t step = 0; step < longest_cycle && at->has_kept_holder && !sleeper.is_deadlocked; ++step) {
      const auto next = sleepers_.find(at->holder.value_or(0));
      if (next == sleepers_.end()) break;
      at = &next->second;
      sleeper.is_deadlocked = at == &sleeper;
    }
  }
}

const BlockedThread* BlockedThreads::find(uint32_t tid) const {
  const auto found = sleepers_.find(tid);
  return found == sleepers_.end() ? nullptr : &found->second;
}

std::vector<BlockedThread> BlockedThreads::blocked() const {
  std::vector<BlockedThread> all;
  for (const auto& [tid, sleeper] : sleepers_) {
    if (!sleeper.is_idle) all.push_back(sleeper);
  }
  return all;
}

}  // namespace clrprobe
