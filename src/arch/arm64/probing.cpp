// Follows arm_probe_decode_insn() in the kernel's arch/arm64/kernel/probes/decode-insn.c.
#include "arch/probing.h"

#include "arch/arm64/decoder.h"

namespace clrprobe {
namespace {

bool is_exclusive(uint32_t word) {
  return (word & 0x3f800000) == 0x08000000;
}

bool is_simulated(uint32_t word) {
  // For `blr x30` older kernels set the link register before they read it.
  constexpr uint32_t call_through_link = 0xd63f03c0;
  const bool is_through_register = (word & 0xff9ffc1f) == 0xd61f0000 && arm64::bits_of(word, 21, 2) != 3;
  return (is_through_register && word != call_through_link) || (word & 0x7c000000) == 0x14000000 ||
         (word & 0x7c000000) == 0x34000000 || (word & 0xff000010) == 0x54000000 ||
         (word & 0x1f000000) == 0x10000000;
}

}  // namespace

bool is_steppable(Bytes instruction) {
  const uint32_t word = load<uint32_t>(instruction, 0).value_or(0);
  if (is_simulated(word)) return true;
  if ((word & 0x1c000000) == 0x14000000) {
    // nop, bti, paciasp, autiasp, and the reading of the thread pointer.
    return word == 0xd503201f || (word & 0xffffff3f) == 0xd503241f || (word & 0xffffff7f) == 0xd503233f ||
           (word & 0xffffffe0) == 0xd53bd040;
  }
  // Before 6.12 the kernel itself would read a literal, as if it were its own memory. The copying
  // instructions of ARMv8.8 must follow one another.
  const bool loads_literal = (word & 0x3b000000) == 0x18000000;
  const bool copies_memory = (word & 0x3b200c00) == 0x19000400;
  return word >> 16 != 0 && !loads_literal && !copies_memory && !is_exclusive(word);
}

// A trap between an exclusive load and its store makes the store fail every time.
bool is_inside_atomic_sequence(Bytes before) {
  for (size_t end = before.size(); end >= 4; end -= 4) {
    const uint32_t word = load<uint32_t>(before, end - 4).value_or(0);
    if (is_exclusive(word)) return arm64::bits_of(word, 22, 1) != 0;
    if (!arm64::steps_of(word, 0).all.front().falls_through()) break;
  }
  return false;
}

bool is_emulated(const Instruction& instruction) {
  return instruction.target() || instruction.operation == Operation::Call || !instruction.falls_through();
}

bool is_same_but_for_breakpoint(Bytes in_memory, Bytes in_file) {
  constexpr uint32_t uprobe_breakpoint = 0xd42000a0;
  const auto word = load<uint32_t>(in_memory, 0);
  return word && (word == uprobe_breakpoint || word == load<uint32_t>(in_file, 0));
}

uint16_t saved_word_of(Register reg) {
  return static_cast<uint16_t>(reg);
}

asm(R"(
  .pushsection .text
  .balign 4
  .globl clrprobe_emulated_target
  .type clrprobe_emulated_target, %function
clrprobe_emulated_target:
  .cfi_startproc
  b 1f
1:
  ret
  .cfi_endproc
  .size clrprobe_emulated_target, . - clrprobe_emulated_target
  .globl clrprobe_stepped_target
  .type clrprobe_stepped_target, %function
clrprobe_stepped_target:
  .cfi_startproc
  mov x1, x0
  ret
  .cfi_endproc
  .size clrprobe_stepped_target, . - clrprobe_stepped_target
  .popsection
)");

}  // namespace clrprobe
