#pragma once

#include <algorithm>
#include <unordered_map>

#include "sampling/census.h"

namespace clrprobe {

struct TallyKey {
  SampleKey sample;
  Stratum stratum;
  bool is_small = false;  // Smaller than an allocation context, so that a census can see it.

  bool operator==(const TallyKey&) const = default;
};

struct TallyKeyHash {
  size_t operator()(const TallyKey& key) const {
    return SampleKeyHash()(key.sample) * 31 + key.stratum.size_class;
  }
};

// The sums over one row's samples that its estimate and its variance need.
struct Tally {
  double bytes = 0;
  double objects = 0;
  // An object of s bytes that stands for w was taken with chance s / w, so it adds w * (w - s) to the
  // variance.
  double weights_squared = 0;
  double weights_times_sizes = 0;
  double between_windows = 0;

  void add(const Tally& other, double scale) {
    bytes += other.bytes * scale;
    objects += other.objects * scale;
    weights_squared += other.weights_squared * scale * scale;
    weights_times_sizes += other.weights_times_sizes * scale;
    between_windows += other.between_windows * scale * scale;
  }
  double within_windows() const { return std::max(weights_squared - weights_times_sizes, 0.0); }
  double variance() const { return std::max(within_windows(), between_windows); }
};

using Tallies = std::unordered_map<TallyKey, Tally, TallyKeyHash>;

}  // namespace clrprobe
