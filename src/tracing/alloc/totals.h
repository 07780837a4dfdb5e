#pragma once

#include <optional>

#include "bpf/shared.h"
#include "runtime/alloc/allocated_bytes.h"

namespace clrprobe {

// How much has been allocated, whether or not a probe was watching.
class AllocationTotals {
 public:
  // From the GC's own counter, which is checked against what `witness` sees before its first gap.
  AllocationTotals(AllocationCounter counter, const volatile AllocControl& witness)
      : counter_(std::move(counter)), witness_(witness) {}
  // From a tick probe that never goes away.
  explicit AllocationTotals(const volatile AllocControl& ticks) : witness_(ticks), trusted_(true) {}

  AllocatedBytes read();
  bool has_counter() const { return counter_.has_value(); }
  bool is_trusted();
  bool was_refused() const { return trusted_ == false; }

 private:
  std::optional<AllocationCounter> counter_;
  const volatile AllocControl& witness_;
  std::optional<bool> trusted_;
};

}  // namespace clrprobe
