#pragma once

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "runtime/alloc/allocated_bytes.h"
#include "tracing/alloc/census.h"

namespace clrprobe {

struct SampledObject {
  SampleKey key;  // The stack ends with the type.
  FrameId type = 0;
  double size = 0;    // 0: unknown.
  double weight = 0;  // The bytes of its window that it stands for.
  bool is_paired = false;
};

struct Estimate {
  Profile::Samples rows;
  // How many equal windows its windows are worth; 0 if there was no gap.
  double effective_windows = 0;
  bool by_census = false;
  // Unscaled, of the samples taken while both routes' probes were in.
  std::unordered_map<StackId, Amount> paired;
};

// Turns the samples of windows into estimates for all that was allocated.
class AllocEstimator {
 public:
  void add_in_window(const SampledObject& object);
  // From a probe that is never away.
  void add_exact(const SampledObject& object) { add_to(totals_, object); }
  void add_census_run(const StratumTotals& run, double weight) { window_census_.add_run(run, weight); }

  // Ends a block in which the probe was in throughout, and saw `small_bytes` go to the ordinary heap.
  void end_watched_block(uint64_t small_bytes);
  // Ends a block with a gap. `allocated` is what its window has to stand for, by the GC's own totals.
  void end_block_with_gap(AllocatedBytes allocated, double block_per_window);
  // Hands over all ended blocks. The profile is for the frames of what was not sampled.
  // `worth` is that of a byte that the probe saw.
  Estimate complete(Profile& profile, double worth = 1);

 private:
  struct Key {
    SampleKey sample;
    Stratum stratum;
    bool is_small = false;

    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const {
      return SampleKeyHash()(key.sample) * 31 + key.stratum.size_class;
    }
  };
  struct Tally {
    double bytes = 0;
    double objects = 0;
    double squares = 0;  // Of each sample's weight.
    // Each sample's weight times its size. An object of s bytes that stands for w was taken with chance s /
    // w,
    // so it adds w * (w - s) to the variance.
    double seen = 0;
    double between_windows = 0;

    void add(const Tally& other, double scale);
    double within_windows() const { return std::max(squares - seen, 0.0); }
    double variance() const { return std::max(within_windows(), between_windows); }
  };
  using Tallies = std::unordered_map<Key, Tally, KeyHash>;

  static void add_to(Tallies& tallies, const SampledObject& object);
  static double small_bytes_in(const Tallies& tallies);
  void add_spread_between_windows(double window_bytes, double block_bytes);
  bool correct_by_census(Profile& profile, Profile::Samples& unsampled);

  Tallies window_;
  Census window_census_;
  std::unordered_map<Key, double, KeyHash> previous_shares_;
  // Large objects are too few for one window to stand for its block, so they are scaled at the end.
  Tallies large_in_windows_;
  double large_bytes_owed_ = 0;
  double small_bytes_owed_ = 0;
  double gapped_bytes_ = 0;
  double gapped_bytes_squared_ = 0;
  // A sample may be read only in a later block, so watched blocks are scaled together, at the end.
  Tallies watched_;
  double watched_small_bytes_ = 0;
  Tallies totals_;
  Census census_;
  std::unordered_map<StackId, Amount> paired_;
};

}  // namespace clrprobe
