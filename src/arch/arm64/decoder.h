#pragma once

#include "arch/instruction.h"

namespace clrprobe::arm64 {

inline constexpr uint32_t bits_of(uint32_t word, int lowest, int count) {
  return word >> lowest & ((1U << count) - 1);
}

inline constexpr int64_t signed_bits_of(uint32_t word, int lowest, int count) {
  return static_cast<int32_t>(word << (32 - lowest - count)) >> (32 - count);
}

inline constexpr bool is_adrp(uint32_t word) {
  return (word & 0x9f000000) == 0x90000000;
}

inline constexpr bool is_movk(uint32_t word) {
  return (word & 0x7f800000) == 0x72800000;
}

// What one instruction does.
struct Steps {
  std::array<Instruction, 3> all;
  size_t count = 0;
  size_t principal = 0;
};

// The classes that matter are told apart here, since Debian's Capstone knows nothing after ARMv8.0, and both
// the runtime and its JIT use later instructions. Of any other, only the registers that it writes are given.
Steps steps_of(uint32_t word, uint64_t address);

}  // namespace clrprobe::arm64
