// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Uprobes around the functions in which a thread may sleep for a lock. User space tells by the stack whether
// it does.
#pragma once

#include "probe.h"
#include "waits.h"

static __always_inline const struct ProbePlan* plan_of_hit(struct pt_regs* context) {
  const __u64 probe = bpf_get_attach_cookie(context);
  return bpf_map_lookup_elem(&probe_plans, &probe);
}

SEC("uprobe")
int on_lock_sleep(struct pt_regs* context) {
  const struct TargetState* target = target_of_hit(bpf_get_attach_cookie(context));
  const struct ProbePlan* plan = plan_of_hit(context);
  if (!target || !plan || !may_take_hit(bpf_get_attach_cookie(context))) return 0;
  const struct Wait begun = {.since_ns = bpf_ktime_get_ns(),
                             .stack_pointer = PT_REGS_SP(context),
                             .sleep = fetch_once(context, &plan->fetches[LOCK_SLEEP]),
                             .tid = current_thread(),
                             .target = target->id,
                             .channel = CHANNEL_LOCKS,
                             .weight = 1};
  const struct task_struct* task = bpf_get_current_task_btf();
  struct Wait* wait = find_wait(task, CHANNEL_LOCKS);
  if (wait) {
    // A SynchronizationContext sleeps in one of these functions on behalf of another.
    if (wait->sleep != LOCK_ANY_SLEEP && wait->sleep != begun.sleep &&
        begun.stack_pointer < wait->stack_pointer)
      return 0;
    end_wait(wait, begun.since_ns);
    *wait = begun;
  } else {
    wait = add_wait(task, &begun);
  }
  struct Workspace* workspace = wait ? begin_wait_sample(target, wait) : 0;
  if (!workspace) return 0;
  workspace->body[WAIT_CONTENTIONS] = fetch_once(context, &plan->fetches[LOCK_CONTENTIONS]);
  add_stack_at(workspace, context);
  send_wait_begin(workspace, wait);
  return 0;
}

SEC("uprobe")
int on_lock_wake(struct pt_regs* context) {
  const struct task_struct* task = bpf_get_current_task_btf();
  struct Wait* wait = find_wait(task, CHANNEL_LOCKS);
  const struct ProbePlan* plan = plan_of_hit(context);
  if (!wait || !plan) return 0;
  const __u32 sleep = plan->fetches[LOCK_SLEEP].offsets[0];
  if (sleep != wait->sleep && sleep != LOCK_ANY_SLEEP && wait->sleep != LOCK_ANY_SLEEP) return 0;
  end_wait(wait, bpf_ktime_get_ns());
  remove_wait(task, CHANNEL_LOCKS);
  return 0;
}
