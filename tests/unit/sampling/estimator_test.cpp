#include "sampling/estimator.h"

#include <gtest/gtest.h>

#include <random>

#include "sampling/blend.h"

namespace clrprobe {
namespace {

// Two methods, each with its own type of 64 bytes.
class TwoAllocators : public testing::Test {
 protected:
  SampledObject object_of(const std::string& name, double weight) {
    const FrameId type = profile_.intern(Frame{.name = name, .kind = FrameKind::Type});
    const StackId method = profile_.push(empty_stack, profile_.intern(Frame{.name = "Make" + name}));
    return {{profile_.push(method, type)}, type, 64, weight};
  }
  SampleKey key_of(const std::string& name) { return object_of(name, 0).key; }

  // A megabyte in which each of 100 samples is A's with the given chance.
  void fill_window(double chance_of_a) {
    for (int i = 0; i < 100; ++i) {
      estimator_.add_in_window(
          object_of(std::bernoulli_distribution(chance_of_a)(random_) ? "A" : "B", 10'000));
    }
  }

  Estimate estimate_of(double a, double b, double deviation, double paired_a) {
    return {
        .rows = {{key_of("A"), {a, 1, deviation * deviation}}, {key_of("B"), {b, 1, deviation * deviation}}},
        .effective_windows = 100,
        .paired = {{key_of("A").stack, {paired_a, 0, paired_a}},
                   {key_of("B").stack, {100 - paired_a, 0, 100 - paired_a}}}};
  }

  Profile profile_;
  AllocEstimator estimator_;
  std::minstd_rand random_{1};
};

TEST_F(TwoAllocators, RarelyWatchedPhaseKeepsItsWeight) {
  for (int block = 0; block < 10; ++block) {
    fill_window(1);
    estimator_.end_block_with_gap({.small = 9'000'000}, 9);
    fill_window(0);
    estimator_.end_watched_block({.small = 1'000'000});
  }
  Estimate estimate = estimator_.complete(profile_);
  EXPECT_DOUBLE_EQ(estimate.rows[key_of("A")].value, 90e6);
  EXPECT_DOUBLE_EQ(estimate.rows[key_of("A")].count, 90e6 / 64);
  EXPECT_DOUBLE_EQ(estimate.rows[key_of("B")].value, 10e6);
}

TEST_F(TwoAllocators, StrayObjectAfterABurstDoesNotStandForItsTail) {
  fill_window(1);
  estimator_.end_block_with_gap({.small = 50'000'000}, 50);
  estimator_.add_in_window(object_of("B", 8000));
  estimator_.add_to_last_gap({.small = 30'000'000});
  estimator_.end_watched_block({.small = 8000});
  Estimate estimate = estimator_.complete(profile_);
  EXPECT_DOUBLE_EQ(estimate.rows[key_of("A")].value, 80e6);
  EXPECT_DOUBLE_EQ(estimate.rows[key_of("B")].value, 8000);
}

TEST_F(TwoAllocators, FirstSampleDoesNotStandForThoseNotReadYet) {
  estimator_.add_in_window(object_of("B", 8000));
  estimator_.end_watched_block({.small = 1'008'000});
  fill_window(1);
  estimator_.end_block_with_gap({.small = 1'008'000}, 2);
  EXPECT_DOUBLE_EQ(estimator_.complete(profile_).rows[key_of("B")].value, 16'000);
}

TEST_F(TwoAllocators, IntervalsHoldForMixedAndForPhasedPrograms) {
  constexpr int runs = 150;
  constexpr int blocks = 40;
  for (const bool has_phases : {false, true}) {
    int held = 0;
    double widths = 0;
    for (int run = 0; run < runs; ++run) {
      for (int block = 0; block < blocks; ++block) {
        fill_window(has_phases ? std::bernoulli_distribution(0.3)(random_) : 0.3);
        estimator_.end_block_with_gap({.small = 20'000'000}, 20);
      }
      const Amount a = estimator_.complete(profile_).rows[key_of("A")];
      held += std::abs(a.value - 0.3 * blocks * 20e6) <= a.margin();
      widths += a.margin() / (blocks * 20e6) / runs;
    }
    EXPECT_GE(held, runs * 0.88) << has_phases;
    EXPECT_LT(widths, has_phases ? 0.17 : 0.025);
  }
}

TEST_F(TwoAllocators, CensusOverrulesSamplesThatLockedOn) {
  const Stratum a = Stratum::of(object_of("A", 0).type, 64);
  const Stratum b = Stratum::of(object_of("B", 0).type, 64);
  for (int block = 0; block < 50; ++block) {
    fill_window(1);
    estimator_.add_census_run({{a, {6144, 96}}, {b, {2048, 32}}}, 1);
    estimator_.end_watched_block({.small = 1'000'000});
  }
  Estimate estimate = estimator_.complete(profile_);
  EXPECT_TRUE(estimate.by_census);
  EXPECT_DOUBLE_EQ(estimate.rows[key_of("A")].value, 0.75 * 50e6);
  estimate.rows.erase(key_of("A"));
  ASSERT_EQ(estimate.rows.size(), 1U);
  const auto& [key, amount] = *estimate.rows.begin();
  EXPECT_EQ(profile_.leaf(key.stack), b.type);
  EXPECT_EQ(profile_.frame(profile_.leaf(profile_.caller(key.stack))).name, "[not sampled]");
  EXPECT_DOUBLE_EQ(amount.value, 0.25 * 50e6);
}

TEST_F(TwoAllocators, BlendDropsTicksThatLockedOn) {
  auto rows = blend_routes(profile_, estimate_of(50e6, 50e6, 1e6, 50), estimate_of(99e6, 1e6, 1e5, 99));
  EXPECT_NEAR(rows[key_of("A")].value, 50e6, 1e5);
}

TEST_F(TwoAllocators, BlendDropsNoisyRefills) {
  auto rows = blend_routes(profile_, estimate_of(60e6, 40e6, 10e6, 60), estimate_of(50e6, 50e6, 1e5, 50));
  EXPECT_NEAR(rows[key_of("A")].value, 50e6, 1e5);
}

TEST_F(TwoAllocators, BlendDropsRefillsWhoseWindowsMissedAPhase) {
  auto rows = blend_routes(profile_, estimate_of(100e6, 0, 1e5, 100), estimate_of(80e6, 20e6, 1e6, 100));
  EXPECT_NEAR(rows[key_of("A")].value, 80e6, 1e5);
}

}  // namespace
}  // namespace clrprobe
