#include "sampling/census.h"

#include <algorithm>
#include <bit>

namespace clrprobe {

Stratum Stratum::of(FrameId type, uint64_t size) {
  return {type, static_cast<uint8_t>(std::bit_width(size) / 2)};
}

void Census::add_run(const StratumTotals& run, double weight) {
  double t = 0;
  for (const auto& [stratum, found] : run) t += found.bytes * weight;
  for (const auto& [stratum, found] : run) {
    const double y = found.bytes * weight;
    Sums& sums = sums_[stratum];
    sums.y += y;
    sums.objects += found.objects * weight;
    sums.of_runs.y_squared += y * y;
    sums.of_runs.y_times_t += y * t;
  }
  t_ += t;
  t_squared_of_runs_ += t * t;
  ++run_count_;
}

void Census::add(const Census& other, double scale) {
  for (const auto& [stratum, theirs] : other.sums_) {
    Sums& sums = sums_[stratum];
    sums.y += theirs.y * scale;
    sums.objects += theirs.objects * scale;
    sums.of_runs.y_squared += theirs.of_runs.y_squared * scale * scale;
    sums.of_runs.y_times_t += theirs.of_runs.y_times_t * scale * scale;
  }
  t_ += other.t_ * scale;
  t_squared_of_runs_ += other.t_squared_of_runs_ * scale * scale;
  run_count_ += other.run_count_;
}

void Census::add_window(const Census& window, double scale) {
  add(window, scale);
  // Only the gap is a guess.
  const double factor = scale * std::max(scale - 1, 0.0);
  for (const auto& [stratum, theirs] : window.sums_) {
    Spread& spread = sums_[stratum].of_windows;
    spread.y_squared += theirs.y * theirs.y * factor;
    spread.y_times_t += theirs.y * window.t_ * factor;
  }
  t_squared_of_windows_ += window.t_ * window.t_ * factor;
}

std::map<Stratum, Census::Share> Census::shares() const {
  std::map<Stratum, Share> shares;
  for (const auto& [stratum, sums] : sums_) {
    if (sums.y <= 0) continue;
    const double share = sums.y / t_;
    const auto variance = [&](const Spread& spread, double t_squared) {
      return std::max(spread.y_squared - 2 * share * spread.y_times_t + share * share * t_squared, 0.0) /
             (t_ * t_);
    };
    const double in_windows = variance(sums.of_runs, t_squared_of_runs_);
    shares[stratum] = {share, std::max(in_windows, variance(sums.of_windows, t_squared_of_windows_)),
                       in_windows, sums.y / sums.objects};
  }
  return shares;
}

}  // namespace clrprobe
