// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Waits, from the scheduler's tracepoint. A stack is walked as its thread leaves the processor, before the
// length of the wait is known, so when waits are many only some are taken. A blocked thread's stack stands
// still, though: find_sleepers adds the long waits that were passed over, and those older than the recording.
#pragma once

#include "cpu.h"

enum { TASK_SLEEPING = 1 | 2, TASK_STOPPED_OR_TRACED = 4 | 8, TASK_DEAD = 0x80 };

struct OffCpuControl offcpu_control;

struct Wait {
  __u64 since_ns;  // 0 while the thread runs.
  __u32 inner_tid;
  __u32 is_reported;
};

// By the kernel's own thread id.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Wait);
} waits SEC(".maps");

static __always_inline int is_blocked(unsigned int state) {
  return state & (TASK_SLEEPING | TASK_STOPPED_OR_TRACED);
}

static __always_inline struct Wait* add_wait(__u32 key, __u32 inner_tid, __u64 since_ns) {
  const struct Wait wait = {.since_ns = since_ns, .inner_tid = inner_tid};
  bpf_map_update_elem(&waits, &key, &wait, BPF_NOEXIST);
  struct Wait* added = bpf_map_lookup_elem(&waits, &key);
  if (!added) count_lost_sample();
  return added;
}

static __always_inline struct Workspace* begin_wait_sample(__u32 inner_tid, __u64 since_ns, __u64 weight) {
  struct Workspace* workspace = begin_sample(OFFCPU_PROBE_BEGIN, inner_tid);
  if (!workspace) return 0;
  workspace->body[WAIT_SINCE] = since_ns;
  workspace->body[WAIT_WEIGHT] = weight;
  workspace->sample.value_count = WAIT_VALUE_COUNT;
  return workspace;
}

static __always_inline void send_wait_end(__u32 inner_tid, __u64 since_ns) {
  struct Workspace* workspace = begin_sample(OFFCPU_PROBE_END, inner_tid);
  if (!workspace) return;
  add_value(workspace, since_ns);
  send_sample(workspace);
}

static __always_inline void leave_processor(void* context, struct task_struct* task) {
  const unsigned int state = task->__state;
  const __u32 key = task->pid;
  if (state & TASK_DEAD) bpf_map_delete_elem(&waits, &key);
  const __u32 tid = is_blocked(state) ? target_thread() : 0;
  if (!tid) return;
  struct Wait* wait = bpf_map_lookup_elem(&waits, &key);
  if (!wait) wait = add_wait(key, tid, 0);
  if (!wait) return;
  const __u64 now_ns = bpf_ktime_get_ns();
  const __u64 stride = offcpu_control.stride;
  *wait = (struct Wait){.since_ns = now_ns, .inner_tid = tid};
  __sync_fetch_and_add(&offcpu_control.waits, 1);
  if (stride > 1 && bpf_get_prandom_u32() % stride) return;

  struct Workspace* workspace = begin_wait_sample(tid, now_ns, stride);
  if (!workspace) return;
  wait->is_reported = 1;
  keep_kernel_frames(workspace,
                     bpf_get_stack(context, &workspace->body[WAIT_VALUE_COUNT], MAX_KERNEL_FRAMES * 8, 0));
  add_stack_at(workspace, user_registers(task));
  send_sample(workspace);
  __sync_fetch_and_add(&offcpu_control.walks, 1);
  __sync_fetch_and_add(&offcpu_control.walking_ns, bpf_ktime_get_ns() - now_ns);
}

static __always_inline void enter_processor(struct task_struct* task) {
  const __u32 key = task->pid;
  struct Wait* wait = bpf_map_lookup_elem(&waits, &key);
  if (!wait) return;
  if (wait->is_reported) send_wait_end(wait->inner_tid, wait->since_ns);
  wait->since_ns = 0;
  wait->is_reported = 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) {
  enum { IS_PREEMPTED, PREVIOUS, NEXT };
  enter_processor((struct task_struct*)arguments[NEXT]);
  if (!(__u8)arguments[IS_PREEMPTED]) leave_processor(arguments, (struct task_struct*)arguments[PREVIOUS]);
  return 0;
}

// As target_thread(), for any task. The target's namespace is its innermost one.
static __always_inline __u32 inner_id_of(struct task_struct* task) {
  // Read as a plain number: Linux 6.1 allows no variable offset from a pointer that it tracks.
  const struct pid* pid = BPF_CORE_READ(task, thread_pid);
  const __u64 level = BPF_CORE_READ(pid, level);
  const struct upid* id = (const void*)pid->numbers + level * bpf_core_type_size(struct upid);
  return BPF_CORE_READ(id, ns, ns.inum) == settings.namespace_inode ? BPF_CORE_READ(id, nr) : 0;
}

static __always_inline int is_asleep(const volatile struct task_struct* task) {
  return is_blocked(task->__state) && !task->on_cpu;
}

SEC("iter/task")
int find_sleepers(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task) return 0;
  const __u64 switches = *(volatile unsigned long*)&task->nvcsw;
  if (!is_asleep(task) || inner_id_of(task->group_leader) != settings.inner_pid || is_successor(task))
    return 0;

  const __u32 key = task->pid;
  const __u64 now_ns = bpf_ktime_get_ns();
  struct Wait* wait = bpf_map_lookup_elem(&waits, &key);
  const int is_older_than_recording = !wait;
  if (!wait) wait = add_wait(key, inner_id_of(task), now_ns);
  if (!wait) return 0;
  const __u64 since_ns = wait->since_ns;
  if (wait->is_reported || !since_ns) return 0;
  if (!is_older_than_recording && since_ns + LONG_WAIT_NS / 3 > now_ns) return 0;

  struct Workspace* workspace = begin_wait_sample(wait->inner_tid, since_ns, is_older_than_recording);
  if (!workspace) return 0;
  struct SampleRecord* sample = &workspace->sample;
  const struct pt_regs* registers = user_registers(task);
  bpf_probe_read_kernel(sample->thread_name, sizeof sample->thread_name, task->comm);
  keep_kernel_frames(workspace,
                     bpf_get_task_stack(task, &workspace->body[WAIT_VALUE_COUNT], MAX_KERNEL_FRAMES * 8, 0));
  sample->position = (struct WalkPosition){registers->words[WORD_RIP] | FRAME_INTERRUPTED,
                                           registers->words[WORD_RSP], registers->words[WORD_RBP]};
  sample->stack_top = stack_top(task, sample->position.stack_pointer);
  sample->walk_end = WALK_LEFT_TO_READER;
  send_sample(workspace);

  // If the thread woke meanwhile, on_switch may have missed the mark, and the wait would never end.
  __sync_lock_test_and_set(&wait->is_reported, 1);
  if (!is_asleep(task) || *(volatile unsigned long*)&task->nvcsw != switches)
    send_wait_end(wait->inner_tid, since_ns);
  return 0;
}
