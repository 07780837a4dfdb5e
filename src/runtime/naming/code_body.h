#pragma once

#include <cstdint>
#include <optional>

#include "arch/unwinding.h"
#include "metadata/region.h"

namespace clrprobe {

// RUNTIME_FUNCTIONs in the order of their addresses.
struct RuntimeFunctions {
  Region entries;
  const Memory& memory;
  uint64_t base = 0;  // What their offsets count from.

  uint32_t count() const { return entries.size() / sizeof(RuntimeFunctionEntry); }
  RuntimeFunctionEntry entry(uint32_t index) const {
    return entries.read<RuntimeFunctionEntry>(uint64_t{index} * sizeof(RuntimeFunctionEntry))
        .value_or(RuntimeFunctionEntry());
  }
  RuntimeFunction at(uint32_t index) const { return runtime_function_of(entry(index), memory, base); }
  std::optional<uint32_t> find(uint64_t offset) const {
    uint32_t after = 0;
    for (uint32_t high = count(); after < high;) {
      const uint32_t middle = after + (high - after) / 2;
      if (offset < entry(middle).begin) {
        high = middle;
      } else {
        after = middle + 1;
      }
    }
    return after > 0 && offset < at(after - 1).end ? std::optional(after - 1) : std::nullopt;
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
