#include "sampling/budget.h"

#include <algorithm>

#include "bpf/shared.h"

namespace clrprobe {
namespace {

// The parts of the budget for steady spending and for savings. The rest is margin for what cannot be
// measured from here, such as the target's colder caches.
constexpr double steady_part = 0.45;
constexpr double savings_part = 0.22;
constexpr double least_savings_seconds = 3;
constexpr double max_savings_seconds = 8;
constexpr double savings_spent_over_ns = 0.5e9;
constexpr double max_debt_ns = 1e9;
// Of what is spent, the most that goes on stacks rather than on seeing more of the bytes.
constexpr double sampling_part = 0.5;
// Per second and per whole core of budget: 3,000 at 2%. It bounds clrprobe's own work.
constexpr double samples_per_second_per_core = 150'000;
constexpr double rate_memory_ns = 100e6;
// With the probe staying in, plan again after this many bytes, or in a fast program after this long.
constexpr double review_bytes = 4e6;
constexpr double review_ns = 4e6;
constexpr double least_window_bytes = 256e3;
constexpr double max_window_speedup = 6;

double blend(double old_value, double new_value, double weight) {
  return old_value + (new_value - old_value) * weight;
}

}  // namespace

OverheadBudget::OverheadBudget(BudgetTerms terms)
    : share_(terms.share),
      probe_stays_(terms.probe_stays),

      max_savings_ns_(share_ * savings_part *
                      std::clamp(terms.duration_seconds.value_or(max_savings_seconds), least_savings_seconds,
                                 max_savings_seconds) *
                      1e9),
      savings_ns_(max_savings_ns_) {}

BlockPlan OverheadBudget::first_plan() {
  return {.window_bytes = review_bytes};
}

BlockPlan OverheadBudget::next_plan(const BlockUsage& last, const Toggling& toggling) {
  const double duration_ns = std::max(last.duration_ns, 1.0);
  const double steady = share_ * steady_part;
  const double last_rate = last.bytes / duration_ns;
  if (last.window_bytes > 0) trap_ns_per_byte_ = last.trap_ns / last.window_bytes;
  const double linger_ns = toggling.linger_ns;
  const double lingered_bytes =
      last.window_bytes > 0 ? std::min(last.bytes - last.window_bytes, last_rate * linger_ns) : 0;
  const double spent_ns =
      last.trap_ns + last.sampling_ns + last.other_ns + lingered_bytes * trap_ns_per_byte_;
  savings_ns_ = std::min(savings_ns_ + steady * duration_ns - spent_ns, max_savings_ns_);
  // A debt run up while clrprobe could not act, stopped or starved, is not worth a long blindness.
  savings_ns_ = std::max(savings_ns_, -steady * max_debt_ns);
  bytes_per_ns_ = blend(bytes_per_ns_, last_rate, duration_ns / (duration_ns + rate_memory_ns));
  if (last.samples > 0)
    ns_per_sample_ =
        blend(ns_per_sample_, last.sampling_ns / last.samples, last.samples / (last.samples + 100));

  const bool is_rich = savings_ns_ > max_savings_ns_ / 3;
  const double rate = is_rich ? bytes_per_ns_ : std::max(bytes_per_ns_, last_rate);
  const double allowance = std::max(steady + savings_ns_ / savings_spent_over_ns, steady / 4);
  const double samples_per_ns = std::min(share_ * samples_per_second_per_core / 1e9 * allowance / steady,
                                         allowance * sampling_part / std::max(ns_per_sample_, 1.0));
  const double for_traps = allowance - samples_per_ns * ns_per_sample_;
  double watched =
      is_rich || probe_stays_ ? 1 : std::min(1.0, for_traps / std::max(rate * trap_ns_per_byte_, 1e-12));

  BlockPlan plan{.window_bytes = std::max(review_bytes, last_rate * review_ns)};
  if (watched < 1) {
    // Savings buy more windows too. A window is at least as long as the lingering that it has to pay for.
    const double period_ns = toggling.period_ns / std::clamp(allowance / steady, 1.0, max_window_speedup);
    plan.period_ns = std::max(period_ns, 2 * linger_ns / watched);
    watched -= linger_ns / plan.period_ns;
    plan.window_bytes = std::max(watched * rate * plan.period_ns, least_window_bytes);
    plan.gap_bytes = plan.window_bytes * (1 / watched - 1);
  }
  const double stride = watched * rate / samples_per_ns;
  plan.stride_bytes = stride > int{ALLOCATION_QUANTUM} ? stride : 0;
  return plan;
}

}  // namespace clrprobe
