#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "base/memory.h"

namespace clrprobe {

// Pieces of an address space, as they were when they were copied. Where two overlap, the higher one counts.
class CopiedMemory : public Memory {
 public:
  void add(const Memory& source, uint64_t address, size_t size) {
    if (used_ + size > bytes_.size()) bytes_.resize(used_ + size);
    const size_t copied = source.read_some(address, std::span(bytes_).subspan(used_, size));
    if (copied > 0) by_address_[address] = {used_, copied};
    used_ += copied;
  }

  size_t size() const { return used_; }
  void reserve(size_t size) { bytes_.reserve(size); }

  // Its pages stay, so that the next copy is quick.
  void clear() {
    by_address_.clear();
    used_ = 0;
  }

  size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
    size_t done = 0;
    for (auto next = by_address_.upper_bound(address); next != by_address_.begin() && done < into.size();
         next = by_address_.upper_bound(address)) {
      const auto& [start, piece] = *std::prev(next);
      const uint64_t end = std::min(start + piece.size, next == by_address_.end() ? UINT64_MAX : next->first);
      if (address >= end) break;
      const size_t count = std::min(end - address, into.size() - done);
      std::copy_n(bytes_.data() + piece.offset + (address - start), count, into.data() + done);
      done += count;
      address += count;
    }
    return done;
  }

 private:
  struct Piece {
    size_t offset = 0;
    size_t size = 0;
  };

  std::vector<uint8_t> bytes_;
  size_t used_ = 0;
  std::map<uint64_t, Piece> by_address_;
};

}  // namespace clrprobe
