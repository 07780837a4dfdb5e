// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Programs for perf events: the sampling clock, and hardware breakpoints. The events belong to processors,
// not to threads, so these run for every process and pick out the targets.
#pragma once

#include "stack_walk.h"

// As they were when the thread last entered the kernel, by this interrupt or by an earlier system call.
static __always_inline const struct pt_regs* user_registers(struct task_struct* task) {
  return (const struct pt_regs*)bpf_task_pt_regs(task);
}

// A sample's data is its kernel frames, from the leaf up.
static __always_inline void keep_kernel_frames(struct Workspace* workspace, long bytes) {
  if (bytes > 0) workspace->sample.data_words = bytes / 8ULL;
}

static __always_inline struct Workspace* begin_clock_sample(void) {
  const struct TargetState* target = current_target(CHANNEL_CPU);
  return target ? begin_sample(target, probe_id(target->id, CHANNEL_CPU, 0), current_thread()) : 0;
}

SEC("perf_event")
int on_clock(void* context) {
  struct Workspace* workspace = begin_clock_sample();
  if (!workspace) return 0;
  keep_kernel_frames(workspace, bpf_get_stack(context, workspace->body, MAX_KERNEL_FRAMES * 8, 0));
  add_stack_at(workspace, user_registers(bpf_get_current_task_btf()));
  send_sample(workspace);
  return 0;
}

// The one value is the interrupted instruction, which may be the kernel's.
SEC("perf_event")
int on_clock_without_stack(struct pt_regs* context) {
  struct Workspace* workspace = begin_clock_sample();
  if (!workspace) return 0;
  add_value(workspace, PT_REGS_IP(context));
  send_sample(workspace);
  return 0;
}

SEC("perf_event")
int on_breakpoint(struct pt_regs* context) {
  const __u64 probe = bpf_get_attach_cookie(context);
  struct TargetState* owner = target_with_id(target_of_probe(probe));
  if (!owner) return 0;
  __sync_fetch_and_add(&owner->breakpoint_hits, 1);
  struct Workspace* workspace = target_of_hit(probe) ? begin_sample(owner, probe, current_thread()) : 0;
  if (!workspace) return 0;
  add_stack_at(workspace, context);
  send_sample(workspace);
  return 0;
}
