// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Task iterators: they look at the target's threads without disturbing them.
#pragma once

#include "waits.h"

struct ThreadSearch thread_search;

// It is also how user space learns the kernel's own id of a process.
SEC("iter/task")
int list_threads(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!own_namespace) {
    own_namespace_level = bpf_get_current_task_btf()->thread_pid->level;
    own_namespace = namespace_at_own_level(bpf_get_current_task_btf());
  }
  // A main thread that has exited stays listed, without memory.
  if (!task || !task->mm || id_of(task->group_leader) != thread_search.pid) return 0;
  const __u64 now_ns = bpf_ktime_get_ns();
  struct ThreadState state = {.time_ns = now_ns,
                              .thread_pointer = THREAD_POINTER_OF(task),
                              .process_start_ns = task->group_leader->start_time,
                              .kernel_pid = task->tgid,
                              .tid = id_of(task),
                              .naps_address = (__u64)&task->nvcsw,
                              .naps = *(volatile unsigned long*)&task->nvcsw};
  const struct pt_regs* registers = user_registers(task);
  state.position = position_at(registers);
  state.stack_top = stack_top(task, state.position.stack_pointer);
  if (!is_asleep(task)) state.naps = 0;
  bpf_probe_read_kernel(state.name, sizeof state.name, task->comm);
  const struct Wait* wait = find_wait(task, CHANNEL_OFF_CPU);
  if (wait)
    state.waits[CHANNEL_OFF_CPU] = (struct ConfirmedWait){wait->since_ns, wake_up_time(task, wait, now_ns)};
  wait = find_wait(task, CHANNEL_LOCKS);
  if (wait && state.position.stack_pointer <= wait->stack_pointer)
    state.waits[CHANNEL_LOCKS] = (struct ConfirmedWait){wait->since_ns, now_ns};
  bpf_seq_write(context->meta->seq, &state, sizeof state);
  return 0;
}

// Reports a blocked thread whose wait has not been: one older than the recording, passed over, or unsent.
static __always_inline void report_sleeper(struct task_struct* task, const struct TargetState* target) {
  const __u32 channel = thread_search.channel;
  const __u64 switches = *(volatile unsigned long*)&task->nvcsw;
  if (!is_asleep(task) || !task->mm || !is_thread_of(task, target)) return;
  const struct pt_regs* registers = user_registers(task);
  const __u64 now_ns = bpf_ktime_get_ns();
  struct Wait* wait = find_wait(task, channel);
  if (!wait && thread_search.takes_older) {
    const struct Wait older = {.since_ns = now_ns,
                               .ran_ns = task->se.sum_exec_runtime,
                               .stack_pointer = -1ULL,
                               .tid = id_of(task),
                               .target = target->id,
                               .channel = channel,
                               .weight = 1};
    wait = add_wait(task, &older);
  }
  if (!wait) return;
  const struct Wait found = *wait;
  if (found.is_reported || !found.since_ns || ring_is_nearly_full()) return;
  if (!found.weight && found.since_ns + LONG_WAIT_NS / 3 > now_ns) return;

  struct Workspace* workspace = begin_wait_sample(target, &found);
  if (!workspace) return;
  struct SampleRecord* sample = &workspace->sample;
  bpf_probe_read_kernel(sample->thread_name, sizeof sample->thread_name, task->comm);
  if (channel == CHANNEL_OFF_CPU)
    keep_kernel_frames(
        workspace, bpf_get_task_stack(task, &workspace->body[WAIT_VALUE_COUNT], MAX_KERNEL_FRAMES * 8, 0));
  sample->position = position_at(registers);
  sample->stack_top = stack_top(task, sample->position.stack_pointer);
  sample->walk_end = WALK_LEFT_TO_READER;
  send_sample(workspace);

  // If the thread woke meanwhile, its probe may have missed the mark, and the wait would never end.
  __sync_lock_test_and_set(&wait->is_reported, 1);
  if (!is_asleep(task) || *(volatile unsigned long*)&task->nvcsw != switches)
    send_wait_end(&found, found.since_ns, bpf_ktime_get_ns());
}

SEC("iter/task")
int find_sleepers(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  const struct TargetState* target = target_with_id(thread_search.target);
  if (task && target) report_sleeper(task, target);
  return 0;
}
