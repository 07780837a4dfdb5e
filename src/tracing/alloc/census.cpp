#include "tracing/alloc/census.h"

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
    sums.y_squared += y * y;
    sums.y_times_t += y * t;
    sums.objects += found.objects * weight;
  }
  t_ += t;
  t_squared_ += t * t;
  ++run_count_;
}

void Census::add(const Census& other, double scale) {
  for (const auto& [stratum, theirs] : other.sums_) {
    Sums& sums = sums_[stratum];
    sums.y += theirs.y * scale;
    sums.y_squared += theirs.y_squared * scale * scale;
    sums.y_times_t += theirs.y_times_t * scale * scale;
    sums.objects += theirs.objects * scale;
  }
  t_ += other.t_ * scale;
  t_squared_ += other.t_squared_ * scale * scale;
  run_count_ += other.run_count_;
}

std::map<Stratum, Census::Share> Census::shares() const {
  std::map<Stratum, Share> shares;
  for (const auto& [stratum, sums] : sums_) {
    if (sums.y <= 0) continue;
    const double share = sums.y / t_;
    const double residuals = sums.y_squared - 2 * share * sums.y_times_t + share * share * t_squared_;
    shares[stratum] = {share, std::max(residuals, 0.0) / (t_ * t_), sums.y / sums.objects};
  }
  return shares;
}

}  // namespace clrprobe
