// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Follows the processes that a target starts, at any depth, or all that clrprobe can see, and reports those
// that may be .NET.
#pragma once

#include "sample.h"

// By the id of the process in the first PID namespace: when it was last reported.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} family SEC(".maps");

// Apart from the samples, since a child can reach its Main before its parent's backlog is read.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 64 << 10);
} descendant_ring SEC(".maps");

__u64 unfollowed_descendants;
__u32 follows_everyone;

static __always_inline void join_family(__u32 pid) {
  const __u64 never = 0;
  if (bpf_map_update_elem(&family, &pid, &never, BPF_ANY)) __sync_fetch_and_add(&unfollowed_descendants, 1);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64* arguments) {
  const struct task_struct* parent = (struct task_struct*)arguments[0];
  const struct task_struct* child = (struct task_struct*)arguments[1];
  const __u32 parent_pid = parent->tgid;
  const __u32 child_pid = child->tgid;
  if (follows_everyone) {
    if (child_pid != parent_pid || namespace_at_own_level(parent) != own_namespace) return 0;
    if (!bpf_map_lookup_elem(&family, &parent_pid)) join_family(parent_pid);
  }
  __u64* reported_ns = bpf_map_lookup_elem(&family, &parent_pid);
  if (!reported_ns) return 0;
  if (child_pid != parent_pid) {
    join_family(child_pid);
    return 0;
  }

  const __u64 now_ns = bpf_ktime_get_ns();
  if (now_ns < *reported_ns + descendant_quiet_ns(*reported_ns - parent->group_leader->start_time) &&
      *reported_ns)
    return 0;
  if (bpf_map_lookup_elem(&target_ids, &parent_pid)) return 0;
  struct DescendantRecord record = {id_of(parent->group_leader), parent->group_leader->start_time, now_ns};
  if (!bpf_ringbuf_output(&descendant_ring, &record, sizeof record, BPF_RB_FORCE_WAKEUP))
    *reported_ns = now_ns;
  return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit_of_thread(__u64* arguments) {
  const struct task_struct* task = (struct task_struct*)arguments[0];
  const __u32 pid = task->tgid;
  if (task->signal->live.counter == 0) bpf_map_delete_elem(&family, &pid);
  return 0;
}
