#pragma once

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "heap/heap_types.h"
#include "runtime/gc/gc_state.h"

namespace clrprobe {

struct HeapObject {
  uint64_t address = 0;
  uint64_t size = 0;  // As debuggers give it: not rounded up to 8 bytes.
  TypeIndex type = no_type;
};

// Goes through regions object by object, holding only a small piece of the heap at a time.
class ObjectWalker {
 public:
  // Throws when it has read more than max_bytes, as only a forged heap can make it.
  ObjectWalker(HeapTypes& types, uint64_t max_bytes)
      : types_(types), bytes_left_(max_bytes), words_(window_words) {}

  // Free space is visited too.
  template <typename Visit>
  void walk(const Memory& memory, const GcRegion& region, Visit visit) {
    constexpr uint64_t mark_bits = 7;

    memory_ = &memory;
    end_ = region.end;
    count_ = 0;
    for (uint64_t address = region.start; address + 8 < region.end;) {
      const uint64_t table = word_at(address) & ~mark_bits;
      if (count_ == 0) return;
      // Zeros are a context that is not used up. A word without a low half is the next object's header.
      const TypeIndex index = table << 32 == 0 ? no_type : types_.find(table);
      if (index != no_type) {
        const HeapType& type = types_[index];
        const uint64_t size = type.size_with(type.component_size == 0 ? 0 : word_at(address + 8));
        if (size <= region.end - address) {
          visit(HeapObject{address, size, index});
          address += (size + 7) / 8 * 8;
          continue;
        }
      }
      damaged_words_ += table << 32 != 0;
      address += 8;
    }
  }

  // During a visit: calls visit(slot, value) for each reference of the object, by rising address.
  template <typename Visit>
  void visit_references(const HeapObject& object, Visit visit) {
    const HeapType& type = types_[object.type];
    // The size includes the next object's header.
    const uint64_t end = object.size - 8;
    uint64_t done = 8;
    const auto visit_run = [&](uint64_t offset, uint64_t length) {
      const uint64_t run_end = offset < end ? offset + std::min(length, end - offset) : 0;
      for (done = std::max(done, offset / 8 * 8); done + 8 <= run_end && count_ > 0; done += 8)
        visit(object.address + done, word_at(object.address + done));
    };
    if (!type.repeats) {
      for (const auto& [offset, length] : type.series) visit_run(offset, length + object.size);
      return;
    }
    for (uint64_t element = 0; element < object.size - type.base_size && count_ > 0;
         element += type.component_size) {
      for (const auto& [offset, length] : type.series) visit_run(element + offset, length);
    }
  }

  // Words that were neither zero nor an object.
  uint64_t damaged_words() const { return damaged_words_; }

 private:
  static constexpr size_t window_words = 32 << 10;

  uint64_t word_at(uint64_t address) {
    if ((address - first_) / 8 >= count_) move_window(address);
    return words_[(address - first_) / 8];
  }

  void move_window(uint64_t address) {
    // After a leap over a large array, another may follow.
    const size_t wanted =
        count_ > 0 && address - first_ > 8 * (count_ + window_words / 4) ? 512 : window_words;
    const size_t bytes = std::min<uint64_t>(8 * wanted, (end_ - address + 7) / 8 * 8);
    if (bytes > bytes_left_)
      throw Error("the heap claims to be far larger than the process's memory", "it may be corrupt");
    bytes_left_ -= bytes;
    first_ = address;
    words_[0] = 0;
    count_ = memory_->read_some(address, {reinterpret_cast<uint8_t*>(words_.data()), bytes}) / 8;
  }

  HeapTypes& types_;
  uint64_t bytes_left_;
  const Memory* memory_ = nullptr;
  uint64_t end_ = 0;
  std::vector<uint64_t> words_;
  uint64_t first_ = 0;
  size_t count_ = 0;
  uint64_t damaged_words_ = 0;
};

}  // namespace clrprobe
