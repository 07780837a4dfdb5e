#pragma once

#include <optional>
#include <random>

#include "tracing/alloc/budget.h"
#include "tracing/alloc/estimator.h"
#include "tracing/alloc/totals.h"
#include "tracing/uprobes.h"

namespace clrprobe {

// Carries out the budget's plans: puts the probe in for each window and takes it out for each gap.
class BlockScheduler {
 public:
  struct Parts {
    volatile AllocControl& control;
    AllocEstimator& estimator;
    Uprobes& probes;
    Uprobes* large_object_probe;  // Null if the route has none.
    AllocationTotals* totals;     // Null if the probe has to stay in.
    double hit_ns;
  };

  BlockScheduler(Parts parts, BudgetTerms terms);

  void start(uint64_t now_ns);
  // Returns when it wants to be called again.
  uint64_t on_wake_up(uint64_t now_ns);
  // Ends the current block, so that the estimator is up to date.
  void end_block(uint64_t now_ns);
  // For the end of the recording: what is allocated from here on is not counted.
  void stop();
  void count_sample() { ++samples_; }

 private:
  struct Reading {
    uint64_t time_ns = 0;
    AllocatedBytes allocated;
    uint64_t progress = 0;
    uint64_t hits = 0;
    uint64_t large_probe_hits = 0;
    uint64_t sampling_ns = 0;
    uint64_t samples = 0;
  };

  Reading read(uint64_t now_ns);
  double block_bytes(const Reading& now) const;
  void begin_block(const Reading& now);
  void manage_large_object_probe(const Reading& now);

  Parts parts_;
  uint64_t period_ns_;
  OverheadBudget budget_;
  BlockPlan plan_ = OverheadBudget::first_plan();
  Reading block_start_;
  std::optional<AllocatedBytes> final_allocated_;
  std::minstd_rand random_{std::random_device()()};
  uint64_t samples_ = 0;
  bool in_gap_ = false;
  bool stopped_ = false;
  double large_hit_credit_ = 0;
  uint64_t large_probe_back_ns_ = 0;
};

}  // namespace clrprobe
