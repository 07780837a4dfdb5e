// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include <asm/ptrace.h>

#include <bpf/bpf_tracing.h>

// NOLINTBEGIN(readability-identifier-naming)
// A program's context, and the start of the kernel's own pt_regs.
#define pt_regs user_pt_regs

struct thread_struct {
  struct {
    unsigned long tp_value;
  } __attribute__((preserve_access_index)) uw;
} __attribute__((preserve_access_index));
// NOLINTEND(readability-identifier-naming)

#define THREAD_POINTER_OF(task) ((task)->thread.uw.tp_value)
#define LINK_OF(registers) PT_REGS_RET(registers)
