#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "bpf/shared.h"
#include "sampling/draws.h"

namespace clrprobe {

struct PaceTerms {
  // The share of one core that the target may lose. Without one, truth comes first at the start, and after
  // that the ceiling is 2% of each core that the target keeps busy.
  std::optional<double> budget;
  std::optional<double> duration_seconds;
  bool has_ticks = true;
  bool has_refills = true;
  bool is_tick_unrecognised = false;  // The refill is then the only route, and not by the user's choice.
  bool is_for_small_rows = false;     // Then samples are denser, as far as the budget allows.
  bool is_continuous = false;         // Then they are sparser, as a report covers minutes.
  double tick_ns = 0;                 // These two: what a hit costs when it is not sampled.
  double refill_ns = 0;
  double removal_ns = 0;  // How long the kernel takes to remove a probe.
};

// Running totals, beyond those in AllocControl.
struct PaceReading {
  uint64_t time_ns = 0;
  uint64_t target_cpu_ns = 0;
  double samples = 0;
  double ended_threads = 0;
  double variety = 1;  // See AllocEstimator.
  // The kernel is still taking probes out. One that was put in now could not go before they have.
  bool is_removing = false;
};

struct PaceOrders {
  bool ticks_in = false;
  bool refills_in = false;
  double audit_weight = 0;     // An audit window begins, which stands for this many times its own bytes.
  double most_gap_bytes = 0;   // While the probes are away: the most that can pass as planned.
  double ended_gap_bytes = 0;  // A gap has ended, which by the rate before it hid this much.
  uint64_t next_ns = UINT64_MAX;
};

// Decides how densely to sample and which probes are in: as much as a true answer needs, within the budget.
class Pace {
 public:
  Pace(const PaceTerms& terms, volatile AllocControl& control, uint32_t seed);

  // Writes the control's half, and says what to do with the probes.
  PaceOrders review(const PaceReading& reading);
  // What the target has lost so far.
  double spent_ns() const { return spent_ns_; }
  // What a gap that is still open has hidden so far, by the rate before it.
  double open_gap_bytes(uint64_t now_ns) const;
  // Whether, since the last call, a late review has let it lose far more than the budget.
  bool take_overdraft() { return std::exchange(is_overdrawn_, false); }

 private:
  // Fills at a steady rate up to a limit, and may be overdrawn.
  struct Savings {
    double level = 0;
    double limit = 0;
    void add(double amount) { level = std::min(level + amount, limit); }
  };
  enum class Refills { Out, Staying, Auditing, BetweenWindows };

  void keep_accounts(const PaceReading& reading, double elapsed_ns);
  void set_stride();
  void review_gap(const PaceReading& reading);
  void review_refills(bool is_removing);
  double likely_bytes_per_ns() const { return std::max(bytes_per_ns_, steady_bytes_per_ns_); }
  bool can_refills_stay() const;
  double lingering_refills() const;
  bool can_afford(int windows) const;
  int windows_for_a_visit() const;
  void plan_visit();
  void begin_window();
  void take_refills_out();
  void set_fuse();

  PaceTerms terms_;
  volatile AllocControl& control_;
  Random random_;
  double budget_;
  double effort_;  // 1 at the default budget.
  double part_for_detail_;
  double thrift_ = 1;         // A program that does one thing needs this many times fewer samples.
  double lent_until_ns_ = 0;  // Half of the budget up to then was given at the start.
  PaceOrders orders_;
  std::optional<PaceReading> last_;
  AllocControl last_counts_{};
  double age_ns_ = 0;
  double extra_cpu_ns_ = 0;

  Savings all_;            // Nanoseconds for everything.
  Savings detail_;         // Those of them for stacks and audits.
  Savings spare_refills_;  // Hits for which the refill probe may stay in.
  double spent_ns_ = 0;
  bool is_overdrawn_ = false;

  double recent_bytes_ = 0;  // These two fade: within a second, and within the horizon.
  double remembered_bytes_ = 0;
  double bytes_per_ns_ = 0;  // These two: between the last two reviews with a probe in.
  double loss_per_ns_ = 0;
  // Over a longer time with a probe in. A target that shares its core with clrprobe stands still just before
  // a review.
  double steady_bytes_per_ns_ = 0;
  double sample_ns_ = 2000;

  Refills refills_ = Refills::Staying;
  int windows_left_ = 0;  // These two: of the present visit.
  double window_weight_ = 0;
  double visited_ns_ = 0;   // The age at the last window.
  uint64_t window_at_ = 0;  // These three are on the scale of progress.
  uint64_t visit_at_ = 0;
  uint64_t block_end_ = 0;
  std::optional<uint64_t> gap_end_ns_;
  double gap_bytes_ = 0;
};

}  // namespace clrprobe
