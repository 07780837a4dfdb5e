// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

enum {
  REGISTER_WORDS = 21,  // Of pt_regs.
  RED_ZONE_BYTES = 128,
  HAS_LINK_REGISTER = 0,
  FRAME_RECORD_BYTES = 16,  // At the frame pointer: the caller's, and the return address.
  // In the ucontext_t at a signal frame's stack pointer.
  SIGNAL_FRAME_POINTER_AT = 120,
  SIGNAL_LINK_AT = 0,
  SIGNAL_STACK_POINTER_AT = 160,
  SIGNAL_INSTRUCTION_AT = 168,
};
