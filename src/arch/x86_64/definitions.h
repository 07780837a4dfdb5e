#pragma once

#include <elf.h>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace clrprobe {

// In the processor's own order. A part of a register, such as eax, counts as the whole.
enum class Register : uint8_t {
  Rax,
  Rcx,
  Rdx,
  Rbx,
  Rsp,
  Rbp,
  Rsi,
  Rdi,
  R8,
  R9,
  R10,
  R11,
  R12,
  R13,
  R14,
  R15,
  None
};

namespace arch {

inline constexpr Register stack_pointer = Register::Rsp;
inline constexpr Register frame_pointer = Register::Rbp;
inline constexpr Register link_register = Register::None;
inline constexpr Register result = Register::Rax;
inline constexpr std::array argument_registers = {Register::Rdi, Register::Rsi, Register::Rdx,
                                                  Register::Rcx, Register::R8,  Register::R9};
inline constexpr size_t floating_point_argument_count = 8;
inline constexpr std::array caller_saved = {Register::Rax, Register::Rcx, Register::Rdx,
                                            Register::Rsi, Register::Rdi, Register::R8,
                                            Register::R9,  Register::R10, Register::R11};
// What a call puts on the stack. It is 0 where the return address goes into a link register.
inline constexpr int32_t pushed_by_call = 8;
// Whether compiled C++ finds its spilled values from the stack pointer too.
inline constexpr bool spills_by_stack_pointer = false;
// Whether the call that finds a library's thread variable changes no register but its result.
inline constexpr bool thread_variable_call_keeps_registers = false;

inline constexpr size_t instruction_alignment = 1;  // Also the size of a breakpoint.
inline constexpr size_t method_alignment = 16;      // In precompiled code.
inline constexpr size_t hardware_breakpoint_length = sizeof(long);

// In the JIT's tables for the GC, those widths of numbers that depend on the processor.
inline constexpr struct {
  uint32_t frame_register = 3, register_count = 2, safe_point_count = 2;
} gc_info_widths;

inline constexpr uint16_t elf_machine = EM_X86_64;
inline constexpr uint32_t relative_relocation = R_X86_64_RELATIVE;
inline constexpr uint32_t thread_variable_relocation = R_X86_64_DTPMOD64;
inline constexpr std::string_view musl_loader = "/ld-musl-x86_64.so.1";

inline constexpr uint64_t dwarf_frame_pointer = 6;
inline constexpr uint64_t dwarf_stack_pointer = 7;
inline constexpr uint64_t dwarf_return_address = 16;

}  // namespace arch

// A RUNTIME_FUNCTION.
struct RuntimeFunctionEntry {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t unwind_info = 0;
};

}  // namespace clrprobe
