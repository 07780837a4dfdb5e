#pragma once

#include <elf.h>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace clrprobe {

// X0 to X30 have their numbers. A half, such as w0, counts as the whole.
enum class Register : uint8_t { X0 = 0, X12 = 12, X19 = 19, X28 = 28, Fp = 29, Lr = 30, Sp = 31, None };

namespace arch {

template <size_t Count>
constexpr std::array<Register, Count> first_registers() {
  std::array<Register, Count> registers{};
  for (size_t i = 0; i < Count; ++i) registers[i] = static_cast<Register>(i);
  return registers;
}

inline constexpr Register stack_pointer = Register::Sp;
inline constexpr Register frame_pointer = Register::Fp;
inline constexpr Register link_register = Register::Lr;
inline constexpr Register result = Register::X0;
inline constexpr auto argument_registers = first_registers<8>();
inline constexpr size_t floating_point_argument_count = 8;
inline constexpr auto caller_saved = first_registers<19>();
inline constexpr int32_t pushed_by_call = 0;
inline constexpr bool spills_by_stack_pointer = true;
inline constexpr bool thread_variable_call_keeps_registers = true;

inline constexpr size_t instruction_alignment = 4;
inline constexpr size_t method_alignment = 4;
inline constexpr size_t hardware_breakpoint_length = 4;

inline constexpr struct {
  uint32_t frame_register = 2, register_count = 3, safe_point_count = 3;
} gc_info_widths;

inline constexpr uint16_t elf_machine = EM_AARCH64;
inline constexpr uint32_t relative_relocation = R_AARCH64_RELATIVE;
inline constexpr uint32_t thread_variable_relocation = R_AARCH64_TLSDESC;
inline constexpr std::string_view musl_loader = "/ld-musl-aarch64.so.1";

inline constexpr uint64_t dwarf_frame_pointer = 29;
inline constexpr uint64_t dwarf_stack_pointer = 31;
inline constexpr uint64_t dwarf_return_address = 30;

}  // namespace arch

// A RUNTIME_FUNCTION. Its length is in its unwind information.
struct RuntimeFunctionEntry {
  uint32_t begin = 0;
  uint32_t unwind_info = 0;
};

}  // namespace clrprobe
