#pragma once

#include <unordered_map>

#include "runtime/alloc/allocated_bytes.h"
#include "sampling/tallies.h"

namespace clrprobe {

struct SampledObject {
  SampleKey key;  // The stack ends with the type.
  FrameId type = 0;
  double size = 0;    // 0: unknown.
  double weight = 0;  // The bytes of its window that it stands for.
  bool is_paired = false;
};

struct Estimate {
  Samples rows;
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
  void add_exact(const SampledObject& object);
  void add_census_run(const StratumTotals& run, double weight) { window_.census.add_run(run, weight); }

  // Ends a block, or the part of one, in which the probe was in throughout.
  void end_watched_block(AllocatedBytes seen);
  // Ends a block with a gap. `allocated` is what its window has to stand for, by the GC's own totals.
  void end_block_with_gap(AllocatedBytes allocated, double block_per_window);
  // For a gap whose window never filled. That window fell in a lull, and says nothing of the gap.
  void add_to_last_gap(AllocatedBytes allocated);
  // Hands over all ended blocks. The table is for the frames of what was not sampled.
  // `worth` is that of a byte that the probe saw on the ordinary heap.
  Estimate complete(StackTable& table, double worth = 1);

 private:
  // Of the ordinary heap.
  struct Window {
    Tallies tallies;
    Census census;
    double sampled_bytes = 0;
    double stands_for = 0;
  };

  void remember_shares(const Window& window);
  void add_spread_between_windows(const Window& window);
  void close_watched_window();
  void settle_last_gap();

  Window window_;
  Window last_with_gap_;
  // A sample may be read only in a later block, so watched blocks are scaled together, at the end.
  Window watched_;
  // Large objects are too few for one window to stand for its block, so they too are scaled at the end.
  Tallies large_in_window_;
  Tallies large_;
  double large_bytes_ = 0;

  std::unordered_map<TallyKey, double, TallyKeyHash> recent_bytes_;
  double recent_total_ = 0;
  double gapped_bytes_ = 0;
  double gapped_bytes_squared_ = 0;
  Tallies totals_;
  Census census_;
  std::unordered_map<StackId, Amount> paired_;
};

}  // namespace clrprobe
