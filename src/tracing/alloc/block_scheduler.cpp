#include "tracing/alloc/block_scheduler.h"

#include <algorithm>

#include "base/clock.h"
#include "tracing/kernel_support.h"

namespace clrprobe {
namespace {

// Each window costs clrprobe an attach and a detach. Perf events take turns at a lock that a detach holds for
// long.
constexpr uint64_t period_with_multi_uprobes_ns = 50 * ns_per_ms;
constexpr uint64_t period_with_perf_events_ns = 250 * ns_per_ms;
// A window or a block that takes this many periods shows that allocation has slowed down.
constexpr uint64_t window_patience = 2;
constexpr uint64_t block_patience = 4;
constexpr uint64_t shortest_poll_ns = 1 * ns_per_ms;
// Putting a breakpoint in and out copies a page of the target's and flushes its TLB.
constexpr double toggle_ns = 30'000;
// The large-object site is not an instruction that the kernel emulates, so a hit is two traps and a step.
constexpr double large_probe_traps = 4;
constexpr double large_hits_per_second = 500;
constexpr uint64_t large_probe_rest_ns = 5 * ns_per_second;

}  // namespace

BlockScheduler::BlockScheduler(Parts parts, BudgetTerms terms)
    : parts_(parts),
      period_ns_(has_multi_uprobes() ? period_with_multi_uprobes_ns : period_with_perf_events_ns),
      budget_(terms, parts_.totals ? std::optional<double>(period_ns_) : std::nullopt) {}

BlockScheduler::Reading BlockScheduler::read(uint64_t now_ns) {
  const volatile AllocControl& control = parts_.control;
  const AllocatedBytes allocated = final_allocated_ ? *final_allocated_
                                   : parts_.totals  ? parts_.totals->read()
                                                    : AllocatedBytes();
  return {now_ns,  allocated, control.progress, control.hits, control.large_probe_hits, control.sampling_ns,
          samples_};
}

double BlockScheduler::block_bytes(const Reading& now) const {
  const uint64_t seen = now.progress - block_start_.progress;
  const uint64_t counted = now.allocated.small - block_start_.allocated.small +
                           (now.allocated.large - block_start_.allocated.large) / LARGE_BYTES_DISCOUNT;
  return static_cast<double>(in_gap_ ? std::max(seen, counted) : seen);
}

void BlockScheduler::start(uint64_t now_ns) {
  large_hit_credit_ = large_hits_per_second;
  block_start_ = read(now_ns);
  begin_block(block_start_);
}

void BlockScheduler::manage_large_object_probe(const Reading& now) {
  if (!parts_.large_object_probe) return;
  const double seconds = static_cast<double>(now.time_ns - block_start_.time_ns) / ns_per_second;
  large_hit_credit_ = std::min(large_hit_credit_ + seconds * large_hits_per_second, large_hits_per_second) -
                      static_cast<double>(now.large_probe_hits - block_start_.large_probe_hits);
  // Where large objects are many, the windows see enough of them.
  if (large_hit_credit_ < 0) {
    parts_.control.large_has_probe = 0;
    parts_.large_object_probe->detach();
    large_probe_back_ns_ = now.time_ns + large_probe_rest_ns;
    large_hit_credit_ = 0;
  } else if (now.time_ns >= large_probe_back_ns_) {
    parts_.large_object_probe->attach();
    parts_.control.large_has_probe = 1;
  }
}

void BlockScheduler::begin_block(const Reading& now) {
  manage_large_object_probe(now);
  block_start_ = now;
  // A fixed gap could lock on to a cycle of the program.
  plan_.gap_bytes *= std::uniform_real_distribution(0.5, 1.5)(random_);
  parts_.control.stride_bytes = static_cast<uint64_t>(plan_.stride_bytes);
  parts_.control.wake_at_progress = now.progress + static_cast<uint64_t>(plan_.window_bytes);
  if (!parts_.probes.attached()) parts_.control.window = parts_.control.window + 1;
  parts_.probes.attach();
  in_gap_ = false;
}

void BlockScheduler::end_block(uint64_t now_ns) {
  const Reading now = read(now_ns);
  const auto window_bytes = static_cast<double>(now.progress - block_start_.progress);
  const double traps =
      static_cast<double>(now.hits - block_start_.hits) +
      large_probe_traps * static_cast<double>(now.large_probe_hits - block_start_.large_probe_hits);
  if (in_gap_) {
    const uint64_t large =
        parts_.control.large_has_probe ? 0 : now.allocated.large - block_start_.allocated.large;
    parts_.estimator.end_block_with_gap({now.allocated.small - block_start_.allocated.small, large},
                                        block_bytes(now) / std::max(window_bytes, 1.0));
  } else {
    parts_.estimator.end_watched_block();
  }
  plan_ = budget_.next_plan({.duration_ns = static_cast<double>(now.time_ns - block_start_.time_ns),
                             .bytes = block_bytes(now),
                             .window_bytes = window_bytes,
                             .trap_ns = traps * parts_.hit_ns + (in_gap_ ? toggle_ns : 0),
                             .sampling_ns = static_cast<double>(now.sampling_ns - block_start_.sampling_ns),
                             .samples = static_cast<double>(now.samples - block_start_.samples)});
  if (!stopped_) begin_block(now);
}

uint64_t BlockScheduler::on_wake_up(uint64_t now_ns) {
  const uint64_t elapsed_ns = now_ns - block_start_.time_ns;
  if (!in_gap_) {
    const bool is_full = parts_.control.progress >= parts_.control.wake_at_progress;
    if (is_full && plan_.gap_bytes > 0 && parts_.totals->is_trusted()) {
      parts_.probes.detach();
      in_gap_ = true;
    } else if (is_full || elapsed_ns >= window_patience * period_ns_) {
      end_block(now_ns);
    }
    if (!in_gap_) return block_start_.time_ns + window_patience * period_ns_;
  }

  const double planned = plan_.window_bytes + plan_.gap_bytes;
  const double so_far = block_bytes(read(now_ns));
  // What is left after the last poll would be allocated in a moment anyway.
  if (so_far >= planned * 0.97 || elapsed_ns >= block_patience * period_ns_) {
    end_block(now_ns);
    return block_start_.time_ns + window_patience * period_ns_;
  }
  const double remaining_ns = (planned - so_far) / std::max(so_far, 1.0) * static_cast<double>(elapsed_ns);
  return now_ns + static_cast<uint64_t>(std::clamp<double>(remaining_ns, shortest_poll_ns,
                                                           static_cast<double>(period_ns_) / 4));
}

void BlockScheduler::stop() {
  stopped_ = true;
  final_allocated_ = read(0).allocated;
}

}  // namespace clrprobe
