// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

enum {
  REGISTER_WORDS = 34,  // Of user_pt_regs.
  RED_ZONE_BYTES = 0,
  HAS_LINK_REGISTER = 1,
  FRAME_RECORD_BYTES = 16,  // At the frame pointer: the caller's, and the return address.
  // At a signal frame's stack pointer: a siginfo_t, then a ucontext_t.
  SIGNAL_FRAME_POINTER_AT = 544,
  SIGNAL_LINK_AT = 552,
  SIGNAL_STACK_POINTER_AT = 560,
  SIGNAL_INSTRUCTION_AT = 568,
};
