// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Follows sampled objects through collections, as a weak handle would. Objects are added only by threads that
// a collection must wait for, and looked at only while it holds them all, so the table needs no lock.
#pragma once

#include "probe.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Survivor);
} survivors SEC(".maps");

enum {
  // Looking at an object lengthens the pause by up to 1.6 microseconds.
  MOST_IN_YOUNG_COLLECTION = 600,
  CROWDED_SURVIVORS = MAX_SURVIVORS * 3 / 4,
  SURVIVORS_IN_BATCH = 128,
};

static __always_inline struct Survivor* survivor_at(const struct SurvivorControl* control, __u64 index) {
  const __u32 place = control->first + index;
  return index < MAX_SURVIVORS ? bpf_map_lookup_elem(&survivors, &place) : 0;
}

// Keeps an object with a chance that makes up for its new weight.
static __always_inline int is_kept_at(struct Survivor* object, __u64 least_weight) {
  if (object->weight >= least_weight) return 1;
  const int is_kept = (bpf_get_prandom_u32() >> 12) * least_weight < object->weight << 20;
  object->weight = least_weight;
  return is_kept;
}

__noinline int add_survivor(struct SurvivorControl* control, struct Survivor* object) {
  enum { NEARLY_FULL = MAX_SURVIVORS * 7 / 8 };
  if (!control || !object) return 0;
  // No collection has made room for long.
  const __u64 count = control->count;
  if (count >= MAX_SURVIVORS) return 0;
  if (count > NEARLY_FULL && !is_kept_at(object, 32768ULL << (count - NEARLY_FULL) / 100)) return 0;
  struct Survivor* slot = survivor_at(control, __sync_fetch_and_add(&control->count, 1));
  if (slot) *slot = *object;
  return 0;
}

// Where the young generations of one heap of segments lie.
struct YoungRange {
  __u64 starts[2];
  __u64 end;
};

struct Scan {
  struct SurvivorControl control;
  // The start of gc_mechanisms (gc/gcpriv.h).
  struct {
    __u64 index;
    __s32 condemned_generation, promotion, compaction, loh_compaction, heap_expansion, concurrent;
  } settings;
  struct {
    __u64 lowest, highest, bricks;
  } tables;
  __u64 marks;
  __u64 next;
  __u64 kept;
  // Of the objects that may be condemned, and of all.
  __u64 young_count;
  __u64 young_weight;
  __u64 all_weight;
  __u64 least_young_weight;
  __u64 least_weight;
  struct YoungRange young[MAX_SEGMENT_HEAPS];
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct Scan);
} scans SEC(".maps");

// An untouched page of a table cannot be read from here, and holds zeros.
#define READ_TARGET(type, address)                                    \
  ({                                                                  \
    type read_value = 0;                                              \
    bpf_probe_read_user(&read_value, sizeof(type), (void*)(address)); \
    read_value;                                                       \
  })

__noinline int generation_of(struct Scan* scan, __u64 address) {
  if (!scan) return 0;
  if (scan->control.generation_table)
    return READ_TARGET(__u8, scan->control.generation_table + (address >> scan->control.generation_shift)) %
           4;
  for (__u32 heap = 0; heap < MAX_SEGMENT_HEAPS && heap < scan->control.heap_count; heap++) {
    if (address >= scan->young[heap].starts[1] && address < scan->young[heap].end)
      return address < scan->young[heap].starts[0];
  }
  return 2;
}

// As GCHeap::IsPromoted. Returns whether the object stays in the table.
__noinline int examine(struct Scan* scan, struct Survivor* object) {
  if (!scan || !object) return 0;
  const __s32 condemned = scan->settings.condemned_generation;
  object->is_condemned = 0;
  if (!is_kept_at(object, scan->least_weight)) return 0;
  if (object->generation > condemned) return 1;
  if (!is_kept_at(object, scan->least_young_weight)) return 0;
  if (!object->is_large) object->generation = generation_of(scan, object->address);
  if (object->generation > condemned) return 1;

  const __u64 header = READ_TARGET(__u64, object->address);
  const int is_marked =
      scan->settings.concurrent
          ? READ_TARGET(__u32, scan->marks + (object->address >> 9) * 4) >> (object->address >> 4) % 32 & 1
          : header & 1;
  if (!is_marked) return 0;
  if ((header & ~7ULL) != object->type) {
    scan->control.confused++;
    return 0;
  }
  object->is_examined = object->is_condemned = 1;
  // It may be promoted, or demoted.
  if (!object->is_large) object->generation = 0;
  return 1;
}

// The plugs of a brick, which are runs of survivors, form a tree; each knows how far it moves. Gives the last
// that starts at or before the address, or 0.
__noinline int find_plug(__u64 address, __u64* node) {
  enum { MAX_TREE_DEPTH = 16 };
  if (!node) return 0;
  __u64 at = *node;
  *node = 0;
  for (int depth = 0; depth < MAX_TREE_DEPTH; depth++) {
    if (at <= address) *node = at;
    const __s16 child = at == address ? 0 : READ_TARGET(__s16, at - (at < address ? 14 : 16));
    if (child == 0) break;
    at += child;
  }
  return 0;
}

enum { BRICK_SHIFT = 12 };

// Returns whether the search goes on, at the brick that it leaves.
__noinline int relocate_by_brick(struct Scan* scan, struct Survivor* object, __u64* brick) {
  if (!scan || !object || !brick) return 0;
  const __s16 entry = READ_TARGET(__s16, scan->tables.bricks + 2 * *brick);
  if (entry == 0) return 0;
  __u64 plug = scan->tables.lowest + (*brick << BRICK_SHIFT) + entry - 1;
  if (entry > 0) find_plug(object->address, &plug);
  if (entry > 0 && plug) {
    object->address += READ_TARGET(__s64, plug - 24) & ~3LL;
    return 0;
  }
  *brick += entry < 0 ? entry : -1;
  return 1;
}

// As gc_heap::relocate_address.
__noinline int relocate(struct Scan* scan, struct Survivor* object) {
  enum { MAX_BRICK_STEPS = 24 };
  if (!scan || !object || !object->is_condemned) return 0;
  object->is_condemned = 0;
  if (object->is_large) {
    if (object->is_large == SURVIVOR_IS_LARGE && scan->settings.loh_compaction)
      object->address += READ_TARGET(__s64, object->address - 16);
    return 0;
  }
  __u64 brick = (object->address - scan->tables.lowest) >> BRICK_SHIFT;
  for (int step = 0; step < MAX_BRICK_STEPS; step++) {
    if (!relocate_by_brick(scan, object, &brick)) break;
  }
  return 0;
}

enum ScanPass { PASS_WEIGH, PASS_EXAMINE, PASS_RELOCATE };

// Returns whether any are left.
__noinline int scan_one(struct Scan* scan, int pass) {
  if (!scan || scan->next >= scan->control.count) return 0;
  struct Survivor* object = survivor_at(&scan->control, scan->next++);
  if (!object) return 0;
  if (pass == PASS_WEIGH) {
    const int is_young = object->generation <= scan->settings.condemned_generation;
    scan->young_count += is_young;
    scan->young_weight += is_young ? object->weight : 0;
    scan->all_weight += object->weight;
  } else if (pass == PASS_RELOCATE) {
    relocate(scan, object);
  } else if (examine(scan, object)) {
    struct Survivor* slot = survivor_at(&scan->control, scan->kept++);
    if (slot) *slot = *object;
  }
  return 1;
}

__noinline int scan_batch(struct Scan* scan, int pass) {
  for (int i = 0; i < SURVIVORS_IN_BATCH; i++) {
    if (!scan_one(scan, pass)) return 0;
  }
  return 1;
}

__noinline int scan_all(struct Scan* scan, int pass) {
  if (!scan) return 0;
  scan->next = 0;
  for (int i = 0; i < MAX_SURVIVORS / SURVIVORS_IN_BATCH; i++) {
    if (!scan_batch(scan, pass)) break;
  }
  return 0;
}

__noinline int read_collection(struct Scan* scan) {
  enum { TABLE_HEADER_BYTES = 0x40, SEGMENT_RESERVED_END = 16 };
  if (!scan) return 0;
  const struct SurvivorControl* control = &scan->control;
  bpf_probe_read_user(&scan->settings, sizeof scan->settings, (void*)control->settings);
  const __u64 header = control->bookkeeping_at
                           ? READ_TARGET(__u64, control->bookkeeping_at)
                           : READ_TARGET(__u64, control->card_table_at) +
                                 (READ_TARGET(__u64, control->lowest_at) >> 13) * 4 - TABLE_HEADER_BYTES;
  bpf_probe_read_user(&scan->tables, sizeof scan->tables, (void*)(header + control->header_lowest));
  const __u64 heaps = control->heaps_at ? READ_TARGET(__u64, control->heaps_at) : 0;
  scan->marks = READ_TARGET(__u64, (heaps ? READ_TARGET(__u64, heaps) : 0) + control->mark_array);
  for (__u32 i = 0; i < MAX_SEGMENT_HEAPS && i < control->heap_count; i++) {
    const __u64 heap = heaps ? READ_TARGET(__u64, heaps + 8ULL * i) : 0;
    scan->young[i].starts[0] = READ_TARGET(__u64, heap + control->young_starts[0]);
    scan->young[i].starts[1] = READ_TARGET(__u64, heap + control->young_starts[1]);
    const __u64 segment = READ_TARGET(__u64, heap + control->ephemeral_segment);
    scan->young[i].end = READ_TARGET(__u64, segment + SEGMENT_RESERVED_END);
  }
  return 0;
}

// At the entry of SyncBlockCache::GCWeakPtrScan(this, callback, ScanContext*, ...).
SEC("uprobe")
int on_weak_scan(struct pt_regs* registers) {
  enum { CONTEXT_IS_MARKING = 0x18 };
  struct TargetState* target = target_of_hit(bpf_get_attach_cookie(registers));
  struct Scan* scan =
      target ? bpf_task_storage_get(&scans, bpf_get_current_task_btf(), 0, BPF_LOCAL_STORAGE_GET_F_CREATE)
             : 0;
  if (!scan) return 0;
  const __u64 start_ns = bpf_ktime_get_ns();
  struct SurvivorControl* control = &target->survivors;
  scan->control = *control;
  if (scan->control.count > MAX_SURVIVORS) scan->control.count = MAX_SURVIVORS;
  read_collection(scan);
  if (READ_TARGET(__u8, PT_REGS_PARM3(registers) + CONTEXT_IS_MARKING)) {
    scan->kept = scan->young_count = scan->young_weight = scan->all_weight = 0;
    scan_all(scan, PASS_WEIGH);
    const int is_too_slow =
        scan->settings.condemned_generation < 2 && scan->young_count > MOST_IN_YOUNG_COLLECTION;
    scan->least_young_weight = is_too_slow ? scan->young_weight / MOST_IN_YOUNG_COLLECTION : 0;
    scan->least_weight =
        scan->control.count - scan->young_count > CROWDED_SURVIVORS ||
                (scan->settings.condemned_generation >= 2 && scan->control.count > CROWDED_SURVIVORS)
            ? scan->all_weight / (CROWDED_SURVIVORS * 3 / 4)
            : 0;
    scan_all(scan, PASS_EXAMINE);
    control->count = scan->kept;
    control->confused = scan->control.confused;
    control->collections++;
  } else {
    scan_all(scan, PASS_RELOCATE);
  }
  control->scanning_ns += bpf_ktime_get_ns() - start_ns;
  return 0;
}
