#pragma once

#include <optional>

#include "bpf/shared.h"
#include "runtime/alloc/allocated_bytes.h"
#include "tracing/alloc/tick_calibration.h"

namespace clrprobe {

// How much has been allocated, whether or not a probe was watching: by the GC's own counter, or without one
// by a tick probe that never goes away.
class AllocationTotals {
 public:
  AllocationTotals(std::optional<AllocationCounter> counter, const volatile AllocControl& ticks,
                   const volatile AllocControl& refills)
      : counter_(std::move(counter)), ticks_(ticks), refills_(refills) {}

  AllocatedBytes read();
  bool has_counter() const { return counter_.has_value(); }
  // The counter is checked once, against what a probe has seen before its first gap.
  bool is_trusted();
  bool was_refused() const { return trusted_ == false; }

  // To be called often, and just after a window opens and before it closes.
  void calibrate_ticks();
  double worth_of_tick_byte() const { return calibration_.factor(); }

 private:
  std::optional<AllocationCounter> counter_;
  const volatile AllocControl& ticks_;
  const volatile AllocControl& refills_;
  std::optional<bool> trusted_;
  TickCalibration calibration_;
  uint64_t last_tick_bytes_ = 0;
  double small_bytes_by_ticks_ = 0;
};

}  // namespace clrprobe
