// Follows arch_uprobe_analyze_insn() in the kernel's arch/x86/kernel/uprobes.c.
#include "arch/probing.h"

#include <algorithm>
#include <initializer_list>

namespace clrprobe {
namespace {

bool is_among(uint8_t byte, std::initializer_list<uint8_t> bytes) {
  return std::ranges::count(bytes, byte) > 0;
}

bool is_rex_prefix(uint8_t byte) {
  return (byte & 0xf0) == 0x40;
}

bool is_relative_branch(Bytes opcode) {
  return is_among(opcode[0], {0xe8, 0xe9, 0xeb}) || (opcode[0] & 0xf0) == 0x70 ||
         (opcode[0] == 0x0f && opcode.size() > 1 && (opcode[1] & 0xf0) == 0x80);
}

// Ports, interrupts, hlt, cli and sti.
bool is_system_opcode(uint8_t opcode) {
  return (opcode & 0xfc) == 0x6c || (opcode & 0xf4) == 0xe4 || (opcode & 0xfc) == 0xcc ||
         is_among(opcode, {0xf1, 0xf4, 0xfa, 0xfb});
}

}  // namespace

bool is_steppable(Bytes instruction) {
  const auto first = std::ranges::find_if_not(instruction, [](uint8_t byte) {
    return is_among(byte, {0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3}) || is_rex_prefix(byte);
  });
  const Bytes prefixes = instruction.first(first - instruction.begin());
  const Bytes opcode = instruction.subspan(prefixes.size());
  if (opcode.empty()) return false;

  // The kernel refuses these, and with them every other probe of the same link.
  const bool has_lock_or_segment = is_among(opcode[0], {0xf0, 0x26, 0x2e, 0x36, 0x3e});
  if (has_lock_or_segment || is_system_opcode(opcode[0])) return false;
  if (is_relative_branch(opcode) && std::ranges::count(prefixes, 0x66) > 0) return false;

  // These it accepts and gets wrong, since it goes by the opcode byte alone: it takes some VEX and EVEX
  // instructions for jumps, and `xchg r8, rax` for a nop.
  if (is_among(opcode[0], {0xc4, 0xc5, 0x62})) return false;
  return opcode[0] != 0x90 || std::ranges::none_of(prefixes, is_rex_prefix);
}

bool is_inside_atomic_sequence(Bytes /*before*/) {
  return false;
}

bool is_emulated(const Instruction& instruction) {
  return instruction.operation == Operation::Push || instruction.target();
}

bool is_same_but_for_breakpoint(Bytes in_memory, Bytes in_file) {
  constexpr uint8_t int3 = 0xcc;
  return !in_memory.empty() && (in_memory[0] == int3 || in_memory[0] == in_file[0]) &&
         std::ranges::equal(in_memory.subspan(1), in_file.subspan(1));
}

uint16_t saved_word_of(Register reg) {
  constexpr std::array<uint16_t, 16> words = {10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0};
  return words.at(static_cast<size_t>(reg));
}

asm(R"(
  .pushsection .text
  .globl clrprobe_emulated_target
  .type clrprobe_emulated_target, @function
clrprobe_emulated_target:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  pop %rbp
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .size clrprobe_emulated_target, . - clrprobe_emulated_target
  .globl clrprobe_stepped_target
  .type clrprobe_stepped_target, @function
clrprobe_stepped_target:
  .cfi_startproc
  mov %rdi, %rax
  ret
  .cfi_endproc
  .size clrprobe_stepped_target, . - clrprobe_stepped_target
  .popsection
)");

}  // namespace clrprobe
