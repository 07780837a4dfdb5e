#include "sampling/gap_filler.h"

#include <gtest/gtest.h>

#include "base/clock.h"

namespace clrprobe {
namespace {

constexpr SampleKey first_row{1};
constexpr SampleKey second_row{2};
constexpr SampleKey unseen_row{3};

// One event in each millisecond.
void observe_window(GapFiller& filler, const SampleKey& key, uint64_t from_ms, uint64_t until_ms) {
  for (uint64_t ms = from_ms; ms < until_ms; ++ms)
    filler.observe(key, {1, 1}, ms * ns_per_ms + 1, ms * ns_per_ms + 1);
}

Samples fill_between(const SampleKey& before, const SampleKey& after, std::optional<double> counted) {
  Samples samples;
  GapFiller filler(samples, unseen_row, 0);
  observe_window(filler, before, 0, 100);
  filler.begin_gap(100 * ns_per_ms);
  filler.end_gap(1100 * ns_per_ms, counted);
  observe_window(filler, after, 1100, 1200);
  EXPECT_EQ(filler.complete_interval(1200 * ns_per_ms, std::nullopt), ns_per_second);
  return samples;
}

TEST(GapFiller, ASteadyRateGoesOnThroughTheGap) {
  EXPECT_NEAR(fill_between(first_row, first_row, std::nullopt).at(first_row).value, 1000, 20);
}

TEST(GapFiller, TheTargetsOwnCountSetsTheTotal) {
  EXPECT_NEAR(total_of(fill_between(first_row, second_row, 300)).value, 300, 1e-6);
}

// A long window of two rows in turn, then one of six events, and a last gap of 1,000. Gives that gap's rows.
Samples gap_after_short_window(uint64_t of_first_row, const SampleKey& of_the_rest) {
  Samples samples;
  GapFiller filler(samples, unseen_row, 0);
  for (uint64_t ms = 0; ms < 100; ++ms) observe_window(filler, ms % 2 ? first_row : second_row, ms, ms + 1);
  filler.begin_gap(100 * ns_per_ms);
  filler.end_gap(1100 * ns_per_ms, 1000);
  observe_window(filler, first_row, 1100, 1100 + of_first_row);
  observe_window(filler, of_the_rest, 1100 + of_first_row, 1106);
  filler.begin_gap(1106 * ns_per_ms);
  samples.clear();
  filler.complete_interval(2106 * ns_per_ms, 1000);
  return samples;
}

TEST(GapFiller, AShortWindowThatAgreesWithTheLastDoesNotDecideTheMixAlone) {
  EXPECT_NEAR(gap_after_short_window(4, second_row).at(first_row).value, 500, 20);
}

TEST(GapFiller, AShortWindowThatShowsSomethingNewDoes) {
  EXPECT_NEAR(gap_after_short_window(0, {4}).at({4}).value, 1000, 1e-6);
}

// 300 windows of 20 events, of two rows in turn and one that is never seen again. The last has
// `last_of_first_row` in place of ten. Gives the rows of the gap after it.
Samples gap_after_long_storm(uint64_t last_of_first_row) {
  constexpr uint32_t windows = 300;
  Samples samples;
  GapFiller filler(samples, unseen_row, 0);
  uint64_t ms = 0;
  for (uint32_t window = 1; window <= windows; ++window, ms += 1020) {
    if (window > 1) filler.end_gap(ms * ns_per_ms, 1000);
    const uint64_t turn_ms = ms + (window == windows ? last_of_first_row : 10);
    observe_window(filler, first_row, ms, turn_ms);
    observe_window(filler, second_row, turn_ms, ms + 19);
    observe_window(filler, {100 + window}, ms + 19, ms + 20);
    filler.begin_gap((ms + 20) * ns_per_ms);
  }
  samples.clear();
  filler.complete_interval(ms * ns_per_ms, 1000);
  return samples;
}

TEST(GapFiller, RowsOfLongAgoAreForgotten) {
  const Samples gap = gap_after_long_storm(10);
  EXPECT_LT(gap.size(), 40);
  EXPECT_NEAR(gap.at(first_row).value, 500, 20);
}

TEST(GapFiller, AChangeIsSeenAfterALongStormToo) {
  EXPECT_NEAR(gap_after_long_storm(0).at(second_row).value, 950, 20);
}

TEST(GapFiller, WindowsThatDifferShareTheGapAndWidenItsIntervals) {
  const Amount changed = fill_between(first_row, second_row, 1000).at(first_row);
  EXPECT_NEAR(changed.value, 500, 20);
  EXPECT_GT(changed.margin(), 400);
  EXPECT_LT(fill_between(first_row, first_row, 1000).at(first_row).margin(), 250);
}

}  // namespace
}  // namespace clrprobe
