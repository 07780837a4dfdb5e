#pragma once

#include <algorithm>

#include <utility>
#include "base/memory.h"

namespace clrprobe {

// Each walk of the runtime's structures has a bound, but walks nest, and forged ones would multiply the
// bounds. This limits their sum. A lookup earns some reads and may draw on what earlier ones left over, which
// pays for the rare search; past that, memory seems unreadable.
class MeteredMemory : public Memory {
 public:
  // A read of several kilobytes counts once for each.
  static constexpr uint64_t reads_per_lookup = 4096;
  static constexpr uint64_t max_saved_reads = 2 << 20;

  explicit MeteredMemory(const Memory& memory) : memory_(memory) {}

  void begin_lookup() { reads_left_ = std::min(reads_left_ + reads_per_lookup, max_saved_reads); }
  // A walk of all code has to read more than any lookup.
  void begin_listing() { reads_left_ = max_saved_reads; }
  // Whether a read was refused since the last call.
  bool take_refusal() { return std::exchange(has_refused_, false); }

  size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
    const uint64_t cost = 1 + into.size() / 1024;
    const bool is_affordable = cost <= reads_left_;
    reads_left_ -= std::min(cost, reads_left_);
    has_refused_ |= !is_affordable;
    return is_affordable ? memory_.read_some(address, into) : 0;
  }

 private:
  const Memory& memory_;
  mutable uint64_t reads_left_ = max_saved_reads;
  mutable bool has_refused_ = false;
};

}  // namespace clrprobe
