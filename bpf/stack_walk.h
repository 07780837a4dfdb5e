// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Walks a user stack by rules that user space has taught, one per code address.
//
// Frame pointers are not enough: the runtime's assembly helpers and small optimised methods keep none, and
// a walk by them silently skips a caller. At the first address without a rule the rest of the stack is sent
// as it is; user space finishes that walk and teaches the rules, so the next one ends here.
#pragma once

#include "anchors.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, RULE_SETS);
  __type(key, __u32);
  __type(value, struct RuleSet);
} rules SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, WITNESS_SLOTS);
  __type(key, __u32);
  __type(value, struct Witness);
} witnesses SEC(".maps");

__noinline int witness_holds(__u32 id) {
  __u32 slot = id % WITNESS_SLOTS;
  const volatile struct Witness* witness = bpf_map_lookup_elem(&witnesses, &slot);
  if (!witness || witness->id != id) return 0;
  for (__u32 i = 0; i < WITNESS_WORDS && i < witness->word_count; i++) {
    __u64 value = 0;
    if (bpf_probe_read_user(&value, sizeof value, (void*)witness->words[i].address) ||
        value != witness->words[i].value)
      return 0;
  }
  return witness->id == id;
}

static __always_inline int find_rule(__u32 target, __u64 frame, struct Rule* rule, __u64* witness) {
  __u32 index = rule_set_index(target, frame);
  const volatile struct RuleEntry* entry = bpf_map_lookup_elem(&rules, &index);
  if (!entry) return 0;

#pragma unroll
  for (int way = 0; way < RULE_WAYS; way++, entry++) {
    if (entry->frame != frame || entry->target != target) continue;
    *witness = entry->witness;
    *rule = (struct Rule){entry->rule.cfa_offset, entry->rule.saved_frame_pointer,
                          entry->rule.saved_return_address, entry->rule.kind, entry->rule.has_anchor};
    return entry->frame == frame && entry->target == target;
  }
  return 0;
}

// Copies the stack a page at a time: one large read costs about as much as three small ones.
// Only the part from `floor` up is copied, since the walk never turns back.
static __always_inline int read_stack(struct Workspace* workspace, __u64 address, __u64 floor, __u64* word) {
  const __u64 page = address & -(__u64)STACK_PAGE_BYTES;
  if (address < floor) return !bpf_probe_read_user(word, sizeof *word, (void*)address);
  if (page != workspace->page_address) {
    __u64 skipped = floor > page ? floor : 0;
    KEEP_IN_REGISTER(skipped);
    skipped &= STACK_PAGE_BYTES - 8;
    if (bpf_probe_read_user((char*)workspace->page + skipped, STACK_PAGE_BYTES - skipped,
                            (void*)(page + skipped))) {
      return 0;
    }
    workspace->page_address = page;
  }
  *word = workspace->page[address % STACK_PAGE_BYTES / 8];
  return 1;
}

static __always_inline int take_return_address(struct Workspace* workspace, __u64 address, __u64 floor,
                                               struct WalkPosition* position) {
  __u64 word = position->link;
  position->link = 0;
  if (address && !read_stack(workspace, address, floor, &word)) return 0;
  position->frame = word & settings.return_address_mask;
  return word != 0;
}

// Records the current frame and moves to its caller. A global function, so that it is verified only once.
__noinline int walk_frame(struct Workspace* workspace) {
  if (!workspace) return WALK_BROKEN;
  struct SampleRecord* sample = &workspace->sample;
  struct WalkPosition* position = &sample->position;
  __u64 slot = sample->value_count + sample->data_words + sample->frame_count;
  KEEP_IN_REGISTER(slot);
  if (slot >= MAX_STACK_END_WORD) return WALK_TOO_DEEP;
  workspace->body[slot] = position->frame;
  sample->frame_count++;

  struct Rule rule;
  __u64 witness = 0;
  if (!find_rule(target_of_probe(sample->probe), position->frame, &rule, &witness) ||
      (witness && !witness_holds(witness)))
    return WALK_NEEDS_RULE;
  workspace->body[slot] |= witness << FRAME_WITNESS_SHIFT;
  workspace->stack_hash = hash_with_frame(workspace->stack_hash, workspace->body[slot]);
  if (rule.has_anchor && workspace->anchors.is_on) {
    workspace->anchors.position = *position;
    look_for_anchor(&workspace->anchors, sample->frame_count - 1);
  }
  if (rule.kind == RULE_ROOT) return WALK_AT_ROOT;
  const __u64 floor = position->stack_pointer;
  struct UnwindStep step = unwind_step(rule, position);
  __u64 word = 0;
  if (step.frame_pointer_at) {
    if (!read_stack(workspace, step.frame_pointer_at, floor, &word)) return WALK_BROKEN;
    position->frame_pointer = word;
  }
  if (!take_return_address(workspace, step.return_address_at, floor, position)) return WALK_BROKEN;
  if (rule.kind == RULE_SIGNAL_FRAME) {
    position->frame |= FRAME_INTERRUPTED;
    workspace->page_address = 0;
    if (HAS_LINK_REGISTER) bpf_probe_read_user(&position->link, sizeof word, (void*)(floor + SIGNAL_LINK_AT));
    bpf_probe_read_user(&position->stack_pointer, sizeof word, (void*)(floor + SIGNAL_STACK_POINTER_AT));
    return WALK_GOES_ON;
  }
  if (rule.kind == RULE_FAULT_FRAME) position->frame |= FRAME_INTERRUPTED;
  position->stack_pointer = step.stack_pointer;
  return leads_up(step, floor) ? WALK_GOES_ON : WALK_BROKEN;
}

// glibc and musl put a thread's control block at the top of its stack; the main thread's is elsewhere.
static __always_inline __u64 stack_top(const struct task_struct* task, __u64 stack_pointer) {
  const __u64 control_block = THREAD_POINTER_OF(task);
  return stack_pointer < control_block ? control_block : task->mm->start_stack;
}

// Returns whether another page may follow.
__noinline int send_stack_page(struct Workspace* workspace, __u64 address) {
  // The last quarter of the ring is kept for samples, so that counts stay exact while stacks are learnt.
  if (!workspace || address > workspace->sample.stack_top) return 0;
  if (ring_is_nearly_full()) return 0;
  struct StackPageRecord* record = bpf_ringbuf_reserve(&ring, sizeof *record, 0);
  if (!record) return 0;
  record->kind = RECORD_STACK_PAGE;
  record->workspace = workspace->sample.workspace;
  record->address = address;
  // A page that was never touched fails to read, and holds no frame.
  if (bpf_probe_read_user(record->bytes, sizeof record->bytes, (void*)address)) {
    bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
  } else {
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    workspace->sample.page_count++;
  }
  return 1;
}

enum { FRAMES_PER_BATCH = 32 };

// Two short loops verify much faster than one long one.
__noinline int walk_frame_batch(struct Workspace* workspace) {
  int end = WALK_GOES_ON;
  for (int i = 0; i < FRAMES_PER_BATCH && end == WALK_GOES_ON; i++) end = walk_frame(workspace);
  return end;
}

// Returns whether the guess may go on. Where there is no rule it goes by the frame pointer.
__noinline int guess_caller(struct Workspace* workspace) {
  if (!workspace) return 0;
  struct AnchorSearch* search = &workspace->anchors;
  struct WalkPosition* position = &search->position;
  struct Rule rule = {FRAME_RECORD_BYTES, FRAME_RECORD_BYTES, FRAME_RECORD_BYTES / 2, RULE_FROM_FRAME_POINTER,
                      1};
  __u64 witness = 0;
  const int is_known = find_rule(search->walk.source, position->frame, &rule, &witness);
  if (rule.has_anchor) look_for_anchor(search, NO_FIELD);
  if (!search->is_on || rule.kind > RULE_FROM_FRAME_POINTER) return 0;
  const __u64 floor = position->stack_pointer;
  // Code without a frame of its own still has its caller's frame pointer.
  if (!is_known && (position->frame & FRAME_INTERRUPTED)) {
    const struct WalkPosition leaf = *position;
    if (take_return_address(workspace, HAS_LINK_REGISTER ? 0 : floor, floor, position))
      look_for_anchor(search, NO_FIELD);
    *position = leaf;
  }
  const struct UnwindStep step = unwind_step(rule, position);
  if (!leads_up(step, floor) || step.stack_pointer > search->stack_top) return 0;
  position->stack_pointer = step.stack_pointer;
  if (step.frame_pointer_at && !read_stack(workspace, step.frame_pointer_at, floor, &position->frame_pointer))
    return 0;
  return take_return_address(workspace, step.return_address_at, floor, position) && search->is_on;
}

// The reader will finish the walk, but too late for the chain. It believes only a guess that its own walk
// bears out.
__noinline int guess_anchors(struct Workspace* workspace) {
  enum { MAX_GUESSED_FRAMES = 256 };
  if (!workspace) return 0;
  workspace->anchors.position = workspace->sample.position;
  for (int i = 0; i < MAX_GUESSED_FRAMES; i++) {
    if (!guess_caller(workspace)) break;
  }
  return 0;
}

// From the sample's position.
__noinline int add_stack(struct Workspace* workspace) {
  if (!workspace) return 0;
  struct SampleRecord* sample = &workspace->sample;
  workspace->page_address = workspace->stack_hash = 0;
  workspace->anchors.count = 0;
  workspace->anchors.walk.source = target_of_probe(sample->probe);
  workspace->anchors.stack_top = stack_top(bpf_get_current_task_btf(), sample->position.stack_pointer);

  int end = WALK_GOES_ON;
  for (int i = 0; i < MAX_FRAMES / FRAMES_PER_BATCH && end == WALK_GOES_ON; i++)
    end = walk_frame_batch(workspace);
  sample->walk_end = end == WALK_GOES_ON ? WALK_TOO_DEEP : end;
  if (end == WALK_NEEDS_RULE && workspace->anchors.is_on) guess_anchors(workspace);
  if (workspace->anchors.count) add_chain(workspace);
  if (end != WALK_NEEDS_RULE) return 0;

  sample->stack_top = stack_top(bpf_get_current_task_btf(), sample->position.stack_pointer);
  const __u64 first_page = first_stack_page(&sample->position);
  for (__u64 i = 0; i < MAX_STACK_PAGES; i++) {
    if (!send_stack_page(workspace, first_page + i * STACK_PAGE_BYTES)) break;
  }
  struct TargetState* target = target_with_id(target_of_probe(sample->probe));
  if (target) __sync_fetch_and_add(&target->stack_pages, sample->page_count);
  return 0;
}

static __always_inline struct WalkPosition position_at(const struct pt_regs* registers) {
  return (struct WalkPosition){PT_REGS_IP(registers) | FRAME_INTERRUPTED, PT_REGS_SP(registers),
                               PT_REGS_FP(registers), LINK_OF(registers)};
}

static __always_inline void add_stack_at(struct Workspace* workspace, const struct pt_regs* registers) {
  workspace->sample.position = position_at(registers);
  add_stack(workspace);
}
