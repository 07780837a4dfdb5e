#pragma once

#include <cstdint>
#include <vector>

#include <algorithm>
#include "runtime/naming/runtime_memory.h"

namespace clrprobe {

using TypeIndex = uint32_t;
inline constexpr TypeIndex no_type = UINT32_MAX;
inline constexpr uint32_t least_object_bytes = 24;

struct HeapType {
  // References from `offset` on. In all but arrays of structs, their bytes are `length` plus the object's
  // size.
  struct Series {
    uint64_t offset = 0;
    int64_t length = 0;
  };

  // Of an object with this second word, which in an array holds the length.
  uint64_t size_with(uint64_t second_word) const {
    return std::max<uint64_t>(base_size + (second_word & UINT32_MAX) * component_size, least_object_bytes);
  }

  uint64_t table = 0;
  uint32_t base_size = 0;
  uint32_t component_size = 0;
  bool is_free_space = false;
  std::vector<Series> series;
  // Of an array of structs: the series are those of its first element, with plain lengths.
  bool repeats = false;
};

// What walking needs to know of each MethodTable, checked once.
class HeapTypes {
 public:
  explicit HeapTypes(const RuntimeMemory& runtime) : runtime_(runtime), slots_(1024) {}

  // no_type unless it is a MethodTable.
  TypeIndex find(uint64_t table) {
    const Slot& slot = slot_of(table);
    return slot.table == table ? slot.type : learn(table);
  }
  const HeapType& operator[](TypeIndex index) const { return types_[index]; }
  size_t size() const { return types_.size(); }

 private:
  struct Slot {
    uint64_t table = 0;
    TypeIndex type = no_type;
  };

  Slot& slot_of(uint64_t table) {
    for (size_t i = table * 0x9e3779b97f4a7c15 >> 32;; ++i) {
      Slot& slot = slots_[i & (slots_.size() - 1)];
      if (slot.table == table || slot.table == 0) return slot;
    }
  }
  TypeIndex learn(uint64_t table);
  std::optional<HeapType> read(uint64_t table);

  const RuntimeMemory& runtime_;
  std::vector<Slot> slots_;
  std::vector<HeapType> types_;
  size_t used_slots_ = 0;
  size_t series_so_far_ = 0;
};

}  // namespace clrprobe
