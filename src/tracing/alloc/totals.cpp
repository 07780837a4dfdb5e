#include "tracing/alloc/totals.h"

#include <utility>

namespace clrprobe {

AllocatedBytes AllocationTotals::read() {
  if (counter_) return counter_->read();
  const uint64_t tick_bytes = ticks_.small_bytes;
  small_bytes_by_ticks_ +=
      static_cast<double>(tick_bytes - std::exchange(last_tick_bytes_, tick_bytes)) * worth_of_tick_byte();
  return {static_cast<uint64_t>(small_bytes_by_ticks_), ticks_.large_bytes};
}

// A wrong pair of words would stand still, and with the two swapped the count would be far too low.
bool AllocationTotals::is_trusted() {
  if (!trusted_) {
    const volatile AllocControl& witness = refills_.hits > 0 ? refills_ : ticks_;
    const AllocatedBytes counted = read();
    // Tiny objects of the pinned heap make more progress than they have bytes.
    const uint64_t slack = witness.hits * LEAST_PROGRESS_PER_HIT + (1 << 20);
    trusted_ =
        !counter_ || 2 * (counted.small + counted.large / LARGE_BYTES_DISCOUNT) + slack > witness.progress;
  }
  return *trusted_;
}

void AllocationTotals::calibrate_ticks() {
  if (!ticks_.is_open) return;
  if (counter_) {
    calibration_.add({ticks_.window, ticks_.small_bytes, counter_->read().small});
  } else if (refills_.is_open) {
    calibration_.add({refills_.window, ticks_.small_bytes, refills_.small_bytes});
  }
}

}  // namespace clrprobe
