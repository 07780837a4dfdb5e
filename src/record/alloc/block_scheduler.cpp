#include "record/alloc/block_scheduler.h"

#include <algorithm>

#include "base/clock.h"

namespace clrprobe {
namespace {

// Each window costs clrprobe an attach and a detach. Closing a perf event waits for a grace period before it
// takes the breakpoint out: 35 to 150 ms were measured.
constexpr Toggling with_multi_uprobes{.period_ns = 80e6};
constexpr Toggling with_perf_events{.period_ns = 250e6, .linger_ns = 100e6};
// A window or a block that takes this many periods shows that allocation has slowed down.
constexpr uint64_t window_patience = 2;
constexpr uint64_t block_patience = 3;
constexpr uint64_t shortest_poll_ns = 1 * ns_per_ms;
// What is left of a gap after the last poll would be allocated in a moment anyway.
constexpr double part_not_waited_for = 0.03;
// Putting a breakpoint in and out copies a page of the target's and flushes its TLB.
constexpr double toggle_ns = 30'000;
// The hit that ends a window wakes clrprobe, which takes two interrupts.
constexpr double wake_up_ns = 5'000;

}  // namespace

BlockScheduler::BlockScheduler(Parts parts, BudgetTerms terms) : parts_(parts), budget_(terms) {}

const Toggling& BlockScheduler::toggling() const {
  return parts_.probes.uses_perf_events() ? with_perf_events : with_multi_uprobes;
}

BlockScheduler::Reading BlockScheduler::read(uint64_t now_ns) {
  const volatile AllocControl& control = parts_.control;
  const AllocatedBytes allocated = final_allocated_ ? *final_allocated_ : parts_.totals.read();
  return {now_ns,
          allocated,
          control.progress,
          {control.small_bytes, control.large_bytes},
          control.hits,
          control.large_probe_hits,
          control.sampling_ns,
          samples_};
}

double BlockScheduler::block_bytes(const Reading& now) const {
  const uint64_t seen = now.progress - block_start_.progress;
  const uint64_t counted = now.allocated.small - block_start_.allocated.small +
                           (now.allocated.large - block_start_.allocated.large) / LARGE_BYTES_DISCOUNT;
  return static_cast<double>(block_has_gap_ ? std::max(seen, counted) : seen);
}

double BlockScheduler::goal_bytes() const {
  return phase_ == Phase::BeforeWindow ? bytes_before_window_ : plan_.window_bytes + plan_.gap_bytes;
}

void BlockScheduler::start(uint64_t now_ns) {
  if (parts_.large_object_probe) parts_.large_object_probe->review(now_ns);
  begin_block(read(now_ns), false);
}

void BlockScheduler::begin_block(const Reading& now, bool may_wait) {
  block_start_ = now;
  if (plan_.gap_bytes > 0) parts_.totals.check_counter();
  block_has_gap_ = may_wait;
  phase_ = Phase::BeforeWindow;
  bytes_before_window_ = plan_.gap_bytes * std::uniform_real_distribution(0.0, 1.0)(random_);
  if (!may_wait || plan_.gap_bytes == 0) open_window(now.time_ns);
}

void BlockScheduler::open_window(uint64_t now_ns) {
  volatile AllocControl& control = parts_.control;
  control.stride_bytes = static_cast<uint64_t>(plan_.stride_bytes);
  control.wake_at_progress = control.progress + static_cast<uint64_t>(plan_.window_bytes);
  if (!parts_.probes.attached()) control.window = control.window + 1;
  parts_.probes.attach();
  control.is_open = 1;
  phase_ = Phase::InWindow;
  window_end_ns_ = now_ns + window_patience * static_cast<uint64_t>(toggling().period_ns);
}

// The difference of two totals, less what another probe accounts for.
AllocatedBytes BlockScheduler::own_bytes(AllocatedBytes from, AllocatedBytes to) const {
  return {to.small - std::min(from.small, to.small),
          parts_.control.large_has_probe ? 0 : to.large - std::min(from.large, to.large)};
}

void BlockScheduler::end_block(const Reading& now, bool as_planned) {
  const double bytes = block_bytes(now);
  const auto window_bytes = static_cast<double>(now.progress - block_start_.progress);
  const AllocatedBytes seen = own_bytes(block_start_.seen, now.seen);
  AllocatedBytes allocated = own_bytes(block_start_.allocated, now.allocated);
  Reading next = now;
  if (as_planned) {
    // A burst that began since the last poll has overshot the block, and is the next window's to explain.
    const auto overshoot = static_cast<uint64_t>(std::max(bytes - std::max(goal_bytes(), window_bytes), 0.0));
    next.allocated.small -= std::min(overshoot, allocated.small);
    allocated.small -= std::min(overshoot, allocated.small);
  }
  const AllocatedBytes unseen = own_bytes(seen, allocated);
  // At once, or large objects would be counted by both this block's rules and the next one's.
  if (parts_.large_object_probe && !final_allocated_) parts_.large_object_probe->review(now.time_ns);
  const bool window_filled = phase_ != Phase::BeforeWindow && now.progress >= parts_.control.wake_at_progress;
  if (block_has_gap_ && window_filled) {
    parts_.estimator.end_block_with_gap(allocated, block_bytes(next) / window_bytes);
  } else {
    if (block_has_gap_) parts_.estimator.add_to_last_gap(unseen);
    parts_.estimator.end_watched_block(seen);
  }

  const double hits_ns = parts_.hit_ns * static_cast<double>(now.hits - block_start_.hits);
  const auto large_probe_hits = static_cast<double>(now.large_probe_hits - block_start_.large_probe_hits);
  plan_ = budget_.next_plan({.duration_ns = static_cast<double>(now.time_ns - block_start_.time_ns),
                             .bytes = bytes,
                             .window_bytes = phase_ == Phase::BeforeWindow ? 0 : window_bytes,
                             .trap_ns = hits_ns + (block_has_gap_ ? toggle_ns : 0) + wake_up_ns,
                             .sampling_ns = static_cast<double>(now.sampling_ns - block_start_.sampling_ns),
                             .samples = static_cast<double>(now.samples - block_start_.samples),
                             .other_ns = parts_.large_probe_hit_ns * large_probe_hits},
                            toggling());
  if (!final_allocated_) begin_block(next, as_planned);
}

void BlockScheduler::cut_block(uint64_t now_ns) {
  end_block(read(now_ns), false);
}

uint64_t BlockScheduler::on_wake_up(uint64_t now_ns) {
  if (phase_ == Phase::InWindow) {
    const bool is_full = parts_.control.progress >= parts_.control.wake_at_progress;
    if (is_full && plan_.gap_bytes > 0) {
      parts_.control.is_open = 0;
      parts_.probes.detach();
      phase_ = Phase::AfterWindow;
      block_has_gap_ = true;
    } else if (is_full || now_ns >= window_end_ns_) {
      cut_block(now_ns);
    }
  }
  while (phase_ != Phase::InWindow) {
    const Reading now = read(now_ns);
    const double left = goal_bytes() - block_bytes(now);
    if (left <= part_not_waited_for * plan_.gap_bytes) {
      phase_ == Phase::BeforeWindow ? open_window(now_ns) : end_block(now, true);
    } else if (now_ns - block_start_.time_ns >= block_patience * static_cast<uint64_t>(plan_.period_ns)) {
      cut_block(now_ns);
    } else {
      const double left_ns = left / (plan_.window_bytes + plan_.gap_bytes) * plan_.period_ns;
      return now_ns +
             static_cast<uint64_t>(std::clamp<double>(left_ns, shortest_poll_ns, toggling().period_ns / 4));
    }
  }
  return window_end_ns_;
}

void BlockScheduler::stop() {
  final_allocated_ = read(0).allocated;
}

}  // namespace clrprobe
