// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The few kernel structures that the programs touch. libbpf relocates their fields by the running kernel's
// BTF.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "shared.h"

// NOLINTBEGIN(readability-identifier-naming)
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct {
  unsigned long fsbase;
};
struct mm_struct {
  unsigned long start_stack;
};
struct ns_common {
  unsigned int inum;
};
struct pid_namespace {
  struct ns_common ns;
};
struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct upid numbers[];
};
struct sched_entity {
  __u64 sum_exec_runtime;
};

struct bpf_iter_meta {
  struct seq_file* seq;
};

struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};
struct task_struct {
  unsigned int __state;  // NOLINT(bugprone-reserved-identifier)
  unsigned int on_cpu;
  struct sched_entity se;
  int pid;
  unsigned long nvcsw;
  __u64 start_time;
  char comm[16];
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct mm_struct* mm;
  struct thread_struct thread;
};
#pragma clang attribute pop

// Fixed by the x86-64 ABI.
struct pt_regs {
  __u64 words[REGISTER_WORDS];
};
// NOLINTEND(readability-identifier-naming)

enum { WORD_RBP = 4, WORD_RIP = 16, WORD_RSP = 19 };

static __always_inline __u64 thread_pointer(void) {
  return bpf_get_current_task_btf()->thread.fsbase;
}

// Keeps the compiler from checking one copy of a value and using another, which the verifier would reject.
#define KEEP_IN_REGISTER(value) asm volatile("" : "+r"(value))
