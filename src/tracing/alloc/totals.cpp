#include "tracing/alloc/totals.h"

#include <algorithm>

namespace clrprobe {

AllocatedBytes bytes_of_ticks(const volatile AllocControl& ticks) {
  const uint64_t large = ticks.large_bytes;
  const uint64_t progress = ticks.progress;
  return {progress - std::min(progress, large / LARGE_BYTES_DISCOUNT), large};
}

AllocatedBytes AllocationTotals::read() {
  return counter_ ? counter_->read() : bytes_of_ticks(witness_);
}

// A wrong pair of words would stand still, and with the two swapped the count would be far too low.
bool AllocationTotals::is_trusted() {
  if (!trusted_) {
    const AllocatedBytes counted = read();
    // Tiny objects of the pinned heap make more progress than they have bytes.
    const uint64_t slack = witness_.hits * LEAST_PROGRESS_PER_HIT + (1 << 20);
    trusted_ = 2 * (counted.small + counted.large / LARGE_BYTES_DISCOUNT) + slack > witness_.progress;
  }
  return *trusted_;
}

}  // namespace clrprobe
