// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Allocation probes. Each hit stands for a known number of bytes, and is sampled in proportion to it.
#pragma once

#include "probe.h"

// The start of gc_alloc_context (gc/gcinterface.h), which has not changed since 2.1.
struct AllocationContext {
  __u64 next;
  __u64 limit;
  __u64 granted_bytes;
};

struct ThreadAllocations {
  __u64 window;
  __u64 accounted_bytes;  // The thread's total just after the object of its last refill.
  __u64 unclaimed_bytes;  // Allocated without a refill since the last small object that caused one.
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 8192);
  __type(key, __u32);
  __type(value, struct ThreadAllocations);
} thread_allocations SEC(".maps");

struct AllocHit {
  struct Fetcher fetcher;
  __u64 bytes;
  __u64 run_end;  // 0: no census is possible.
  __u64 run_bytes;
  __u64 is_paired;
  __u64 probe;
};

static __always_inline const struct ProbePlan* begin_hit(struct AllocHit* hit, struct pt_regs* context,
                                                         const struct TargetState* target) {
  hit->probe = bpf_get_attach_cookie(context);
  hit->bytes = hit->run_end = hit->run_bytes = 0;
  hit->is_paired = target->refills.is_open & target->ticks.is_open;
  begin_fetching(&hit->fetcher, context);
  return bpf_map_lookup_elem(&probe_plans, &hit->probe);
}

static __always_inline int with_chance(__u64 part, __u64 whole) {
  return part >= whole || (bpf_get_prandom_u32() >> 8) * whole < part << 24;
}

static __always_inline void count_progress(__u32 target, struct AllocControl* control, __u64 bytes) {
  if (bytes < LEAST_PROGRESS_PER_HIT) bytes = LEAST_PROGRESS_PER_HIT;
  __sync_fetch_and_add(&control->hits, 1);
  const __u64 before = __sync_fetch_and_add(&control->progress, bytes);
  const __u64 goal = control->wake_at_progress;
  if (before < goal && before + bytes >= goal) wake_up_recorder(target);
}

// When user space falls behind, as while it learns the first stacks, fewer and heavier samples keep the
// estimate unbiased where lost ones would not.
static __always_inline __u64 stride_under_load(__u64 stride) {
  const __u64 eighths_full = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) * 8 / settings.ring_bytes;
  const __u64 least = eighths_full >= 2 ? (__u64)ALLOCATION_QUANTUM << 2 * eighths_full : 0;
  return stride > least ? stride : least;
}

__noinline int sample_allocation(struct AllocHit* hit, const struct ProbePlan* plan,
                                 struct AllocControl* control, __u64 stride) {
  enum { SAMPLES_PER_CENSUS = 8 };
  if (!hit || !plan || !control) return 0;
  stride = stride_under_load(stride);
  const int sampled = hit->bytes && with_chance(hit->bytes, stride);
  const __u64 spacing = stride > ALLOCATION_QUANTUM ? stride : ALLOCATION_QUANTUM;
  const int census = hit->run_end && with_chance(ALLOCATION_QUANTUM, spacing * SAMPLES_PER_CENSUS);
  if (!sampled && !census) return 0;

  const struct TargetState* target = target_with_id(target_of_probe(hit->probe));
  struct Workspace* workspace = target ? begin_sample(target, hit->probe, current_thread()) : 0;
  if (!workspace) return 0;
  const __u64 start_ns = workspace->sample.time_ns;
#pragma unroll
  for (int i = 0; i <= ALLOC_TYPE; i++) add_value(workspace, fetch(&hit->fetcher, &plan->fetches[i]));
  add_value(workspace, !sampled ? 0 : hit->bytes > stride ? hit->bytes : stride);
  add_value(workspace, census ? hit->run_bytes + 1 : 0);
  add_value(workspace, spacing);
  add_value(workspace, hit->is_paired);
  if (census) add_data(workspace, hit->run_end - hit->run_bytes, hit->run_bytes);
  if (sampled) add_stack_at(workspace, &hit->fetcher.registers);
  send_sample(workspace);
  __sync_fetch_and_add(&control->sampling_ns, bpf_ktime_get_ns() - start_ns);
  return 0;
}

// A thread allocates from its context without entering the runtime, until an object no longer fits. The
// context's counter tells how many bytes passed unseen. The next small object to cause a refill claims them:
// a large one says nothing about what the small ones are.
static __always_inline void account_for_refill(struct AllocHit* hit, const struct TargetState* target,
                                               __u64 context_address, __u64 size) {
  const __u32 tid = bpf_get_current_pid_tgid();
  struct AllocationContext context;
  bpf_probe_read_user(&context, sizeof context, (void*)context_address);
  const __u64 total = context.granted_bytes - (context.limit - context.next);
  struct ThreadAllocations* thread = bpf_map_lookup_elem(&thread_allocations, &tid);
  const int is_small = size < ALLOCATION_QUANTUM;
  if (!thread || thread->window != target->refills.window) {
    const struct ThreadAllocations first = {.window = target->refills.window,
                                            .accounted_bytes = total + size};
    bpf_map_update_elem(&thread_allocations, &tid, &first, BPF_ANY);
    hit->bytes = is_small && context.granted_bytes ? ALLOCATION_QUANTUM : size;
    return;
  }

  const __u64 unseen = total - thread->accounted_bytes;
  thread->accounted_bytes = total + size;
  // More than two contexts' worth means a reused thread id, or a refill that failed.
  if (unseen <= 2 * ALLOCATION_QUANTUM) thread->unclaimed_bytes += unseen;
  if (unseen <= MAX_DATA_BYTES && unseen % 8 == 0) {
    hit->run_end = context.next;
    hit->run_bytes = unseen;
  }
  hit->bytes = size;
  if (is_small) {
    hit->bytes += thread->unclaimed_bytes;
    thread->unclaimed_bytes = 0;
  }
}

// At the entry of GCHeap::Alloc, which runs whenever an object does not fit the thread's context.
SEC("uprobe")
int on_refill(struct pt_regs* context) {
  struct AllocHit hit;
  struct TargetState* target = target_of_hit(bpf_get_attach_cookie(context));
  if (!target) return 0;
  const struct ProbePlan* plan = begin_hit(&hit, context, target);
  if (!plan) return 0;
  const __u64 size = (fetch(&hit.fetcher, &plan->fetches[ALLOC_SIZE]) + 7) & -8ULL;
  const __u64 flags = fetch(&hit.fetcher, &plan->fetches[ALLOC_HEAP]);
  if (target->refills.large_flags ? flags & target->refills.large_flags : size >= LARGE_OBJECT_BYTES) {
    hit.bytes = target->refills.large_has_probe ? 0 : size;
    __sync_fetch_and_add(&target->refills.large_bytes, size);
    count_progress(target->id, &target->refills, size / LARGE_BYTES_DISCOUNT);
  } else {
    account_for_refill(&hit, target, fetch(&hit.fetcher, &plan->fetches[ALLOC_SOURCE]), size);
    count_progress(target->id, &target->refills, hit.bytes);
    __sync_fetch_and_add(&target->refills.small_bytes, hit.bytes);
  }
  sample_allocation(&hit, plan, &target->refills, target->refills.stride_bytes);
  return 0;
}

// Inside GCHeap::Alloc, on the path that only the large and pinned heaps take.
SEC("uprobe")
int on_large_object(struct pt_regs* context) {
  struct AllocHit hit;
  struct TargetState* target = target_of_hit(bpf_get_attach_cookie(context));
  if (!target) return 0;
  const struct ProbePlan* plan = begin_hit(&hit, context, target);
  if (!plan || !target->refills.large_has_probe) return 0;
  __sync_fetch_and_add(&target->refills.large_probe_hits, 1);
  hit.bytes = (fetch(&hit.fetcher, &plan->fetches[ALLOC_SIZE]) + 7) & -8ULL;
  sample_allocation(&hit, plan, &target->refills, 0);
  return 0;
}

// Just ahead of the gate of the GC's allocation tick, which comes about every 100 KB.
SEC("uprobe")
int on_tick(struct pt_regs* context) {
  struct AllocHit hit;
  struct TargetState* target = target_of_hit(bpf_get_attach_cookie(context));
  if (!target) return 0;
  const struct ProbePlan* plan = begin_hit(&hit, context, target);
  if (!plan) return 0;
  hit.bytes = fetch(&hit.fetcher, &plan->fetches[ALLOC_SOURCE]);
  const __u32 generation = fetch(&hit.fetcher, &plan->fetches[ALLOC_HEAP]);
  count_progress(target->id, &target->ticks, generation ? hit.bytes / LARGE_BYTES_DISCOUNT : hit.bytes);
  __sync_fetch_and_add(generation ? &target->ticks.large_bytes : &target->ticks.small_bytes, hit.bytes);
  if (generation && target->ticks.large_has_probe) return 0;
  // Paired ticks are few, and they show whether the ticks can be believed.
  sample_allocation(&hit, plan, &target->ticks, hit.is_paired ? 0 : target->ticks.stride_bytes);
  return 0;
}
