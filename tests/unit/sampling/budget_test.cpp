#include "sampling/budget.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "sampling/tick_calibration.h"

namespace clrprobe {
namespace {

struct Outcome {
  double lost_share = 0;
  double watched_share = 0;
  double sampled_share = 0;  // Of the hits.
};

// Plays ten seconds of a steady allocator against the budget.
Outcome play(double share, double bytes_per_second, double hit_ns, double sample_ns, double linger_ns = 0) {
  constexpr double seconds = 10;
  constexpr double bytes_per_hit = 8192;
  OverheadBudget budget({share, seconds});
  BlockUsage all;
  for (BlockPlan plan = OverheadBudget::first_plan(); all.duration_ns < seconds * 1e9;) {
    BlockUsage block{.bytes = plan.window_bytes + plan.gap_bytes, .window_bytes = plan.window_bytes};
    block.samples = plan.window_bytes / std::max(plan.stride_bytes, bytes_per_hit);
    block.trap_ns = plan.window_bytes / bytes_per_hit * hit_ns;
    block.sampling_ns = block.samples * sample_ns;
    block.duration_ns = block.bytes / bytes_per_second * 1e9 + block.trap_ns + block.sampling_ns;
    all.duration_ns += block.duration_ns;
    all.bytes += block.bytes;
    all.window_bytes += block.window_bytes;
    const double lingered_bytes = std::min(plan.gap_bytes, linger_ns * bytes_per_second / 1e9);
    all.trap_ns += block.trap_ns + block.sampling_ns + lingered_bytes / bytes_per_hit * hit_ns;
    all.samples += block.samples;
    plan = budget.next_plan(block, {50e6, linger_ns});
  }
  return {all.trap_ns / all.duration_ns, all.window_bytes / all.bytes,
          all.samples * bytes_per_hit / all.window_bytes};
}

TEST(OverheadBudget, HoldsAtAnyRateAndAnyCostAndIsPutToUse) {
  for (const double share : {0.005, 0.02, 0.1}) {
    for (const double rate : {1e9, 1e10, 1e11}) {
      for (const double hit_ns : {1000, 5000}) {
        for (const double sample_ns : {1000, 30'000}) {
          const double lost = play(share, rate, hit_ns, sample_ns).lost_share;
          EXPECT_LT(lost, share) << rate << " " << hit_ns << " " << sample_ns;
          EXPECT_GT(lost, share / 4) << rate << " " << hit_ns << " " << sample_ns;
        }
      }
    }
  }
}

TEST(OverheadBudget, PaysForABreakpointThatLingers) {
  for (const double rate : {3e8, 1e9, 1e10})
    EXPECT_LT(play(0.02, rate, 1000, 2000, 100e6).lost_share, 0.02) << rate;
}

TEST(OverheadBudget, AnotherProbesCostIsNotTakenForThatOfAWindow) {
  OverheadBudget budget({0.02, 3});
  const BlockPlan plan = budget.next_plan(
      {.duration_ns = 50e6, .bytes = 200e6, .window_bytes = 1e6, .trap_ns = 1e5, .other_ns = 12e6}, {80e6});
  EXPECT_LT(plan.gap_bytes, 400e6);
}

TEST(OverheadBudget, SlowAllocatorGetsEverySample) {
  const Outcome outcome = play(0.02, 10e6, 1000, 2000);
  EXPECT_EQ(outcome.watched_share, 1);
  EXPECT_DOUBLE_EQ(outcome.sampled_share, 1);
}

TEST(TickCalibration, UsesOnlyReadingsOfOneWindowWhileTheCounterMoves) {
  TickCalibration calibration;
  calibration.add({.window = 1, .by_ticks = 0, .by_counter = 500});
  calibration.add({.window = 1, .by_ticks = 1'000'000, .by_counter = 800'500});
  EXPECT_EQ(calibration.factor(), 1);
  calibration.add({.window = 2, .by_ticks = 1'000'000, .by_counter = 900'000'000});
  calibration.add({.window = 2, .by_ticks = 101'000'000, .by_counter = 980'000'000});
  calibration.add({.window = 2, .by_ticks = 150'000'000, .by_counter = 980'000'000});
  EXPECT_DOUBLE_EQ(calibration.factor(), 0.8);
}

}  // namespace
}  // namespace clrprobe
