// Usage: simulator FIRST_SEED COUNT [GIGABYTES]
// Prints how far the estimate is from the truth over generated programs; of a single one, every row.

#include <fmt/format.h>

#include <algorithm>

#include "simulator/simulation.h"

namespace clrprobe {
namespace {

void print_rows(const SimulatedProgram& program, const Simulation& simulation, const Verdict& verdict) {
  fmt::print("{}\n", describe(program));
  const double percent = 100 / simulation.true_total;
  for (const auto& [name, truth] : simulation.true_bytes) {
    const Amount& found = verdict.rows.at(name);
    fmt::print("  {:5} true {:6.2f}  error {:+6.2f} ±{:.2f}  by every tick {:+6.2f}\n", name, truth * percent,
               (found.value - truth) * percent, found.margin() * percent,
               (simulation.tick_bytes.at(name) - truth) * percent);
  }
}

void print_distribution(const char* title, const TracerSettings& settings, uint32_t first, uint32_t count,
                        double bytes) {
  std::vector<std::pair<double, uint32_t>> errors;
  int intervals = 0;
  int held = 0;
  int behind_ticks = 0;
  double worst_total = 0;
  double lost_ns = 0;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    const SimulatedProgram program = generate_program(seed, static_cast<uint64_t>(bytes));
    const Simulation simulation = simulate(program, settings, seed);
    const Verdict verdict = judge(simulation);
    if (count == 1) print_rows(program, simulation, verdict);
    errors.emplace_back(verdict.worst_points, seed);
    intervals += verdict.intervals;
    held += verdict.intervals_that_hold;
    behind_ticks += verdict.worst_points > verdict.ticks_worst_points + 1;
    worst_total = std::max(worst_total, std::abs(verdict.total_percent));
    lost_ns += simulation.lost_ns;
  }
  std::ranges::sort(errors);
  const auto at = [&](double part) { return errors[static_cast<size_t>(part * (count - 1))].first; };
  fmt::print(
      "{:17} points: median {:.2f}, 90% {:.2f}, 99% {:.2f}, worst {:.2f} (seed {}); {} a point behind the "
      "ticks; "
      "within 2: {}; total {:.2f}%; {:.1f}% of intervals hold; {:.0f} ms lost\n",
      title, at(0.5), at(0.9), at(0.99), at(1), errors.back().second, behind_ticks,
      std::ranges::count_if(errors, [](const auto& each) { return each.first <= 2; }), worst_total,
      100.0 * held / intervals, lost_ns / count / 1e6);
}

}  // namespace
}  // namespace clrprobe

int main(int argc, char** argv) try {
  using namespace clrprobe;
  if (argc < 3) throw std::invalid_argument("give the first seed and a count");
  const auto print = [&](const char* title, const TracerSettings& settings) {
    print_distribution(title, settings, std::stoul(argv[1]), std::stoul(argv[2]),
                       1e9 * (argc > 3 ? std::stod(argv[3]) : 1));
  };
  print("idle machine", {});
  print("busy machine", {.wake_up_ns = 3e6});
  print("agent's budget", {.terms = {.budget = 0.005, .tick_ns = 1000, .refill_ns = 1000}});
  print("old kernel", {.terms = {.tick_ns = 1000, .refill_ns = 1000, .removal_ns = 100e6}});
  print("agent, old kernel",
        {.terms = {.budget = 0.005, .tick_ns = 1000, .refill_ns = 1000, .removal_ns = 100e6}});
  print("tick alone", {.terms = {.has_refills = false, .tick_ns = 1000}});
  print("costly traps", {.terms = {.tick_ns = 6000, .refill_ns = 6000}});
  print("stalled by half", {.stalled_part = 0.5, .stall_period_ns = 200e6});
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "simulator: {}\n", error.what());
  return 1;
}
