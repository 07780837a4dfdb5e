#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace clrprobe {

// Bits from the lowest of each byte up. Past the end it yields zeros, and ok() turns false for good.
class BitReader {
 public:
  explicit BitReader(std::vector<uint8_t> bytes) : bytes_(std::move(bytes)) {}

  uint32_t bits(uint32_t count) {
    is_ok_ = is_ok_ && count <= 32 && position_ + count <= 8 * bytes_.size();
    uint32_t value = 0;
    for (uint32_t i = 0; is_ok_ && i < count; ++i, ++position_)
      value |= ((bytes_[position_ / 8] >> (position_ % 8)) & 1U) << i;
    return value;
  }
  uint64_t position() const { return position_; }
  void move_to(uint64_t position) { position_ = position; }
  void fail() { is_ok_ = false; }
  bool ok() const { return is_ok_; }

 private:
  std::vector<uint8_t> bytes_;
  uint64_t position_ = 0;
  bool is_ok_ = true;
};

}  // namespace clrprobe
