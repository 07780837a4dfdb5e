#include "sampling/survival.h"

namespace clrprobe {

// A leak is often a hundredth of the bytes, and the audit has but a few findings for such a row. So it
// overrules the samples only where they have plainly locked on to a cycle; a smaller difference widens the
// interval.
Amount surviving_amount(double weight, double size, const SampleSums& stack, const SampleSums& all) {
  constexpr double plain_factor = 2.5;
  // This makes up for spells without a probe.
  const double scale = all.estimate.value > 0 ? all.estimate.value / all.weight : 1;
  const double ratio = stack.estimate.value / (stack.weight * scale);
  const bool is_overruled = ratio > plain_factor || (ratio > 0 && ratio < 1 / plain_factor);
  Amount amount = is_overruled ? stack.estimate.times(weight / stack.weight) : Amount{weight * scale};
  if (!is_overruled && ratio > 0) amount.errors.fill(static_cast<float>(amount.value * (ratio - 1) / 4));
  // A row that happened to get none of the heavy samples must not look the surer for it.
  amount.variance += amount.value * std::max({amount.value - size, all.variance / all.weight - size, 0.0});
  amount.count = size > 0 ? amount.value / size : 0;
  return amount;
}

}  // namespace clrprobe
