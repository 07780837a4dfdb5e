// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which processes are recorded. They come and go while the programs run.
#pragma once

#include "kernel.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct TargetState);
} targets SEC(".maps");

// By the id of the process in the first PID namespace.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} target_ids SEC(".maps");

// clrprobe's PID namespace, and how deep it lies. The task iterator, which runs as clrprobe, sets them.
__u64 own_namespace;
__u32 own_namespace_level;

static __always_inline const struct upid* id_at_own_level(const struct task_struct* task) {
  // Read as a plain number: Linux 6.1 allows no variable offset from a pointer that it tracks.
  const struct pid* pid = BPF_CORE_READ(task, thread_pid);
  return (const void*)pid->numbers + (__u64)own_namespace_level * bpf_core_type_size(struct upid);
}

// In clrprobe's PID namespace, for a task that is in it or below it; 0 for one that has been reaped.
static __always_inline __u32 id_of(const struct task_struct* task) {
  const struct upid* id = id_at_own_level(task);
  return BPF_CORE_READ(id, nr);
}

// 0 for a task that lies above clrprobe's level.
static __always_inline __u64 namespace_at_own_level(const struct task_struct* task) {
  const struct upid* id = id_at_own_level(task);
  return BPF_CORE_READ(task, thread_pid, level) < own_namespace_level ? 0 : (__u64)BPF_CORE_READ(id, ns);
}

static __always_inline struct TargetState* target_with_id(__u32 id) {
  const __u32 slot = id % MAX_TARGETS;
  struct TargetState* target = bpf_map_lookup_elem(&targets, &slot);
  return target && target->id == id ? target : 0;
}

static __always_inline int is_thread_of(const struct task_struct* task, const struct TargetState* target) {
  return (__u32)task->tgid == target->kernel_pid && task->group_leader->start_time == target->start_ns;
}

// The probe's target, if its channel is open and the current thread is one of that target's.
static __always_inline struct TargetState* target_of_hit(__u64 probe) {
  struct TargetState* target = target_with_id(target_of_probe(probe));
  if (!target || !(target->open_channels >> channel_of_probe(probe) & 1)) return 0;
  return is_thread_of(bpf_get_current_task_btf(), target) ? target : 0;
}

// For a hook that runs for every process.
static __always_inline struct TargetState* current_target(__u32 channel) {
  const __u32 kernel_pid = bpf_get_current_pid_tgid() >> 32;
  const __u32* id = bpf_map_lookup_elem(&target_ids, &kernel_pid);
  return id ? target_of_hit(probe_id(*id, channel, 0)) : 0;
}

static __always_inline __u32 current_thread(void) {
  return own_namespace_level ? id_of(bpf_get_current_task_btf()) : (__u32)bpf_get_current_pid_tgid();
}

__noinline int count_lost_sample(__u64 probe) {
  struct TargetState* target = target_with_id(target_of_probe(probe));
  if (target) __sync_fetch_and_add(&target->lost_samples[channel_of_probe(probe)], 1);
  return 0;
}
