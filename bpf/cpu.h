// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Programs for perf events: the sampling clock, and hardware breakpoints. The events belong to processors,
// not to threads, so these run for every process and pick out the target.
#pragma once

#include "stack_walk.h"

__u64 breakpoint_hits;  // In any process.

// As they were when the thread last entered the kernel, by this interrupt or by an earlier system call.
static __always_inline const struct pt_regs* user_registers(struct task_struct* task) {
  return (const struct pt_regs*)bpf_task_pt_regs(task);
}

// A sample's data is its kernel frames, from the leaf up.
static __always_inline void keep_kernel_frames(struct Workspace* workspace, long bytes) {
  if (bytes > 0) workspace->sample.data_words = bytes / 8ULL;
}

static __always_inline struct Workspace* begin_target_sample(void) {
  const __u32 tid = target_thread();
  return tid ? begin_sample(0, tid) : 0;
}

SEC("perf_event")
int on_clock(void* context) {
  struct Workspace* workspace = begin_target_sample();
  if (!workspace) return 0;
  keep_kernel_frames(workspace, bpf_get_stack(context, workspace->body, MAX_KERNEL_FRAMES * 8, 0));
  add_stack_at(workspace, user_registers(bpf_get_current_task_btf()));
  send_sample(workspace);
  return 0;
}

// The one value is the interrupted instruction, which may be the kernel's.
SEC("perf_event")
int on_clock_without_stack(struct pt_regs* context) {
  struct Workspace* workspace = begin_target_sample();
  if (!workspace) return 0;
  add_value(workspace, context->words[WORD_RIP]);
  send_sample(workspace);
  return 0;
}

SEC("perf_event")
int on_breakpoint(struct pt_regs* context) {
  __sync_fetch_and_add(&breakpoint_hits, 1);
  struct Workspace* workspace = begin_target_sample();
  if (!workspace) return 0;
  add_stack_at(workspace, context);
  send_sample(workspace);
  return 0;
}
