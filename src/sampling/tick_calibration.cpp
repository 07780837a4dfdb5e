#include "sampling/tick_calibration.h"

namespace clrprobe {

void TickCalibration::add(const Reading& now) {
  if (last_ && last_->window == now.window) {
    // The counter stands still once the target is gone.
    if (now.by_counter == last_->by_counter) return;
    by_ticks_ += static_cast<double>(now.by_ticks) - static_cast<double>(last_->by_ticks);
    by_counter_ += static_cast<double>(now.by_counter - last_->by_counter);
  }
  last_ = now;
}

double TickCalibration::factor() const {
  // A hundred ticks, so that the bytes since the last one do not matter.
  constexpr double least_bytes = 10e6;
  // No more than half of a context can go unused, so less than this means a wrong counter.
  constexpr double least_factor = 0.45;
  if (by_ticks_ < least_bytes) return 1;
  const double factor = by_counter_ / by_ticks_;
  return factor >= least_factor && factor < 1 ? factor : 1;
}

}  // namespace clrprobe
