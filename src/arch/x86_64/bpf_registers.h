// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include <asm/ptrace.h>

#include <bpf/bpf_tracing.h>

struct thread_struct {  // NOLINT(readability-identifier-naming)
  unsigned long fsbase;
} __attribute__((preserve_access_index));

#define THREAD_POINTER_OF(task) ((task)->thread.fsbase)
#define LINK_OF(registers) 0
