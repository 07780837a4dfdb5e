#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/memory.h"

namespace clrprobe {

// A range of a Memory that is read on demand and never beyond its end. The Memory must outlive it.
class Region {
 public:
  Region() = default;
  Region(const Memory& memory, uint64_t address, uint64_t size)
      : memory_(&memory), address_(address), size_(size) {}

  uint64_t address() const { return address_; }
  uint64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool contains(uint64_t address) const { return address - address_ < size_; }

  // Empty unless it lies wholly inside.
  Region part(uint64_t offset, uint64_t size) const {
    return holds(offset, size) ? Region(*memory_, address_ + offset, size) : Region();
  }
  Region from(uint64_t offset) const { return part(offset, size_ - offset); }

  template <typename T>
  std::optional<T> read(uint64_t offset) const {
    return holds(offset, sizeof(T)) ? memory_->read<T>(address_ + offset) : std::nullopt;
  }
  // As many of the bytes as lie inside and are readable.
  std::vector<uint8_t> bytes(uint64_t offset, uint64_t max_size) const {
    if (!holds(offset, 1)) return {};
    return memory_->read_bytes(address_ + offset, std::min(max_size, size_ - offset));
  }
  std::optional<std::string> string(uint64_t offset, uint64_t max_length) const {
    if (!holds(offset, 1)) return std::nullopt;
    return memory_->read_string(address_ + offset, std::min(max_length, size_ - offset));
  }

 private:
  bool holds(uint64_t offset, uint64_t size) const {
    return size > 0 && offset <= size_ && size <= size_ - offset;
  }

  const Memory* memory_ = nullptr;
  uint64_t address_ = 0;
  uint64_t size_ = 0;
};

// Bytes of our own, seen at addresses from `base` on.
class BufferMemory : public Memory {
 public:
  explicit BufferMemory(std::vector<uint8_t> bytes, uint64_t base = 0)
      : bytes_(std::move(bytes)), base_(base) {}

  Region region() const { return {*this, base_, bytes_.size()}; }

  size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
    const uint64_t offset = address - base_;
    if (offset >= bytes_.size()) return 0;
    const size_t count = std::min<uint64_t>(into.size(), bytes_.size() - offset);
    std::copy_n(bytes_.data() + offset, count, into.data());
    return count;
  }

 private:
  std::vector<uint8_t> bytes_;
  uint64_t base_;
};

}  // namespace clrprobe
