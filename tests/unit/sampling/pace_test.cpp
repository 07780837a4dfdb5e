#include "sampling/pace.h"

#include <gtest/gtest.h>

#include "base/clock.h"

namespace clrprobe {
namespace {

// A program on a kernel whose probes are slow to go.
class SlowRemoval : public testing::Test {
 protected:
  static constexpr double refill_ns = 4500;

  // It allocates for that long with the probes as they were ordered, and then comes a review.
  const PaceOrders& run(uint64_t ms, double bytes_per_ns, bool is_removing = false) {
    const auto bytes = static_cast<uint64_t>(bytes_per_ns * static_cast<double>(ms * ns_per_ms));
    if (orders_.ticks_in) {
      control_.progress += bytes;
      control_.ticks += bytes / TICK_BYTES;
    }
    if (orders_.refills_in) control_.refills += bytes / ALLOCATION_QUANTUM;
    now_ns_ += ms * ns_per_ms;
    return orders_ = pace_.review({.time_ns = now_ns_, .is_removing = is_removing});
  }

  void run_until_gap() {
    run(0, 0);
    for (int step = 0; step < 10'000 && orders_.ticks_in; ++step) run(2, 2);
    ASSERT_FALSE(orders_.ticks_in);
  }

  AllocControl control_{};
  Pace pace_{{.tick_ns = refill_ns / 2, .refill_ns = refill_ns, .removal_ns = 100e6}, control_, 1};
  PaceOrders orders_;
  uint64_t now_ns_ = 0;
};

TEST_F(SlowRemoval, NoProbeReturnsBeforeTheLastHaveGone) {
  run_until_gap();
  const double planned_bytes = orders_.most_gap_bytes;
  for (int step = 0; step < 100; ++step) {
    run(100, 2, true);
    ASSERT_FALSE(orders_.ticks_in || orders_.refills_in) << step;
  }
  EXPECT_GT(orders_.most_gap_bytes, planned_bytes + 2 * 5e9);
  EXPECT_TRUE(run(100, 2).ticks_in);
}

// A target that shares its core with clrprobe stands still just before a review.
TEST_F(SlowRemoval, AMomentOfRestDoesNotMakeAVisitLookCheap) {
  const auto savings_ns = [this] { return 180e6 + 0.02 * static_cast<double>(now_ns_) - pace_.spent_ns(); };
  run(0, 0);
  // At this rate, the probe's removal alone costs 80 ms.
  for (int step = 0; step < 10'000 && savings_ns() > 30e6; ++step) run(2, 1.5);
  ASSERT_TRUE(orders_.ticks_in);
  EXPECT_FALSE(run(10, 0).refills_in);
}

}  // namespace
}  // namespace clrprobe
