// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds the frames from which a chain of awaiters may begin, and adds the chain to the sample.
#pragma once

#include "sample.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct AsyncSet);
} async_entries SEC(".maps");

static __always_inline void read_for_chain(const struct ChainWalk* walk, __u64 address, void* into,
                                           __u32 size) {
  bpf_probe_read_user(into, size, (void*)address);
}

__noinline int look_up_hop_rule(__u32 target, __u64 key, struct HopRule* rule) {
  __u32 index = async_set_index(target, key);
  const volatile struct AsyncEntry* entry = bpf_map_lookup_elem(&async_entries, &index);
  if (!entry || !rule || !key) return 0;
#pragma unroll
  for (int way = 0; way < ASYNC_WAYS; way++, entry++) {
    if (entry->key != key || entry->target != target) continue;
    *rule = (struct HopRule){entry->hop.next, entry->hop.detour, entry->hop.state, entry->hop.flags};
    return entry->key == key;
  }
  return 0;
}

static __always_inline int find_hop_rule(const struct ChainWalk* walk, __u64 key, struct HopRule* rule) {
  return look_up_hop_rule(walk->source, key, rule);
}

// Looks at the frame at `search->position`. Once one is sure to have been resumed, the search is over.
__noinline int look_for_anchor(struct AnchorSearch* search, __u32 frame_index) {
  if (!search) return 0;
  const __u64 frame = search->position.frame;
  const __u64 address = frame & FRAME_INTERRUPTED ? frame & ~FRAME_INTERRUPTED : frame - 1;
  __u32 index = async_set_index(search->walk.source, anchor_key(address));
  const struct AsyncEntry* entry = bpf_map_lookup_elem(&async_entries, &index);
  if (!entry) return 0;
  int way = 0;
  for (; way < ASYNC_WAYS; way++, entry++) {
    if (entry->key == anchor_key(address) && entry->target == search->walk.source &&
        (__u32)address - entry->anchor.begin < entry->anchor.size)
      break;
  }
  if (way == ASYNC_WAYS) return 0;
  struct ChainCursor* cursor = &search->found[search->count % MAX_ANCHORS];
  if (!begin_at_anchor(&search->walk, &entry->anchor, &search->position, search->stack_top, cursor)) return 0;
  cursor->frame_index = frame_index;
  search->is_on = ++search->count < MAX_ANCHORS && may_be_run_by_caller(cursor);
  return 0;
}

__noinline int take_one_hop(struct ChainWalk* walk) {
  return walk ? take_hop(walk) : CHAIN_AT_NULL;
}

__noinline int follow_chain(struct ChainWalk* walk) {
  if (!walk) return 0;
  begin_chain(walk);
  int end = CHAIN_GOES_ON;
  for (int i = 0; i <= MAX_HOPS && end == CHAIN_GOES_ON; i++) end = take_one_hop(walk);
  walk->chain.end = end;
  return 0;
}

// After the frames.
__noinline int add_chain(struct Workspace* workspace) {
  if (!workspace) return 0;
  struct AnchorSearch* search = &workspace->anchors;
  struct Chain* chain = &search->walk.chain;
  chain->passed_frame = 0;
  for (__u32 i = 0; i < MAX_ANCHORS && i < search->count; i++) {
    search->walk.cursor = search->found[i];
    follow_chain(&search->walk);
    if (!is_passed_over(&search->walk)) break;
    if (!chain->passed_frame) chain->passed_frame = chain->frame;
    chain->frame = chain->hash = chain->hop_count = 0;
  }
  struct SampleRecord* sample = &workspace->sample;
  // The first of them mostly lack something that the reader can teach.
  enum { URGENT_CHAINS = 500 };
  struct TargetState* target = target_with_id(search->walk.source);
  if (target && chain->end != CHAIN_AT_ROUTE && target->short_chains < URGENT_CHAINS) {
    target->short_chains++;
    search->is_urgent = 1;
  }
  __u64 first_word = sample->value_count + sample->data_words + sample->frame_count;
  __u64 bytes = __builtin_offsetof(struct Chain, hops) + sizeof(struct Hop) * chain->hop_count;
  KEEP_IN_REGISTER(first_word);
  KEEP_IN_REGISTER(bytes);
  if (first_word > MAX_STACK_END_WORD || bytes > sizeof *chain) return 0;
  bpf_probe_read_kernel(&workspace->body[first_word], bytes, chain);
  sample->chain_words = bytes / 8;
  workspace->stack_hash ^= chain->hash;
  return 0;
}
