#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <vector>

namespace clrprobe {

// Counts and totals are exact. Lengths are kept to four digits, which bounds the memory of a long recording.
class PauseStatistics {
 public:
  struct Bucket {
    uint64_t from_ns;
    uint64_t to_ns;  // Not included.
    uint64_t count;
  };

  void add_pause(uint64_t duration_ns);
  void add_collection(uint32_t generation) {
    ++collections_[std::min<size_t>(generation, collections_.size() - 1)];
  }

  uint64_t count() const { return count_; }
  uint64_t total_ns() const { return total_ns_; }
  uint64_t max_ns() const { return max_ns_; }
  // The shortest length that this share of the pauses do not exceed.
  uint64_t percentile_ns(unsigned percent) const;
  // In steps of 1, 2, 5, 10, from the shortest pause to the longest.
  std::vector<Bucket> histogram() const;
  // Each collection counts once, for the oldest generation that it collected.
  const std::array<uint64_t, 3>& collections_by_generation() const { return collections_; }
  uint64_t collection_count() const { return collections_[0] + collections_[1] + collections_[2]; }

 private:
  std::map<uint64_t, uint64_t> counts_by_length_;
  std::array<uint64_t, 3> collections_{};
  uint64_t count_ = 0;
  uint64_t total_ns_ = 0;
  uint64_t max_ns_ = 0;
};

}  // namespace clrprobe
