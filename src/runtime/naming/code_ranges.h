#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/naming/runtime_memory.h"

namespace clrprobe {

// One of the runtime's RangeSections: a span of addresses that holds managed code or stubs.
struct CodeRange {
  enum class Kind : uint8_t { JitHeap, Precompiled, Stubs };

  Kind kind = Kind::JitHeap;
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t owner = 0;  // The HeapList, the Module or the list of stubs.
  bool collectible = false;

  bool contains(uint64_t address) const { return address >= begin && address < end; }
};

// `root` is the address of the runtime's variable: the head of a list, or a five-level map.
std::optional<CodeRange> find_code_range(const RuntimeMemory& runtime, uint64_t root, uint64_t address);
std::vector<CodeRange> list_code_ranges(const RuntimeMemory& runtime, uint64_t root);

}  // namespace clrprobe
