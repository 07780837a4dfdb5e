#pragma once

#include <unordered_map>
#include <vector>

#include "record/channel.h"
#include "sampling/estimator.h"

namespace clrprobe {

// Reads from outside, at no cost to the target, how much each of its threads has allocated.
class ThreadCounts {
 public:
  ThreadCounts(Channel& channel, Fetch context, AllocEstimator& estimator)
      : channel_(channel), context_(context), estimator_(estimator) {}

  // Gives what a new target had allocated by then, which goes under [unseen].
  double start();
  void read();
  // Reads now and then, since nothing can be read once the target has exited.
  void on_wake_up(uint64_t now_ns);
  // What the threads have allocated since start(), as far as they were read.
  uint64_t bytes_so_far() const { return bytes_so_far_; }

 private:
  std::optional<ThreadTotals> totals_of(const ThreadState& thread) const;
  ThreadId id_of(const ThreadState& thread) const;

  Channel& channel_;
  Fetch context_;
  AllocEstimator& estimator_;
  std::unordered_map<uint32_t, ThreadTotals> totals_;  // Of the threads that were there at the last reading.
  // Those that were gone at that time; their last records may still be on their way.
  std::vector<uint32_t> gone_;
  uint64_t gone_ns_ = 0;
  uint64_t bytes_so_far_ = 0;
  uint64_t next_ns_ = 0;
  uint64_t cpu_ns_ = 0;  // The target's, before the last reading.
};

}  // namespace clrprobe
