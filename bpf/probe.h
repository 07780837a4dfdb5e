// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The general uprobe: it collects what its plan says, at every hit.
#pragma once

#include "stack_walk.h"

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, __u64);
  __type(value, struct ProbePlan);
} probe_plans SEC(".maps");

// A copy, since a program's context cannot be indexed by a variable.
struct Fetcher {
  union {
    struct pt_regs registers;
    __u64 words[REGISTER_WORDS];
  };
  __u64 value;
};

static __always_inline void begin_fetching(struct Fetcher* fetcher, const volatile struct pt_regs* context) {
#pragma unroll
  for (int i = 0; i < REGISTER_WORDS; i++) fetcher->words[i] = ((const volatile __u64*)context)[i];
  fetcher->value = 0;
}

// A global function can return only an int.
__noinline int run_fetch(struct Fetcher* fetcher, const struct FetchPlan* plan) {
  if (!fetcher || !plan) return 0;
  __u64 origin = plan->origin;
  KEEP_IN_REGISTER(origin);
  __u64 value = plan->offsets[0];
  if (origin < REGISTER_WORDS) value += fetcher->words[origin];
  if (origin == ORIGIN_THREAD_POINTER) value += thread_pointer();
#pragma unroll
  for (int i = 0; i < MAX_FETCH_LOADS; i++) {
    if (i >= plan->load_count || bpf_probe_read_user(&value, sizeof value, (void*)value)) break;
    value += plan->offsets[i + 1];
  }
  fetcher->value = value;
  return 0;
}

static __always_inline __u64 fetch(struct Fetcher* fetcher, const struct FetchPlan* plan) {
  run_fetch(fetcher, plan);
  return fetcher->value;
}

// Its copy of the registers is gone when it returns. Linux 6.1 allows 512 bytes for all frames together, and
// a stack's walk takes 224 of them.
static __noinline __u64 fetch_once(const struct pt_regs* context, const struct FetchPlan* plan) {
  struct Fetcher fetcher;
  begin_fetching(&fetcher, context);
  return fetch(&fetcher, plan);
}

// The same holds for this one.
static __noinline void add_fetched_values(const struct pt_regs* context, const struct ProbePlan* plan,
                                          struct Workspace* workspace) {
  struct Fetcher fetcher;
  begin_fetching(&fetcher, context);
  for (__u32 i = 0; i < MAX_FETCHES && i < plan->fetch_count; i++)
    add_value(workspace, fetch(&fetcher, &plan->fetches[i]));
}

SEC("uprobe")
int on_probe(struct pt_regs* context) {
  const __u64 probe = bpf_get_attach_cookie(context);
  const struct TargetState* target = target_of_hit(probe);
  struct Workspace* workspace =
      target && may_take_hit(probe) ? begin_sample(target, probe, current_thread()) : 0;
  if (!workspace) return 0;

  const struct ProbePlan* plan = bpf_map_lookup_elem(&probe_plans, &probe);
  if (plan) add_fetched_values(context, plan, workspace);
  for (__u32 i = 0; plan && i < MAX_FETCHES && i < plan->fetch_count; i++) {
    if (plan->fetches[i].capture_bytes)
      add_data(workspace, workspace->body[i], plan->fetches[i].capture_bytes);
  }
  if (!plan || plan->wants_stack) add_stack_at(workspace, context);
  send_sample(workspace);
  return 0;
}
