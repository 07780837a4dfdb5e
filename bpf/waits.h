// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What waits of every kind share. A wait is two samples: its begin with the stack, and its end. A lost end
// would leave it open, so begins leave the last quarter of the ring buffer to ends. A wait whose begin finds
// no room is added up here instead, under the hash of its stack.
#pragma once

#include "cpu.h"

enum { TASK_SLEEPING = 1 | 2, TASK_STOPPED_OR_TRACED = 4 | 8, TASK_DEAD = 0x80 };

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, __u64);
  __type(value, struct Wait);
} waits SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, struct UnsentWaitsKey);
  __type(value, struct UnsentWaits);
} unsent_waits SEC(".maps");

static __always_inline __u64 wait_key(const struct task_struct* task, __u64 channel) {
  return channel << 32 | (__u32)task->pid;
}

static __always_inline struct Wait* find_wait(const struct task_struct* task, __u64 channel) {
  const __u64 key = wait_key(task, channel);
  return bpf_map_lookup_elem(&waits, &key);
}

static __always_inline struct Wait* add_wait(const struct task_struct* task, const struct Wait* wait) {
  const __u64 key = wait_key(task, wait->channel);
  bpf_map_update_elem(&waits, &key, wait, BPF_NOEXIST);
  struct Wait* added = bpf_map_lookup_elem(&waits, &key);
  if (!added) count_lost_sample(probe_id(wait->target, wait->channel, 0));
  return added;
}

static __always_inline void remove_wait(const struct task_struct* task, __u64 channel) {
  const __u64 key = wait_key(task, channel);
  bpf_map_delete_elem(&waits, &key);
}

static __always_inline int is_blocked(unsigned int state) {
  return state & (TASK_SLEEPING | TASK_STOPPED_OR_TRACED);
}

static __always_inline int is_asleep(const volatile struct task_struct* task) {
  return is_blocked(task->__state) && !task->on_cpu;
}

static __always_inline struct Workspace* begin_wait_sample(const struct TargetState* target,
                                                           const struct Wait* wait) {
  struct Workspace* workspace =
      begin_sample(target, probe_id(target->id, wait->channel, WAIT_PROBE_BEGIN), wait->tid);
  if (!workspace) return 0;
  workspace->body[WAIT_SINCE] = wait->since_ns;
  workspace->body[WAIT_WEIGHT] = wait->weight;
  workspace->body[WAIT_SLEEP] = wait->sleep;
  workspace->body[WAIT_CONTENTIONS] = 0;
  workspace->sample.value_count = WAIT_VALUE_COUNT;
  return workspace;
}

static __always_inline void send_wait_begin(struct Workspace* workspace, struct Wait* wait) {
  if (ring_is_nearly_full()) {
    wait->stack_hash = workspace->sample.walk_end == WALK_NEEDS_RULE ? 0 : workspace->stack_hash;
    release_workspace(workspace);
  } else {
    wait->is_reported = 1;
    send_sample(workspace);
  }
}

// It needs no workspace, since none may be free.
__noinline int send_wait_end(const struct Wait* wait, __u64 since_ns, __u64 end_ns) {
  if (!wait) return 0;
  struct {
    struct SampleRecord sample;
    __u64 since_ns;
  } record = {{.kind = RECORD_SAMPLE,
               .time_ns = end_ns,
               .tid = wait->tid,
               .probe = probe_id(wait->target, wait->channel, WAIT_PROBE_END),
               .value_count = 1,
               .walk_end = WALK_NOT_WANTED},
              since_ns};
  if (bpf_ringbuf_output(&ring, &record, sizeof record, wake_up_flag(0)))
    count_lost_sample(record.sample.probe);
  return 0;
}

__noinline int add_unsent_wait(const struct Wait* wait, __u64 duration_ns, __u64 weight) {
  if (!wait) return 0;
  const struct UnsentWaits none = {0, 0};
  struct UnsentWaitsKey key = {wait->stack_hash, wait->target, wait->channel, wait->sleep};
  bpf_map_update_elem(&unsent_waits, &key, &none, BPF_NOEXIST);
  struct UnsentWaits* sum = bpf_map_lookup_elem(&unsent_waits, &key);
  if (!sum) {
    count_lost_sample(probe_id(wait->target, wait->channel, 0));
    return 0;
  }
  __sync_fetch_and_add(&sum->duration_ns, duration_ns * weight);
  __sync_fetch_and_add(&sum->count, weight);
  return 0;
}

static __always_inline void end_wait(struct Wait* wait, __u64 end_ns) {
  const __u64 since_ns = wait->since_ns;
  if (!since_ns) return;
  const __u64 duration_ns = end_ns > since_ns ? end_ns - since_ns : 0;
  // A long one that was passed over is here because the reader did not come to look for it.
  const __u64 weight = duration_ns > LONG_WAIT_NS ? 1 : wait->weight;
  if (wait->is_reported) {
    send_wait_end(wait, since_ns, end_ns);
  } else if (weight) {
    add_unsent_wait(wait, duration_ns, weight);
  }
  wait->since_ns = 0;
  wait->is_reported = 0;
}

// When a thread that has been running since its wait last woke, given that it ran all that time.
static __always_inline __u64 wake_up_time(const struct task_struct* task, const struct Wait* wait,
                                          __u64 now_ns) {
  return now_ns - (task->se.sum_exec_runtime - wait->ran_ns);
}
