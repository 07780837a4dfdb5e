#include "sampling/blend.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace clrprobe {
namespace {

// A difference counts as more than chance by as much as it exceeds this many standard deviations.
constexpr double deviations_of_chance = 2.5;
// Of a difference, the part that must show where both routes saw the same bytes, for the ticks to get the
// blame.
constexpr double least_confirmed_part = 0.4;

constexpr double least_object_bytes = 24;

// A type and the method that allocated it.
using Origin = std::pair<FrameId, FrameId>;

struct Comparison {
  Amount by_refills;
  Amount by_ticks;
  // Shares of what was allocated while both probes were in.
  Amount paired_refills;
  Amount paired_ticks;

  double difference() const { return by_refills.value - by_ticks.value; }
  double paired_difference() const { return paired_refills.value - paired_ticks.value; }
  bool pairs_confirm_difference() const {
    const double claimed = difference() / (by_refills.value + by_ticks.value);
    return paired_difference() * claimed >
           least_confirmed_part * claimed * claimed * (paired_refills.value + paired_ticks.value);
  }
};

// By how much the squared difference of two rows exceeds what chance explains.
double beyond_chance(const Amount& a, const Amount& all_a, const Amount& b, const Amount& all_b,
                     double doubt_of_a) {
  if (all_a.value <= 0 || all_b.value <= 0) return 0;
  // A row that one route never met has no variance of its own, so it gets that route's usual one.
  const auto variance = [size = std::max(a.value, b.value)](const Amount& row, const Amount& all) {
    return row.value > 0 ? row.variance : size * all.variance / all.value;
  };
  const double noise = doubt_of_a * variance(a, all_a) + variance(b, all_b);
  return std::max(std::pow(a.value - b.value, 2) - std::pow(deviations_of_chance, 2) * noise, 0.0);
}

class Comparisons {
 public:
  Comparisons(const StackTable& table, const Estimate& refills, const Estimate& ticks)
      : table_(table), doubt_(1 + 5 / refills.effective_windows), by_census_(refills.by_census) {
    add(refills, &Comparison::by_refills, &Comparison::paired_refills);
    add(ticks, &Comparison::by_ticks, &Comparison::paired_ticks);
  }

  double weight_of_refills() const {
    const Comparison& all = total_;
    if (all.by_ticks.value <= 0 || all.by_refills.value <= 0) return all.by_ticks.value <= 0 ? 1 : 0;
    double refill_error = all.by_refills.variance;
    double tick_error = all.by_ticks.variance;
    for (const auto& [origin, found] : origins_) {
      if (ticks_are_biased(found)) {
        tick_error += squared_bias(found);
      } else {
        refill_error += beyond_chance(found.by_refills, all.by_refills, found.by_ticks, all.by_ticks, doubt_);
      }
    }
    return tick_error > 0 ? tick_error / (tick_error + refill_error) : 0;
  }

  // What the blend keeps of the ticks' bias is an error too. A row takes its part of its origin's.
  double variance_from_bias(StackId stack, double bytes, double weight) {
    const Comparison& found = of(stack);
    const double blended = weight * found.by_refills.value + (1 - weight) * found.by_ticks.value;
    if (blended <= 0 || !ticks_are_biased(found)) return 0;
    return bytes / blended * std::pow(1 - weight, 2) * squared_bias(found);
  }

 private:
  Comparison& of(StackId stack) { return origins_[{table_.leaf(stack), table_.leaf(table_.caller(stack))}]; }
  // In a short recording the pairs may prove what the totals cannot.
  double squared_bias(const Comparison& found) const {
    const bool pairs_prove_it = beyond_chance(found.paired_refills, total_.paired_refills, found.paired_ticks,
                                              total_.paired_ticks, 1) > 0;
    const double noise = pairs_prove_it ? 0 : found.by_refills.variance + found.by_ticks.variance;
    return std::max(std::pow(found.difference(), 2) - noise, 0.0);
  }
  // A census shows that the refills locked on, and the ticks are some of those.
  bool ticks_are_biased(const Comparison& found) const {
    return by_census_ || found.pairs_confirm_difference();
  }

  void add(const Estimate& estimate, Amount Comparison::*amount, Amount Comparison::*paired) {
    for (const auto& [key, row] : estimate.rows) {
      if (key.heap != Heap::Normal) continue;
      of(key.stack).*amount += row;
      total_.*amount += row;
    }
    double bytes = 0;
    for (const auto& [stack, row] : estimate.paired) bytes += row.value;
    for (const auto& [stack, row] : estimate.paired) {
      const Amount share{.value = row.value / bytes, .variance = row.variance / (bytes * bytes)};
      of(stack).*paired += share;
      total_.*paired += share;
    }
  }

  const StackTable& table_;
  double doubt_;  // A variance taken from few windows may be far too low, as Student's t allows for.
  bool by_census_;
  std::map<Origin, Comparison> origins_;
  Comparison total_;
};

// Before .NET 6 a tick does not give the size of an array.
void fill_in_counts(const StackTable& table, const Estimate& refills, Estimate& ticks) {
  std::map<FrameId, Amount> types;
  for (const auto& [key, amount] : refills.rows) {
    if (key.heap == Heap::Normal) types[table.leaf(key.stack)] += amount;
  }
  for (auto& [key, amount] : ticks.rows) {
    const Amount& type = types[table.leaf(key.stack)];
    if (amount.count == 0 && type.value > 0) amount.count = amount.value * type.count / type.value;
  }
}

}  // namespace

Samples blend_routes(const StackTable& table, Estimate refills, Estimate ticks) {
  if (refills.effective_windows == 0) return std::move(refills.rows);
  fill_in_counts(table, refills, ticks);
  Comparisons comparisons(table, refills, ticks);
  const double weight = comparisons.weight_of_refills();
  const auto scaled = [&](const SampleKey& key, const Amount& amount, double scale) {
    return Amount{amount.value * scale, amount.count * scale,
                  amount.variance * scale * scale +
                      comparisons.variance_from_bias(key.stack, amount.value * scale, weight)};
  };
  for (auto& [key, amount] : refills.rows) {
    if (key.heap == Heap::Normal) amount = scaled(key, amount, weight);
  }
  for (const auto& [key, amount] : ticks.rows) refills.rows[key] += scaled(key, amount, 1 - weight);
  // Where one route has next to no weight, what it alone saw would be rows of a few bytes.
  std::erase_if(refills.rows, [](const auto& row) { return row.second.value < least_object_bytes; });
  return std::move(refills.rows);
}

}  // namespace clrprobe
