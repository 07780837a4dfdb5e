// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Waits, from the scheduler's tracepoint. A stack is walked as its thread leaves the processor, before the
// length of the wait is known, so when waits are many only some are taken. A blocked thread's stack stands
// still, though: find_sleepers adds the long waits that were passed over, and those older than the recording.
#pragma once

#include "waits.h"

// A storm can fill the ring before the reader has seen it, so from half full each sixteenth takes four times
// as long.
static __always_inline __u64 stride_of_waits(const struct OffCpuControl* control) {
  const __u64 usual = control->stride;
  const __u32 fill = ring_sixteenths();
  if (usual == 0) return 1;
  return fill < 8 ? usual : usual << 2 * ((fill < 11 ? fill : 11) - 7);
}

static __always_inline void leave_processor(void* context, struct task_struct* task, int is_preempted) {
  struct Wait* wait = find_wait(task, CHANNEL_OFF_CPU);
  // Some kernels do not report every switch to a thread.
  if (wait && wait->since_ns) end_wait(wait, wake_up_time(task, wait, bpf_ktime_get_ns()));
  const unsigned int state = task->__state;
  if (wait && (state & TASK_DEAD)) remove_wait(task, CHANNEL_OFF_CPU);
  struct TargetState* target = !is_preempted && is_blocked(state) ? current_target(CHANNEL_OFF_CPU) : 0;
  if (!target) return;

  const __u64 now_ns = bpf_ktime_get_ns();
  const __u64 stride = stride_of_waits(&target->off_cpu);
  const struct Wait begun = {.since_ns = now_ns,
                             .ran_ns = task->se.sum_exec_runtime,
                             .tid = current_thread(),
                             .target = target->id,
                             .channel = CHANNEL_OFF_CPU,
                             .weight = stride > 1 && bpf_get_prandom_u32() % stride ? 0 : stride};
  if (!wait) wait = add_wait(task, &begun);
  if (!wait) return;
  *wait = begun;
  __sync_fetch_and_add(&target->off_cpu.waits, 1);
  if (!begun.weight) __sync_fetch_and_add(&target->off_cpu.passed_over, 1);
  struct Workspace* workspace = begun.weight ? begin_wait_sample(target, wait) : 0;
  if (!workspace) return;
  keep_kernel_frames(workspace,
                     bpf_get_stack(context, &workspace->body[WAIT_VALUE_COUNT], MAX_KERNEL_FRAMES * 8, 0));
  add_stack_at(workspace, user_registers(task));
  send_wait_begin(workspace, wait);
  __sync_fetch_and_add(&target->off_cpu.walks, 1);
  __sync_fetch_and_add(&target->off_cpu.walking_ns, bpf_ktime_get_ns() - now_ns);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) {
  enum { IS_PREEMPTED, PREVIOUS, NEXT };
  struct Wait* wait = find_wait((struct task_struct*)arguments[NEXT], CHANNEL_OFF_CPU);
  if (wait) end_wait(wait, bpf_ktime_get_ns());
  leave_processor(arguments, (struct task_struct*)arguments[PREVIOUS], (__u8)arguments[IS_PREEMPTED]);
  return 0;
}
