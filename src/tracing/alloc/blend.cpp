#include "tracing/alloc/blend.h"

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
  double paired_refills = 0;
  double paired_ticks = 0;

  double difference() const { return by_refills.value - by_ticks.value; }
  bool pairs_confirm_difference() const {
    const double claimed = difference() / (by_refills.value + by_ticks.value);
    return (paired_refills - paired_ticks) * claimed >
           least_confirmed_part * claimed * claimed * (paired_refills + paired_ticks);
  }
};

class Comparisons {
 public:
  Comparisons(const Profile& profile, const Estimate& refills, const Estimate& ticks)
      : profile_(profile),
        doubt_(std::pow(1 + 5 / refills.effective_windows, 2)),
        by_census_(refills.by_census) {
    add(refills, &Comparison::by_refills, &Comparison::paired_refills);
    add(ticks, &Comparison::by_ticks, &Comparison::paired_ticks);
  }

  double weight_of_refills() const {
    const Comparison& all = total_;
    if (all.by_ticks.value <= 0 || all.by_refills.value <= 0) return all.by_ticks.value <= 0 ? 1 : 0;
    double refill_error = doubt_ * all.by_refills.variance;
    double tick_error = all.by_ticks.variance;
    for (const auto& [origin, found] : origins_) {
      // A row that one route never met has no variance of its own, so it gets that route's usual one.
      const double size = std::max(found.by_refills.value, found.by_ticks.value);
      const auto variance = [size](const Amount& row, const Amount& whole) {
        return row.value > 0 ? row.variance : size * whole.variance / whole.value;
      };
      const double noise =
          doubt_ * variance(found.by_refills, all.by_refills) + variance(found.by_ticks, all.by_ticks);
      const double excess = std::pow(found.difference(), 2) - std::pow(deviations_of_chance, 2) * noise;
      (ticks_are_biased(found) ? tick_error : refill_error) += std::max(excess, 0.0);
    }
    return tick_error > 0 ? tick_error / (tick_error + refill_error) : 0;
  }

  // What the blend keeps of the ticks' bias is an error too. A row takes its part of its origin's.
  double variance_from_bias(StackId stack, double bytes, double weight) {
    const Comparison& found = of(stack);
    const double blended = weight * found.by_refills.value + (1 - weight) * found.by_ticks.value;
    if (blended <= 0 || !ticks_are_biased(found)) return 0;
    const double unexplained =
        std::pow(found.difference(), 2) - found.by_refills.variance - found.by_ticks.variance;
    return bytes / blended * std::pow(1 - weight, 2) * std::max(unexplained, 0.0);
  }

 private:
  Comparison& of(StackId stack) {
    return origins_[{profile_.leaf(stack), profile_.leaf(profile_.caller(stack))}];
  }
  // A census shows that the refills locked on, and the ticks are some of those.
  bool ticks_are_biased(const Comparison& found) const {
    return by_census_ || found.pairs_confirm_difference();
  }

  void add(const Estimate& estimate, Amount Comparison::*amount, double Comparison::*paired) {
    for (const auto& [key, row] : estimate.rows) {
      if (key.heap != Heap::Normal) continue;
      of(key.stack).*amount += row;
      total_.*amount += row;
    }
    double paired_bytes = 0;
    for (const auto& [stack, bytes] : estimate.paired_bytes) paired_bytes += bytes;
    for (const auto& [stack, bytes] : estimate.paired_bytes) of(stack).*paired += bytes / paired_bytes;
  }

  const Profile& profile_;
  double doubt_;  // A variance taken from few windows may be far too low, as Student's t allows for.
  bool by_census_;
  std::map<Origin, Comparison> origins_;
  Comparison total_;
};

// Before .NET 6 a tick does not give the size of an array.
void fill_in_counts(const Profile& profile, const Estimate& refills, Estimate& ticks) {
  std::map<FrameId, Amount> types;
  for (const auto& [key, amount] : refills.rows) {
    if (key.heap == Heap::Normal) types[profile.leaf(key.stack)] += amount;
  }
  for (auto& [key, amount] : ticks.rows) {
    const Amount& type = types[profile.leaf(key.stack)];
    if (amount.count == 0 && type.value > 0) amount.count = amount.value * type.count / type.value;
  }
}

}  // namespace

Profile::Samples blend_routes(const Profile& profile, Estimate refills, Estimate ticks) {
  if (refills.effective_windows == 0) return std::move(refills.rows);
  fill_in_counts(profile, refills, ticks);
  Comparisons comparisons(profile, refills, ticks);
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
