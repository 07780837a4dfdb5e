#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "base/memory.h"
#include "runtime/naming/layout.h"

namespace clrprobe {

// The runtime's structures. What cannot be read reads as zero, so a broken chain of pointers ends in null.
struct RuntimeMemory {
  // How far into a Module a search for a moved field goes.
  static constexpr uint32_t module_words = 0x1000 / 8;

  template <typename T>
  T field(uint64_t object, uint32_t offset) const {
    if (object == 0 || offset == RuntimeLayout::absent) return {};
    return memory.read<T>(object + offset).value_or(T{});
  }
  uint64_t pointer(uint64_t object, uint32_t offset = 0) const { return field<uint64_t>(object, offset); }

  // A field that 2.1 stores as a distance from itself.
  uint64_t relative_pointer(uint64_t object, uint32_t offset) const {
    const uint64_t value = pointer(object, offset);
    return layout.relative_pointers && value != 0 ? object + offset + value : value;
  }
  // In an NGEN image, an odd pointer stands for a cell that holds the real one.
  uint64_t fixed_up(uint64_t value) const {
    return layout.relative_pointers && (value & 1) ? pointer(value - 1) : value;
  }

  // As many as are readable. The caller bounds the count.
  template <typename T>
  std::vector<T> array(uint64_t address, size_t count) const {
    std::vector<T> items(address == 0 ? 0 : count);
    if (items.empty()) return items;
    const size_t bytes =
        memory.read_some(address, {reinterpret_cast<uint8_t*>(items.data()), count * sizeof(T)});
    items.erase(items.begin() + bytes / sizeof(T), items.end());
    return items;
  }

  const Memory& memory;
  RuntimeLayout layout;
};

}  // namespace clrprobe
