#include "profile/pause_statistics.h"

#include <gmock/gmock.h>

namespace clrprobe {
namespace {

TEST(PauseStatistics, GivesPercentilesByNearestRank) {
  PauseStatistics pauses;
  for (uint64_t ms = 200; ms >= 1; --ms) pauses.add_pause(ms * 1'000'000 + 7);
  EXPECT_EQ(pauses.count(), 200U);
  EXPECT_EQ(pauses.total_ns(), 20'100'001'400U);
  EXPECT_EQ(pauses.percentile_ns(50), 100'000'000U);
  EXPECT_EQ(pauses.percentile_ns(99), 198'000'000U);
  EXPECT_EQ(pauses.percentile_ns(100), 200'000'007U);
}

TEST(PauseStatistics, OnePauseIsEveryPercentile) {
  PauseStatistics pauses;
  pauses.add_pause(1'234'567);
  EXPECT_EQ(pauses.percentile_ns(50), 1'234'567U);
  EXPECT_EQ(pauses.max_ns(), 1'234'567U);
}

TEST(PauseStatistics, TheHistogramKeepsGapsButNoEmptyEnds) {
  using testing::FieldsAre;
  PauseStatistics pauses;
  EXPECT_TRUE(pauses.histogram().empty());
  for (const uint64_t ns : {20'000, 49'999, 100'000}) pauses.add_pause(ns);
  EXPECT_THAT(pauses.histogram(),
              testing::ElementsAre(FieldsAre(20'000, 50'000, 2), FieldsAre(50'000, 100'000, 0),
                                   FieldsAre(100'000, 200'000, 1)));
}

}  // namespace
}  // namespace clrprobe
