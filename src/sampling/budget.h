#pragma once

#include <cstdint>
#include <optional>

namespace clrprobe {

struct BudgetTerms {
  double share = 0;  // Of one core's time.
  std::optional<double> duration_seconds;
  bool probe_stays = false;  // Only the stacks are rationed.
};

// What it takes to put the probe in and out.
struct Toggling {
  double period_ns = 0;  // For a window and its gap together, in a steady state.
  double linger_ns = 0;  // How long a breakpoint stays, unseen but not free, after it was told to go.
};

// What happened during one block: a window with the probe in, and the gap after it, if any.
struct BlockUsage {
  double duration_ns = 0;
  double bytes = 0;         // Allocated in the whole block.
  double window_bytes = 0;  // Of those, while the probe was in.
  double trap_ns = 0;       // What the hits cost the target, sampled or not.
  double sampling_ns = 0;   // What taking samples cost it.
  double samples = 0;
  double other_ns = 0;  // What it lost to a probe that windows do not govern.
};

struct BlockPlan {
  double window_bytes = 0;
  double gap_bytes = 0;  // 0: the probe stays in.
  double stride_bytes = 0;
  double period_ns = 0;  // How long the block should take, if it has a gap.
};

// Decides how much of the allocation to watch, so that the target loses at most a share of one core's time.
//
// A hit costs a trap whether or not it is sampled, so past some rate the probe itself has to go for a while.
// Windows and gaps are measured in bytes, not time, and planned before their content is known: every byte is
// then equally likely to be watched, however the allocation rate swings. Time not spent is saved up to a
// limit, so a burst after a quiet spell is watched whole.
class OverheadBudget {
 public:
  explicit OverheadBudget(BudgetTerms terms);

  static BlockPlan first_plan();
  BlockPlan next_plan(const BlockUsage& last, const Toggling& toggling);

 private:
  double share_;
  bool probe_stays_;

  double max_savings_ns_;
  double savings_ns_;
  double bytes_per_ns_ = 0;
  double trap_ns_per_byte_ = 0;
  double ns_per_sample_ = 2000;
};

}  // namespace clrprobe
