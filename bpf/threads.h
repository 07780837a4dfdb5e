// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Task iterators: they look at the target's threads without disturbing them.
#pragma once

#include "waits.h"

// As target_thread(), for any task. The target's namespace is its innermost one.
static __always_inline __u32 inner_id_of(struct task_struct* task) {
  // Read as a plain number: Linux 6.1 allows no variable offset from a pointer that it tracks.
  const struct pid* pid = BPF_CORE_READ(task, thread_pid);
  const __u64 level = BPF_CORE_READ(pid, level);
  const struct upid* id = (const void*)pid->numbers + level * bpf_core_type_size(struct upid);
  return BPF_CORE_READ(id, ns, ns.inum) == settings.namespace_inode ? BPF_CORE_READ(id, nr) : 0;
}

// A main thread that has exited stays listed, without memory.
static __always_inline int is_live_thread_of_target(struct task_struct* task) {
  return task->mm && inner_id_of(task->group_leader) == settings.inner_pid && !is_successor(task);
}

SEC("iter/task")
int list_threads(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task || !is_live_thread_of_target(task)) return 0;
  const __u64 now_ns = bpf_ktime_get_ns();
  struct ThreadState state = {
      .time_ns = now_ns, .thread_pointer = task->thread.fsbase, .inner_tid = inner_id_of(task)};
  const struct Wait* wait = find_wait(task, WAIT_OFF_CPU);
  if (wait)
    state.waits[WAIT_OFF_CPU] = (struct ConfirmedWait){wait->since_ns, wake_up_time(task, wait, now_ns)};
  wait = find_wait(task, WAIT_FOR_LOCK);
  if (wait && user_registers(task)->words[WORD_RSP] <= wait->stack_pointer)
    state.waits[WAIT_FOR_LOCK] = (struct ConfirmedWait){wait->since_ns, now_ns};
  bpf_seq_write(context->meta->seq, &state, sizeof state);
  return 0;
}

// Reports a blocked thread whose wait has not been: one older than the recording, passed over, or unsent.
static __always_inline void report_sleeper(struct task_struct* task, __u64 kind, int takes_older) {
  const __u64 switches = *(volatile unsigned long*)&task->nvcsw;
  if (!is_asleep(task) || !is_live_thread_of_target(task)) return;
  const struct pt_regs* registers = user_registers(task);
  const __u64 now_ns = bpf_ktime_get_ns();
  struct Wait* wait = find_wait(task, kind);
  if (!wait && takes_older) {
    const struct Wait older = {.since_ns = now_ns,
                               .ran_ns = task->se.sum_exec_runtime,
                               .stack_pointer = -1ULL,
                               .inner_tid = inner_id_of(task),
                               .weight = 1};
    wait = add_wait(task, kind, &older);
  }
  if (!wait) return;
  const struct Wait found = *wait;
  if (found.is_reported || !found.since_ns || ring_is_nearly_full()) return;
  if (!found.weight && found.since_ns + LONG_WAIT_NS / 3 > now_ns) return;

  struct Workspace* workspace = begin_wait_sample(&found);
  if (!workspace) return;
  struct SampleRecord* sample = &workspace->sample;
  bpf_probe_read_kernel(sample->thread_name, sizeof sample->thread_name, task->comm);
  if (kind == WAIT_OFF_CPU)
    keep_kernel_frames(
        workspace, bpf_get_task_stack(task, &workspace->body[WAIT_VALUE_COUNT], MAX_KERNEL_FRAMES * 8, 0));
  sample->position = (struct WalkPosition){registers->words[WORD_RIP] | FRAME_INTERRUPTED,
                                           registers->words[WORD_RSP], registers->words[WORD_RBP]};
  sample->stack_top = stack_top(task, sample->position.stack_pointer);
  sample->walk_end = WALK_LEFT_TO_READER;
  send_sample(workspace);

  // If the thread woke meanwhile, its probe may have missed the mark, and the wait would never end.
  __sync_lock_test_and_set(&wait->is_reported, 1);
  if (!is_asleep(task) || *(volatile unsigned long*)&task->nvcsw != switches)
    send_wait_end(found.inner_tid, found.since_ns, bpf_ktime_get_ns());
}

struct SleeperSearch sleeper_search;

SEC("iter/task")
int find_sleepers(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (task) report_sleeper(task, sleeper_search.kind, sleeper_search.takes_older);
  return 0;
}
