#include "record/alloc/totals.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace clrprobe {

AllocatedBytes AllocationTotals::read() {
  if (counter_) return counter_->read();
  follow_witness();
  return {static_cast<uint64_t>(guessed_.small), static_cast<uint64_t>(guessed_.large)};
}

void AllocationTotals::follow_witness() {
  constexpr double rate_memory_ns = 20e6;
  const uint64_t now_ns = monotonic_ns();
  const uint64_t last_ns = std::exchange(last_look_ns_, now_ns);
  const AllocatedBytes before = std::exchange(last_seen_, {witness_.small_bytes, witness_.large_bytes});
  Flow step{static_cast<double>(last_seen_.small - before.small) *
                (&witness_ == &ticks_ ? worth_of_tick_byte() : 1),
            static_cast<double>(last_seen_.large - before.large),
            last_ns ? static_cast<double>(now_ns - last_ns) : 0};
  if (std::exchange(was_watched_, witness_.is_open != 0) || last_ns == 0) {
    const double kept = rate_memory_ns / (rate_memory_ns + step.ns);
    recent_ = {recent_.small * kept + step.small, recent_.large * kept + step.large,
               recent_.ns * kept + step.ns};
  } else if (recent_.ns > 0) {
    step.small = std::max(step.small, recent_.small * step.ns / recent_.ns);
    step.large = std::max(step.large, recent_.large * step.ns / recent_.ns);
    extrapolated_bytes_ += step.small + step.large;
  }
  guessed_.small += step.small;
  guessed_.large += step.large;
}

// A wrong pair of words would stand still, and with the two swapped the count would be far too low.
void AllocationTotals::check_counter() {
  if (!counter_ || std::exchange(is_checked_, true)) return;
  const volatile AllocControl& witness = refills_.hits > 0 ? refills_ : ticks_;
  const AllocatedBytes counted = read();
  // Tiny objects of the pinned heap make more progress than they have bytes.
  const uint64_t slack = witness.hits * LEAST_PROGRESS_PER_HIT + (1 << 20);
  if (2 * (counted.small + counted.large / LARGE_BYTES_DISCOUNT) + slack <= witness.progress)
    counter_.reset();
}

void AllocationTotals::calibrate_ticks() {
  if (!counter_) follow_witness();
  if (!ticks_.is_open) return;
  if (counter_) {
    calibration_.add({ticks_.window, ticks_.small_bytes, counter_->read().small});
  } else if (refills_.is_open) {
    calibration_.add({refills_.window, ticks_.small_bytes, refills_.small_bytes});
  }
}

}  // namespace clrprobe
