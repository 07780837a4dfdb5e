#pragma once

#include "arch/instruction.h"

namespace clrprobe {

// Whether the kernel accepts a uprobe on this whole instruction, and then runs it correctly.
bool is_steppable(Bytes instruction);
// Whether a trap would break what the instructions just before have begun.
bool is_inside_atomic_sequence(Bytes before);
// Whether the kernel emulates it under a uprobe. Single-stepping costs several times more.
bool is_emulated(const Instruction& instruction);
// Whether the two are the same instruction, but for a tracer's breakpoint in the first.
bool is_same_but_for_breakpoint(Bytes in_memory, Bytes in_file);
// The register's word in the kernel's pt_regs.
uint16_t saved_word_of(Register reg);

// Empty functions to time a trap on: the kernel emulates the first instruction of one, and single-steps the
// other's.
extern "C" void clrprobe_emulated_target();
extern "C" void clrprobe_stepped_target();

}  // namespace clrprobe
