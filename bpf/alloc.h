// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Allocation probes. They find the thread's own count of its bytes; alloc_sampler.h decides on the sample.
#pragma once

#include "alloc_sampler.h"
#include "probe.h"
#include "survivors.h"

struct ThreadClocks {
  __u32 target;  // 0: they are not started.
  __u32 interval;
  // Of its last tick on the small heap: the probe, and how that tells the heap without a look at its plan.
  __u64 tick_probe;
  __u64 generation_word;
  struct ByteClock small;
  struct ByteClock large;
  struct Survivor ticked;
  struct Survivor
      awaited;  // Of the refill that is under way, if its id is not 0. Only its end gives the address.
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct ThreadClocks);
} thread_clocks SEC(".maps");

struct AllocProbe {
  struct Fetcher fetcher;
  struct AllocHit hit;
  __u64 id;
  __u64 run_end;
};

// Linux 6.1 leaves no room for one on the stack, beside the unwinder's frames.
struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct AllocProbe);
} alloc_probes SEC(".maps");

static __always_inline struct AllocProbe* probe_of_thread(void) {
  return bpf_task_storage_get(&alloc_probes, bpf_get_current_task_btf(), 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline struct ThreadClocks* clocks_of_thread(const struct TargetState* target,
                                                             const struct AllocationContext* context) {
  struct ThreadClocks* clocks =
      bpf_task_storage_get(&thread_clocks, bpf_get_current_task_btf(), 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!clocks) return 0;
  // A thread that leaves the runtime and comes back counts from 0 again.
  if (clocks->target != target->id || small_bytes_of(context) + TICK_BYTES < clocks->small.run_start) {
    start_clock(&clocks->small, small_bytes_of(context));
    start_clock(&clocks->large, context->large_bytes);
  } else if (clocks->interval != target->alloc.interval) {
    forget_stride(&clocks->small);
    forget_stride(&clocks->large);
  }
  clocks->target = target->id;
  clocks->interval = target->alloc.interval;
  return clocks;
}

// Returns whether it was sent. The plan is for the type, and without one there is no stack either.
__noinline int send_allocation(struct AllocProbe* probe, const struct ProbePlan* plan) {
  if (!probe) return 0;
  struct TargetState* target = target_with_id(target_of_probe(probe->id));
  struct Workspace* workspace = target ? begin_sample(target, probe->id, current_thread()) : 0;
  if (!workspace) return 0;
  const __u64 start_ns = workspace->sample.time_ns;
  if (plan) probe->hit.type = fetch(&probe->fetcher, &plan->fetches[ALLOC_TYPE]);
  __builtin_memcpy(workspace->body, &probe->hit, sizeof probe->hit);
  workspace->sample.value_count = sizeof probe->hit / 8;
  if (probe->hit.run_bytes)
    add_data(workspace, probe->run_end - probe->hit.run_bytes, probe->hit.run_bytes & -8ULL);
  if (plan) add_stack_at(workspace, &probe->fetcher.registers);
  const int is_sent = send_sample(workspace);
  __sync_fetch_and_add(&target->alloc.sampling_ns, bpf_ktime_get_ns() - start_ns);
  return is_sent;
}

// Null if the hit is no target's. The context is all zeros where it is not known.
static __always_inline const struct ProbePlan* begin_hit(struct AllocProbe* probe, struct pt_regs* registers,
                                                         struct AllocationContext* context,
                                                         __u32* is_counted) {
  const struct ProbePlan* plan = bpf_map_lookup_elem(&probe_plans, &probe->id);
  if (!plan) return 0;
  begin_fetching(&probe->fetcher, registers);
  __builtin_memset(&probe->hit, 0, sizeof probe->hit);
  *is_counted = !bpf_probe_read_user(context, sizeof *context,
                                     (void*)fetch(&probe->fetcher, &plan->fetches[ALLOC_CONTEXT]));
  probe->run_end = context->next;
  return plan;
}

// The alarm is repeated, as the reader can put the probe back just after it was taken out.
static __always_inline void check_refill_fuse(__u64 refills, __u64 limit) {
  enum { REFILLS_BETWEEN_ALARMS = 256 };
  if (limit && refills >= limit && (refills - limit) % REFILLS_BETWEEN_ALARMS == 0) sound_fuse_alarm();
}

static __always_inline int on_allocation(struct pt_regs* registers, int is_tick) {
  struct AllocProbe* probe = probe_of_thread();
  if (!probe) return 0;
  struct AllocationContext context;
  struct HitSetting setting = {.is_tick = is_tick};
  probe->id = bpf_get_attach_cookie(registers);
  struct TargetState* target = target_of_hit(probe->id);
  const struct ProbePlan* plan = target ? begin_hit(probe, registers, &context, &setting.is_counted) : 0;
  struct ThreadClocks* clocks = plan ? clocks_of_thread(target, &context) : 0;
  if (!clocks) return 0;

  struct AllocControl* control = &target->alloc;
  struct AllocHit* hit = &probe->hit;
  hit->size = (fetch(&probe->fetcher, &plan->fetches[ALLOC_SIZE]) + 7) & -8ULL;
  hit->heap = (__u32)fetch(&probe->fetcher, &plan->fetches[ALLOC_HEAP]);
  setting.room = context.limit - context.next;
  if (is_tick) {
    hit->amount = fetch(&probe->fetcher, &plan->fetches[ALLOC_AMOUNT]);
    setting.is_large = hit->heap != 0;
    if (setting.is_large) setting.room = hit->size;
    __u32* ticker =
        &control->last_tickers[bpf_get_smp_processor_id() & control->processor_mask & (TICKER_SLOTS - 1)];
    const __u32 tid = bpf_get_current_pid_tgid();
    setting.ticked_last = *ticker == tid;
    const struct FetchPlan* generation = &plan->fetches[ALLOC_HEAP];
    if (hit->heap == 0) *ticker = tid;
    if (hit->heap == 0 && generation->load_count == 0 && generation->offsets[0] == 0) {
      clocks->tick_probe = probe->id;
      clocks->generation_word = generation->origin;
    }
  } else {
    setting.is_large =
        control->large_flags ? (hit->heap & control->large_flags) != 0 : hit->size >= LARGE_OBJECT_BYTES;
  }
  if (setting.is_large && control->large_source != LARGE_IS_COUNTED) {
    if (control->large_source != (is_tick ? LARGE_BY_TICKS : LARGE_BY_REFILLS)) return 0;
    setting.is_counted = 0;
  }
  hit->total = setting.is_large ? context.large_bytes : small_bytes_of(&context);
  setting.ring_sixteenths = ring_sixteenths();
  setting.random = bpf_get_prandom_u32();
  struct ByteClock* clock = setting.is_large ? &clocks->large : &clocks->small;
  const int flags = take_hit(clock, control, hit, &setting);
  // A collection has taken the context back.
  if (!probe->run_end) {
    hit->run_bytes = 0;
    hit->flags &= ~RUN_IS_SENT;
  }
  if (!is_tick) check_refill_fuse(control->refills, control->fuse_at_refills);
  if (flags & HIT_WAKES_READER) wake_up_recorder(target->id);
  if (hit->weight && target->survivors.is_on)
    hit->survivor_id = __sync_fetch_and_add(&target->survivors.ids_so_far, 1) + 1;
  if (!is_tick) clocks->awaited.id = 0;
  if (!(flags & HIT_IS_SAMPLED) || !send_allocation(probe, plan) || !hit->weight) return 0;
  clock->sent_to = hit->covered_to;
  if (!hit->survivor_id) return 0;
  const int is_pinned = is_tick ? hit->heap % 2 == 0 : (hit->heap & PINNED_HEAP_FLAG) != 0;
  struct Survivor* object = is_tick ? &clocks->ticked : &clocks->awaited;
  object->type = hit->type;
  object->weight = hit->weight;
  object->id = hit->survivor_id;
  object->is_large = !setting.is_large ? 0 : is_pinned ? SURVIVOR_IS_PINNED : SURVIVOR_IS_LARGE;
  object->generation = setting.is_large ? 2 : 0;
  if (is_tick) {
    object->address =
        setting.is_large ? fetch(&probe->fetcher, &plan->fetches[ALLOC_OBJECT]) : probe->run_end;
    add_survivor(&target->survivors, object);
  }
  return 0;
}

// At the entry of GCHeap::Alloc, which runs whenever an object does not fit the thread's context.
SEC("uprobe")
int on_refill(struct pt_regs* registers) {
  return on_allocation(registers, 0);
}

// Just ahead of the gate of the GC's allocation tick, which comes about every 100 KB.
SEC("uprobe")
int on_tick(struct pt_regs* registers) {
  struct ThreadClocks* clocks = bpf_task_storage_get(&thread_clocks, bpf_get_current_task_btf(), 0, 0);
  if (clocks && clocks->tick_probe == bpf_get_attach_cookie(registers)) {
    struct AllocProbe* probe = probe_of_thread();
    if (!probe) return 0;
    begin_fetching(&probe->fetcher, registers);
    __u64 word = clocks->generation_word;
    KEEP_IN_REGISTER(word);
    const __u32 generation = word < REGISTER_WORDS ? probe->fetcher.words[word] : 0;
    if (generation == 0 && skips_tick(&clocks->small)) return 0;
  }
  return on_allocation(registers, 1);
}

// Near the end of GCHeap::Alloc.
SEC("uprobe")
int on_refilled(struct pt_regs* registers) {
  struct ThreadClocks* clocks = bpf_task_storage_get(&thread_clocks, bpf_get_current_task_btf(), 0, 0);
  if (!clocks || !clocks->awaited.id) return 0;
  const __u64 probe = bpf_get_attach_cookie(registers);
  struct TargetState* target = target_of_hit(probe);
  const struct ProbePlan* plan = bpf_map_lookup_elem(&probe_plans, &probe);
  if (!target || !plan || clocks->target != target->id) return 0;
  struct Fetcher fetcher;
  begin_fetching(&fetcher, registers);
  struct Survivor object = clocks->awaited;
  clocks->awaited.id = 0;
  object.address = fetch(&fetcher, &plan->fetches[0]);
  if (object.address) add_survivor(&target->survivors, &object);
  return 0;
}

// The runtime is about to clear the thread's count.
SEC("uprobe")
int on_thread_end(struct pt_regs* registers) {
  struct AllocProbe* probe = probe_of_thread();
  if (!probe) return 0;
  struct AllocationContext context;
  __u32 is_counted = 0;
  probe->id = bpf_get_attach_cookie(registers);
  struct TargetState* target = target_of_hit(probe->id);
  if (!target || !begin_hit(probe, registers, &context, &is_counted)) return 0;
  struct ThreadClocks* clocks =
      context.granted_bytes || context.large_bytes ? clocks_of_thread(target, &context) : 0;
  if (!clocks) return 0;
  probe->hit.total = small_bytes_of(&context);
  probe->hit.large_total = context.large_bytes;
  if (probe->run_end && ring_sixteenths() < SIXTEENTHS_FOR_LAST_RUNS)
    probe->hit.run_bytes = run_bytes_at(&clocks->small, probe->hit.total);
  if (!send_allocation(probe, 0)) {
    __sync_fetch_and_add(&target->alloc.unsent_bytes,
                         unsent_bytes_of(&clocks->small, probe->hit.total) +
                             unsent_bytes_of(&clocks->large, context.large_bytes));
  }
  return 0;
}
