// SPDX-License-Identifier: MIT OR GPL-2.0-only
// From a running async method to those that await it, and on to the request's route. Tasks are reused or gone
// within milliseconds, so BPF does this at the sample. Plain C, so that user space follows the chains of
// sleeping threads and pending awaits by this very code.
#pragma once

#include "shared.h"

// Where a chain has got to.
struct ChainCursor {
  __u64 object;
  __u64 after_detour;  // The object to go on with when this one is null.
  __u64 list;   // A running dispatcher has taken its task's list of continuations; this is what is left.
  __u64 frame;  // These three are for Chain.
  __u64 frame_pointer;
  __u16 frame_index;
  __u16 kind;  // Of the anchor.
  __u16 is_in_list;
  __u16 is_awaited;
};

enum { OBJECT_WORDS = 16 };

struct ChainWalk {
  __u64 source;  // For the two functions below.
  struct ChainCursor cursor;
  __u64 words[OBJECT_WORDS];  // The start of the object at hand: a read costs far more than its bytes.
  struct Chain chain;
};

// The includer defines these. What cannot be read is zeros.
static inline void read_for_chain(const struct ChainWalk* walk, __u64 address, void* into, __u32 size);
static inline int find_hop_rule(const struct ChainWalk* walk, __u64 key, struct HopRule* rule);

// From .NET 8 on; LogicalStacks checks the first two.
enum {
  TYPE_PARENT_WORD = 2,
  TYPE_CANONICAL_WORD = 5,
  CONTINUATION_NEXT_WORD = 1,
  CONTINUATION_RESUME_INFO_WORD = 2,
};

static inline __u64 word_for_chain(const struct ChainWalk* walk, __u64 address) {
  __u64 word = 0;
  read_for_chain(walk, address, &word, sizeof word);
  return word;
}

// Returns whether the frame may be where a chain begins. Otherwise its caller is its logical one too.
static inline int begin_at_anchor(const struct ChainWalk* walk, const struct Anchor* anchor,
                                  const struct WalkPosition* position, __u64 stack_top,
                                  struct ChainCursor* cursor) {
  enum { INFO_NEXT_CONTINUATION = 8, INFO_CURRENT_TASK = 16 };
  const __u64 slot = position->frame_pointer + anchor->slot;
  const int is_dispatcher = anchor->kind == ANCHOR_DISPATCHER;
  __u64 object = word_for_chain(walk, slot + (is_dispatcher ? INFO_CURRENT_TASK : 0));
  // A state machine leaves the stack at its first suspension.
  if (anchor->kind == ANCHOR_STRUCT_MACHINE && object >= position->stack_pointer && object < stack_top)
    return 0;
  if (object && anchor->field != NO_FIELD) object = word_for_chain(walk, object + anchor->field);
  cursor->object = object;
  cursor->list = is_dispatcher ? word_for_chain(walk, slot + INFO_NEXT_CONTINUATION) : 0;
  cursor->frame = position->frame;
  cursor->frame_pointer = position->frame_pointer;
  cursor->kind = anchor->kind;
  cursor->after_detour = cursor->is_in_list = cursor->is_awaited = 0;
  return object != 0;
}

// A class machine or a task may have been run by its logical caller. Then nothing awaits it.
static inline int may_be_run_by_caller(const struct ChainCursor* cursor) {
  return cursor->kind == ANCHOR_CLASS_MACHINE || cursor->kind == ANCHOR_TASK;
}

static inline int is_passed_over(const struct ChainWalk* walk) {
  return may_be_run_by_caller(&walk->cursor) && !walk->cursor.is_awaited && walk->chain.end == CHAIN_AT_NULL;
}

static inline void begin_chain(struct ChainWalk* walk) {
  walk->chain.frame = walk->cursor.frame;
  walk->chain.frame_pointer = walk->cursor.frame_pointer;
  walk->chain.frame_index = walk->cursor.frame_index;
  walk->chain.hash = walk->chain.hop_count = walk->chain.route_length = 0;
}

// A type that was not taught takes the rule of its canonical form or of a base class, and the reader checks
// that.
static inline int find_inherited_rule(const struct ChainWalk* walk, __u64 type, struct HopRule* rule) {
  enum { MAX_STEPS = 6 };
  for (int step = 0; step < MAX_STEPS && type; step++) {
    if (find_hop_rule(walk, type, rule)) return 1;
    const __u64 canonical = word_for_chain(walk, type + 8ULL * TYPE_CANONICAL_WORD);
    type = canonical & 1 ? canonical - 1 : word_for_chain(walk, type + 8ULL * TYPE_PARENT_WORD);
  }
  return 0;
}

static inline int read_route(struct ChainWalk* walk, __u64 text) {
  enum { STRING_LENGTH = 8, STRING_CHARACTERS = 12 };
  if (!text) return CHAIN_AT_NULL;
  struct Chain* chain = &walk->chain;
  read_for_chain(walk, text + STRING_LENGTH, &chain->route_length, sizeof chain->route_length);
  __builtin_memset(chain->route, 0, sizeof chain->route);
  const __u64 bytes = 2ULL * chain->route_length;
  read_for_chain(walk, text + STRING_CHARACTERS, chain->route,
                 bytes < sizeof chain->route ? bytes : sizeof chain->route);
  for (__u64 i = 0; i < MAX_ROUTE_CHARACTERS; i += 4) {
    __u64 word = 0;
    __builtin_memcpy(&word, __builtin_assume_aligned(&chain->route[i], 8), sizeof word);
    chain->hash = hash_with_frame(chain->hash, word);
  }
  return CHAIN_AT_ROUTE;
}

// The word that holds the field. The start of an object cannot be read whole at the end of a mapping.
static inline __u64 word_of_object(const struct ChainWalk* walk, __u64 object, __u64 offset) {
  if (offset >= sizeof walk->words || !walk->words[0]) return word_for_chain(walk, object + offset / 8 * 8);
  KEEP_IN_REGISTER(offset);
  return walk->words[offset / 8 % OBJECT_WORDS];
}

static inline void pass_continuation(struct ChainWalk* walk, struct Hop* hop) {
  struct ChainCursor* cursor = &walk->cursor;
  struct HopRule rule = {0, 0, 0, 0};
  hop->key = word_of_object(walk, hop->object, 8ULL * CONTINUATION_RESUME_INFO_WORD);
  hop->detour = NO_FIELD;
  // Only that of the request loop has a rule, which leads out of the list.
  if (find_hop_rule(walk, hop->key, &rule)) cursor->after_detour = cursor->is_in_list = 0;
  hop->next = rule.next;
  cursor->object = word_of_object(walk, hop->object, rule.next ? rule.next : 8 * CONTINUATION_NEXT_WORD);
}

static inline int pass_object(struct ChainWalk* walk, struct Hop* hop) {
  enum { MARK_BITS = 7 };
  struct ChainCursor* cursor = &walk->cursor;
  struct HopRule rule = {0, 0, 0, 0};
  hop->key = word_of_object(walk, hop->object, 0) & ~(__u64)MARK_BITS;
  if (!find_inherited_rule(walk, hop->key, &rule)) return CHAIN_AT_UNKNOWN_TYPE;
  hop->next = rule.next;
  hop->detour = rule.detour;
  if (rule.state) hop->state = (__s32)(word_of_object(walk, hop->object, rule.state) >> rule.state % 8 * 8);
  if (rule.next) cursor->after_detour = word_of_object(walk, hop->object, rule.next);
  cursor->object = 0;
  if (rule.detour) {
    const int is_running = cursor->kind == ANCHOR_DISPATCHER && walk->chain.hop_count == 1;
    cursor->object = is_running ? cursor->list : word_of_object(walk, hop->object, rule.detour);
    cursor->is_in_list = rule.flags & HOP_DETOUR_IS_LIST;
  }
  return rule.flags & HOP_NEXT_IS_ROUTE ? read_route(walk, cursor->after_detour) : CHAIN_GOES_ON;
}

// Adds one object to the chain, and returns a ChainEnd.
static inline int take_hop(struct ChainWalk* walk) {
  struct ChainCursor* cursor = &walk->cursor;
  struct Chain* chain = &walk->chain;
  if (!cursor->object) {
    cursor->object = cursor->after_detour;
    cursor->after_detour = cursor->is_in_list = 0;
    if (!cursor->object) return CHAIN_AT_NULL;
    cursor->is_awaited = 1;
  }
  const __u64 index = chain->hop_count;
  if (index >= MAX_HOPS) return CHAIN_TOO_LONG;
  chain->hop_count++;
  struct Hop* hop = &chain->hops[index];
  hop->object = cursor->object;
  read_for_chain(walk, hop->object, walk->words, sizeof walk->words);
  hop->state = STATE_NOT_READ;
  hop->next = hop->detour = 0;
  int end = CHAIN_GOES_ON;
  if (cursor->is_in_list) {
    pass_continuation(walk, hop);
  } else {
    end = pass_object(walk, hop);
  }
  chain->hash = hash_with_frame(hash_with_frame(chain->hash, hop->key),
                                (__u64)(__u32)hop->state << 32 | (__u64)hop->next << 16 | hop->detour);
  return end;
}
