#include "base/quota.h"

#include <gtest/gtest.h>

namespace clrprobe {
namespace {

TEST(Quota, RunsOut) {
  Quota quota(2, 1'000'000 * ns_per_second);
  EXPECT_TRUE(quota.take());
  EXPECT_TRUE(quota.take());
  EXPECT_FALSE(quota.take());
}

TEST(Quota, RefillsFromDebt) {
  Quota quota(10, ns_per_ms);
  quota.spend(20);
  for (const uint64_t rested_ns = monotonic_ns() + 2 * ns_per_ms; monotonic_ns() < rested_ns;) {
  }
  EXPECT_TRUE(quota.take());
}

}  // namespace
}  // namespace clrprobe
