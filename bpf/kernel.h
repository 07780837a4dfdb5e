// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The few kernel structures that the programs touch. libbpf relocates their fields by the running kernel's
// BTF.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch/bpf_registers.h"
#include "shared.h"

// NOLINTBEGIN(readability-identifier-naming)
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mm_struct {
  unsigned long start_stack;
};
struct upid {
  int nr;
  void* ns;
};

struct signal_struct {
  struct {
    int counter;
  } live;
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
  int tgid;
  unsigned long nvcsw;
  __u64 start_time;
  char comm[16];
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct mm_struct* mm;
  struct signal_struct* signal;
  struct thread_struct thread;
};
#pragma clang attribute pop

// NOLINTEND(readability-identifier-naming)

static __always_inline __u64 thread_pointer(void) {
  return THREAD_POINTER_OF(bpf_get_current_task_btf());
}
