#include "sampling/survival.h"

#include <gtest/gtest.h>

namespace clrprobe {
namespace {

// A hundred samples of 1,000-byte objects, each of which stands for 100 KB.
SampleSums sums_with_estimate(double bytes) {
  SampleSums sums{.estimate = {bytes}};
  for (int i = 0; i < 100; ++i) sums.add_sample(1e5, 1000);
  return sums;
}

TEST(Survival, ASampleStandsForItsWeight) {
  const SampleSums sums = sums_with_estimate(1e7);
  const Amount amount = surviving_amount(1e5, 1000, sums, sums);
  EXPECT_DOUBLE_EQ(amount.value, 1e5);
  EXPECT_DOUBLE_EQ(amount.count, 100);
  EXPECT_DOUBLE_EQ(amount.variance, 1e5 * (1e5 - 1000));
}

TEST(Survival, AnObjectThatIsItsOwnWeightIsExact) {
  SampleSums sums{.estimate = {1e6}};
  sums.add_sample(1e6, 1e6);
  EXPECT_EQ(surviving_amount(1e6, 1e6, sums, sums).margin(), 0);
}

TEST(Survival, SpellsWithoutAProbeAreMadeUpFor) {
  const SampleSums sums = sums_with_estimate(2e7);
  EXPECT_DOUBLE_EQ(surviving_amount(1e5, 1000, sums, sums).value, 2e5);
}

TEST(Survival, ASmallDisagreementWithTheAuditOnlyWidensTheInterval) {
  const SampleSums all = sums_with_estimate(1e7);
  const Amount amount = surviving_amount(1e5, 1000, sums_with_estimate(2e7), all);
  EXPECT_DOUBLE_EQ(amount.value, 1e5);
  EXPECT_GT(amount.margin(), surviving_amount(1e5, 1000, all, all).margin());
}

TEST(Survival, APlainDisagreementOverrulesTheSamples) {
  const SampleSums all = sums_with_estimate(1e7);
  EXPECT_DOUBLE_EQ(surviving_amount(1e5, 1000, sums_with_estimate(4e7), all).value, 4e5);
  EXPECT_DOUBLE_EQ(surviving_amount(1e5, 1000, sums_with_estimate(1e6), all).value, 1e4);
}

}  // namespace
}  // namespace clrprobe
