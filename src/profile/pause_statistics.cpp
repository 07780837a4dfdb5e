#include "profile/pause_statistics.h"

namespace clrprobe {
namespace {

constexpr uint64_t first_bucket_end_ns = 1000;

// The number of the series 1, 2, 5, 10, 20... that follows `step`.
uint64_t next_step(uint64_t step) {
  uint64_t leading_digit = step;
  while (leading_digit >= 10) leading_digit /= 10;
  return leading_digit == 2 ? step / 2 * 5 : step * 2;
}

}  // namespace

void PauseStatistics::add_pause(uint64_t duration_ns) {
  uint64_t unit = 1;
  while (duration_ns / unit >= 10'000) unit *= 10;
  ++counts_by_length_[duration_ns / unit * unit];
  ++count_;
  total_ns_ += duration_ns;
  max_ns_ = std::max(max_ns_, duration_ns);
}

uint64_t PauseStatistics::percentile_ns(unsigned percent) const {
  uint64_t seen = 0;
  for (const auto& [length_ns, count] : counts_by_length_) {
    seen += count;
    if (seen == count_) break;
    if (seen * 100 >= count_ * percent) return length_ns;
  }
  return max_ns_;
}

std::vector<PauseStatistics::Bucket> PauseStatistics::histogram() const {
  std::vector<Bucket> buckets;
  Bucket current{0, first_bucket_end_ns, 0};
  for (const auto& [length_ns, count] : counts_by_length_) {
    while (length_ns >= current.to_ns) {
      if (current.count > 0 || !buckets.empty()) buckets.push_back(current);
      current = {current.to_ns, next_step(current.to_ns), 0};
    }
    current.count += count;
  }
  if (current.count > 0) buckets.push_back(current);
  return buckets;
}

}  // namespace clrprobe
