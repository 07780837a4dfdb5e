#pragma once

#include <optional>
#include <random>

#include "record/alloc/large_object_probe.h"
#include "record/alloc/totals.h"
#include "sampling/budget.h"
#include "sampling/estimator.h"

namespace clrprobe {

// Carries out the budget's plans: puts the probe in for each block's window and takes it out for the rest.
//
// The window lies at a random place in its block. At the start, it would favour whatever the program does
// when it is fast, since that is what makes the next block long.
class BlockScheduler {
 public:
  struct Parts {
    volatile AllocControl& control;
    AllocEstimator& estimator;
    Uprobes& probes;
    LargeObjectProbe* large_object_probe;  // Null if the route has none.
    AllocationTotals& totals;
    double hit_ns;
    double large_probe_hit_ns;
  };

  BlockScheduler(Parts parts, BudgetTerms terms);

  void start(uint64_t now_ns);
  // Returns when it wants to be called again.
  uint64_t on_wake_up(uint64_t now_ns);
  // Ends the current block early, so that the estimator is up to date.
  void cut_block(uint64_t now_ns);
  // For the end of the recording: what is allocated from here on is not counted.
  void stop();
  void count_sample() { ++samples_; }

 private:
  enum class Phase { BeforeWindow, InWindow, AfterWindow };

  struct Reading {
    uint64_t time_ns = 0;
    AllocatedBytes allocated;
    uint64_t progress = 0;
    AllocatedBytes seen;
    uint64_t hits = 0;
    uint64_t large_probe_hits = 0;
    uint64_t sampling_ns = 0;
    uint64_t samples = 0;
  };

  const Toggling& toggling() const;
  Reading read(uint64_t now_ns);
  double block_bytes(const Reading& now) const;
  double goal_bytes() const;
  AllocatedBytes own_bytes(AllocatedBytes from, AllocatedBytes to) const;
  void begin_block(const Reading& now, bool may_wait);
  void open_window(uint64_t now_ns);
  void end_block(const Reading& now, bool as_planned);

  Parts parts_;

  OverheadBudget budget_;
  BlockPlan plan_ = OverheadBudget::first_plan();
  Phase phase_ = Phase::InWindow;
  bool block_has_gap_ = false;
  double bytes_before_window_ = 0;
  uint64_t window_end_ns_ = 0;
  Reading block_start_;
  std::optional<AllocatedBytes> final_allocated_;
  std::minstd_rand random_{std::random_device()()};
  uint64_t samples_ = 0;
};

}  // namespace clrprobe
