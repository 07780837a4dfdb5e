#pragma once

#include <algorithm>
#include <optional>

#include "bpf/shared.h"
#include "runtime/alloc/allocated_bytes.h"
#include "sampling/tick_calibration.h"

namespace clrprobe {

// How much has been allocated, whether or not a probe was watching: by the GC's own counter, or without one
// by what a probe sees, and while it is away by the rate that it last saw.
class AllocationTotals {
 public:
  AllocationTotals(std::optional<AllocationCounter> counter, const volatile AllocControl& ticks,
                   const volatile AllocControl& refills, bool has_ticks)
      : counter_(std::move(counter)),
        ticks_(ticks),
        refills_(refills),
        witness_(has_ticks ? ticks : refills) {}

  AllocatedBytes read();
  bool has_counter() const { return counter_.has_value(); }
  // Drops a counter that disagrees with what a probe has seen before its first gap.
  void check_counter();
  // The part of the total that is a guess from rates.
  double extrapolated_part() const {
    return extrapolated_bytes_ / std::max(guessed_.small + guessed_.large, 1.0);
  }

  // To be called often, and just after a window opens and before it closes.
  void calibrate_ticks();
  double worth_of_tick_byte() const { return calibration_.factor(); }

 private:
  struct Flow {
    double small = 0;
    double large = 0;
    double ns = 0;
  };

  void follow_witness();

  std::optional<AllocationCounter> counter_;
  const volatile AllocControl& ticks_;
  const volatile AllocControl& refills_;
  const volatile AllocControl& witness_;
  bool is_checked_ = false;
  TickCalibration calibration_;
  AllocatedBytes last_seen_;
  uint64_t last_look_ns_ = 0;
  bool was_watched_ = true;
  Flow recent_;
  Flow guessed_;
  double extrapolated_bytes_ = 0;
};

}  // namespace clrprobe
