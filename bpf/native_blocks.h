// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Sampled blocks of malloc that have not been freed. A result is taken at the allocator's own last
// instructions: a return probe would change the return address, which the runtime's unwinder reads.
#pragma once

#include "probe.h"

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, struct NativeBlockKey);
  __type(value, __u64);  // The id of its sample.
} native_blocks SEC(".maps");

// The outermost call of an allocator that a thread is in.
struct NativeCall {
  __u64 stack_pointer;  // 0: none.
  __u64 spell;
  __u64 id;  // 0: it was not sampled.
  __u64 result_at;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct NativeCall);
} native_calls SEC(".maps");

static __always_inline void count_native_hit(struct TargetState* target, __u64* counter) {
  __sync_fetch_and_add(counter, 1);
  if (target->native.entries + target->native.exits >= target->native.alarm_at_hits) {
    target->native.alarm_at_hits = -1ULL;
    sound_fuse_alarm();
  }
}

// At the entry of malloc, of its kin, and of free.
SEC("uprobe")
int on_native_call(struct pt_regs* registers) {
  // An allocator that calls another lies no deeper than this, and a call whose end was missed is forgotten.
  enum { MAX_NESTED_BYTES = 256 };
  const __u64 probe = bpf_get_attach_cookie(registers);
  struct TargetState* target = target_of_hit(probe);
  const struct ProbePlan* plan = target ? bpf_map_lookup_elem(&probe_plans, &probe) : 0;
  if (!plan) return 0;
  struct NativeControl* control = &target->native;
  count_native_hit(target, &control->entries);
  const struct NativeBlockKey freed = {target->id, fetch_once(registers, &plan->fetches[NATIVE_FREED])};
  if (freed.address) bpf_map_delete_elem(&native_blocks, &freed);
  const __u64 size = fetch_once(registers, &plan->fetches[NATIVE_SIZE]) *
                     fetch_once(registers, &plan->fetches[NATIVE_COUNT]);
  struct NativeCall* call = size ? bpf_task_storage_get(&native_calls, bpf_get_current_task_btf(), 0,
                                                        BPF_LOCAL_STORAGE_GET_F_CREATE)
                                 : 0;
  const __u64 stack_pointer = PT_REGS_SP(registers);
  if (!call || (call->spell == control->spell && call->stack_pointer - stack_pointer - 1 < MAX_NESTED_BYTES))
    return 0;

  *call = (struct NativeCall){stack_pointer, control->spell, 0,
                              fetch_once(registers, &plan->fetches[NATIVE_RESULT_AT])};
  const __u64 stride = control->stride;
  __sync_fetch_and_add(&control->bytes, size < 16 * stride ? size : 16 * stride);
  if (size < stride && (bpf_get_prandom_u32() >> 8) * stride >= size << 24) return 0;
  struct Workspace* workspace = begin_sample(target, probe, current_thread());
  if (!workspace) return 0;
  const __u64 start_ns = workspace->sample.time_ns;
  call->id = __sync_fetch_and_add(&control->ids_so_far, 1) + 1;
  add_value(workspace, call->id);
  add_value(workspace, size);
  add_value(workspace, size > stride ? size : stride);
  add_stack_at(workspace, registers);
  send_sample(workspace);
  __sync_fetch_and_add(&control->sampling_ns, bpf_ktime_get_ns() - start_ns);
  return 0;
}

// Where an allocator leaves, with its stack pointer as it was at the entry.
SEC("uprobe")
int on_native_result(struct pt_regs* registers) {
  const __u64 probe = bpf_get_attach_cookie(registers);
  struct TargetState* target = target_of_hit(probe);
  if (!target) return 0;
  count_native_hit(target, &target->native.exits);
  struct NativeCall* call = bpf_task_storage_get(&native_calls, bpf_get_current_task_btf(), 0, 0);
  if (!call || PT_REGS_SP(registers) < call->stack_pointer || !call->stack_pointer) return 0;
  const int is_its_end = PT_REGS_SP(registers) == call->stack_pointer && call->spell == target->native.spell;
  call->stack_pointer = 0;
  const struct ProbePlan* plan = is_its_end && call->id ? bpf_map_lookup_elem(&probe_plans, &probe) : 0;
  if (!plan) return 0;
  struct Fetcher fetcher;
  begin_fetching(&fetcher, registers);
  struct NativeBlockKey block = {target->id, fetch(&fetcher, &plan->fetches[0])};
  // posix_memalign returns an error number.
  if (call->result_at && ((__u32)block.address ||
                          bpf_probe_read_user(&block.address, sizeof block.address, (void*)call->result_at)))
    return 0;
  const __u64 id = call->id;
  if (block.address && bpf_map_update_elem(&native_blocks, &block, &id, BPF_ANY)) count_lost_sample(probe);
  return 0;
}
