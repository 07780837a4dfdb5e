#pragma once

#include <algorithm>
#include "profile/amount.h"

namespace clrprobe {

// What is known of the allocations of one stack, or of all.
struct SampleSums {
  void add_sample(double sample_weight, double size) {
    weight += sample_weight;
    variance += sample_weight * std::max(sample_weight - size, 0.0);
  }

  double weight = 0;  // These two: of the samples, alive or not.
  double variance = 0;
  Amount estimate;  // From AllocEstimator.
};

// The living bytes that one surviving sample stands for. `weight` is its own, raised wherever others were
// dropped to save time.
Amount surviving_amount(double weight, double size, const SampleSums& stack, const SampleSums& all);

}  // namespace clrprobe
