#include "sampling/shutter.h"

#include <gtest/gtest.h>

#include "base/clock.h"

namespace clrprobe {

TEST(Shutter, AStormCostsNoMoreThanTheBudget) {
  constexpr double budget = 0.002;
  constexpr uint64_t hit_ns = 1000;
  constexpr uint64_t sample_ns = 3000;
  constexpr uint64_t step_ns = 10'000;
  constexpr uint64_t length_ns = 60 * ns_per_second;
  HitMeter meter{};
  Shutter shutter(budget, hit_ns, meter, 1);
  int windows = 0;
  for (uint64_t now_ns = 1; now_ns < length_ns; now_ns = std::max(now_ns, shutter.review_gap(now_ns))) {
    shutter.open(now_ns);
    ++windows;
    while (meter.hits < meter.take_until) {
      meter.hits += 1;
      meter.sampling_ns += sample_ns;
      now_ns += step_ns;
    }
    meter.hits += 1;
    meter.closed_ns = now_ns;
    ASSERT_EQ(shutter.review_window(now_ns), now_ns);
  }
  const auto lost_ns = static_cast<double>(meter.hits * hit_ns + meter.sampling_ns);
  EXPECT_LT(lost_ns, 1.2 * budget * length_ns);
  EXPECT_GT(lost_ns, 0.5 * budget * length_ns);
  EXPECT_GT(windows, 60);
}

}  // namespace clrprobe
