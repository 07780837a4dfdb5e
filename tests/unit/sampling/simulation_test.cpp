#include <gtest/gtest.h>
#include <algorithm>

#include "simulator/simulation.h"

namespace clrprobe {
namespace {

using Crew = SimulatedProgram::Crew;
using Work = SimulatedProgram::Work;

constexpr uint64_t megabyte = 1'000'000;

Work only(uint32_t method) {
  return {{{method, method, 64, 100}}};
}

SimulatedProgram program_of(std::vector<Crew> crews, double bytes_per_second = 4e9) {
  return {.crews = std::move(crews), .method_count = 4, .bytes_per_second = bytes_per_second};
}

Verdict verdict_on(const SimulatedProgram& program, const TracerSettings& settings = {}, uint32_t seed = 1) {
  return judge(simulate(program, settings, seed));
}

TEST(Simulation, GeneratedProgramsHaveExactTotalsAndHonestIntervals) {
  std::vector<double> errors;
  double intervals = 0;
  double held = 0;
  for (uint32_t seed = 1; seed <= 40; ++seed) {
    const Verdict verdict = verdict_on(generate_program(seed, 1000 * megabyte), {}, seed);
    EXPECT_NEAR(verdict.total_percent, 0, 0.01) << seed;
    errors.push_back(verdict.worst_points);
    intervals += verdict.intervals;
    held += verdict.intervals_that_hold;
  }
  std::ranges::sort(errors);
  EXPECT_LT(errors[20], 1);
  EXPECT_LT(errors[35], 2);
  EXPECT_GT(held / intervals, 0.9);
  EXPECT_LT(held / intervals, 0.99);
}

TEST(Simulation, AProbeThatIsSlowToGoDoesNotStarveTheTicks) {
  const TracerSettings old_kernel{.terms = {.tick_ns = 1000, .refill_ns = 1000, .removal_ns = 100e6}};
  const Work mix{{{0, 0, 64, 6000}, {1, 1, 1024, 200}, {2, 2, 32, 2000}}, false};
  for (uint32_t seed = 1; seed <= 10; ++seed) {
    const Simulation simulation =
        simulate(program_of({{{mix}, 1, 1000 * megabyte, megabyte}}), old_kernel, seed);
    EXPECT_LT(judge(simulation).worst_points, 2) << seed;
    EXPECT_LT(simulation.lost_ns, 190e6) << seed;
  }
}

TEST(Simulation, ASmallBudgetIsNotSpentOnRemovingTheRefillProbe) {
  const TracerSettings agent{
      .terms = {.budget = 0.005, .tick_ns = 500, .refill_ns = 500, .removal_ns = 100e6}};
  const Work mix{{{0, 0, 64, 6000}, {1, 1, 1024, 200}, {2, 2, 32, 2000}}, false};
  for (uint32_t seed = 1; seed <= 5; ++seed) {
    const Simulation simulation = simulate(program_of({{{mix}, 1, 1000 * megabyte, megabyte}}), agent, seed);
    EXPECT_LT(judge(simulation).worst_points, 3) << seed;
    EXPECT_LT(simulation.lost_ns, 20e6) << seed;
  }
}

class EachReader : public testing::TestWithParam<TracerSettings> {};

TEST_P(EachReader, TheEstimateIsUnbiased) {
  const Work mix{{{0, 0, 24, 900}, {1, 1, 3000, 7}, {2, 2, 40'000, 1}, {3, 3, 120'000, 1}}, false};
  const SimulatedProgram program = program_of({{{mix}, 4, 100 * megabyte, megabyte}});
  constexpr int runs = 30;
  std::map<std::string, double> mean_points;
  for (uint32_t seed = 0; seed < runs; ++seed) {
    const Simulation simulation = simulate(program, GetParam(), seed);
    for (const auto& [name, row] : judge(simulation).rows) {
      const double truth = simulation.true_bytes.contains(name) ? simulation.true_bytes.at(name) : 0;
      mean_points[name] += 100 * (row.value - truth) / simulation.true_total / runs;
    }
  }
  for (const auto& [name, points] : mean_points) EXPECT_NEAR(points, 0, 0.6) << name;
}

TEST_P(EachReader, PhasesKeepTheirBytes) {
  const Crew crew{{only(0), only(0), only(0), only(0), only(1)}, 2, 1000 * megabyte, megabyte};
  EXPECT_LT(verdict_on(program_of({crew}, 1e9), GetParam()).worst_points, 1);
}

TEST_P(EachReader, LightAndShortThreadsAreNotErased) {
  const Verdict verdict = verdict_on(program_of({{{only(0)}, 1, 400 * megabyte, megabyte},
                                                 {{only(1)}, 200, 100 * megabyte, 2500},
                                                 {{only(2)}, 2, 100 * megabyte, 60'000, true}},
                                                2e8),
                                     GetParam());
  EXPECT_LT(verdict.worst_points, 1);
}

INSTANTIATE_TEST_SUITE_P(Simulation, EachReader,
                         testing::Values(TracerSettings{}, TracerSettings{.wake_up_ns = 3e6},
                                         TracerSettings{.stalled_part = 0.5, .stall_period_ns = 100e6}));

TEST(Simulation, CyclesThatTrapTheTickOrTheRefillAreCorrected) {
  for (const uint64_t half : {4096 - 24, 32'768, 53'248}) {
    const Work cycle{{{0, 0, 64, half / 64}, {1, 1, half, 1}}};
    const Verdict verdict = verdict_on(program_of({{{cycle}, 1, 500 * megabyte, megabyte}}));
    EXPECT_LT(std::abs(verdict.rows.at("t1").value / (500 * megabyte) - 0.5), 0.02) << half;
    if (half > ALLOCATION_QUANTUM) {
      EXPECT_GT(verdict.ticks_worst_points, 5) << half;
    }
  }
}

TEST(Simulation, WhatPassedWhileTheProbeWasOutForTooLongIsUnseen) {
  const TracerSettings stopped{.terms = {.budget = 0.001, .has_ticks = false, .refill_ns = 600},
                               .stalled_part = 0.9,
                               .stall_period_ns = 2e9};
  const Verdict verdict =
      verdict_on(program_of({{{only(0), only(1)}, 1, 2000 * megabyte, megabyte}}, 1e9), stopped);
  EXPECT_NEAR(verdict.total_percent, 0, 0.01);
  EXPECT_LE(verdict.rows.at("m0").value, 1000.0 * megabyte);
  EXPECT_GT(verdict.rows.at("[unseen]").value, 0);
}

TEST(Simulation, ABudgetThatIsGivenHolds) {
  const Work mix{{{0, 0, 64, 500}, {1, 1, 1000, 30}}, false};
  for (const bool has_ticks : {true, false}) {
    const TracerSettings settings{.terms = {.budget = 0.005,
                                            .duration_seconds = 3,
                                            .has_ticks = has_ticks,
                                            .tick_ns = 2000,
                                            .refill_ns = 2000}};
    const Simulation simulation =
        simulate(program_of({{{mix}, 1, 3000 * megabyte, megabyte}}, 1e9), settings, 1);
    EXPECT_LT(simulation.lost_ns / simulation.duration_ns, 0.006) << has_ticks;
    const Amount row = judge(simulation).rows.at("m0");
    EXPECT_NEAR(row.value, simulation.true_bytes.at("m0"), 1.5 * row.margin()) << has_ticks;
  }
}

}  // namespace

}  // namespace clrprobe
