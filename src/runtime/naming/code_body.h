#pragma once

#include <cstdint>
#include <optional>

#include "arch/arch.h"
#include "metadata/region.h"

namespace clrprobe {

// RUNTIME_FUNCTIONs in the order of their addresses.
struct RuntimeFunctions {
  Region entries;

  uint32_t count() const { return entries.size() / sizeof(RuntimeFunction); }
  RuntimeFunction at(uint32_t index) const {
    return entries.read<RuntimeFunction>(uint64_t{index} * sizeof(RuntimeFunction))
        .value_or(RuntimeFunction());
  }
  std::optional<uint32_t> find(uint64_t offset) const {
    for (uint32_t low = 0, high = count(); low < high;) {
      const uint32_t middle = low + (high - low) / 2;
      const RuntimeFunction function = at(middle);
      if (offset >= function.begin && offset < function.end) return middle;
      if (offset < function.begin) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return std::nullopt;
  }
};

enum class StubKind : uint8_t { Other, Jump, Precode, VirtualDispatch, CallCounting, ReadyToRunThunk };

// One compilation of a method, as seen from an address inside it, or else a stub.
struct CodeBody {
  uint64_t method = 0;  // The MethodDesc; 0 for a stub, and for code whose method was not found.
  std::optional<StubKind> stub;
  uint64_t start = 0;
  uint64_t size = 0;  // With its funclets.
  bool collectible = false;
  bool precompiled = false;
  bool ngen = false;

  uint64_t base = 0;
  uint64_t header = 0;                      // The RealCodeHeader of JIT-compiled code.
  std::optional<RuntimeFunction> function;  // The part that holds the address.
  bool funclet = false;
  Region debug_info;
};

}  // namespace clrprobe
