#include "tracing/alloc/totals.h"

namespace clrprobe {

AllocatedBytes AllocationTotals::read() {
  return counter_ ? counter_->read() : AllocatedBytes{witness_.small_bytes, witness_.large_bytes};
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
