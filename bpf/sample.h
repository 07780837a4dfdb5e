// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Building one sample and sending it to user space.
#pragma once

#include "chain.h"
#include "targets.h"

enum {
  MAX_STACK_END_WORD = MAX_FETCHES + MAX_DATA_BYTES / 8 + MAX_FRAMES,
  MAX_BODY_WORDS = MAX_STACK_END_WORD + sizeof(struct Chain) / 8,
  MAX_ANCHORS = 4,
};

struct AnchorSearch {
  __u16 is_on;
  __u16 is_urgent;
  __u32 count;
  __u64 stack_top;
  struct WalkPosition position;
  struct ChainCursor found[MAX_ANCHORS];
  struct ChainWalk walk;
};

// Too large for the BPF stack. Uprobe programs can be preempted, so per-CPU memory would not be private:
// a program claims a workspace instead.
struct Workspace {
  __u64 busy;
  __u64 page_address;
  __u64 stack_hash;
  __u64 page[STACK_PAGE_BYTES / 8];
  struct AnchorSearch anchors;
  struct SampleRecord sample;
  // The verifier must see room for the most data at the furthest place where any may begin.
  __u64 body[MAX_FETCHES + 2 * MAX_DATA_BYTES / 8];
};

_Static_assert(MAX_BODY_WORDS <= MAX_FETCHES + 2 * MAX_DATA_BYTES / 8,
               "frames and a chain must fit the body");

const volatile struct Settings settings;
__u64 reader_asleep;

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 4096);
} ring SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 4096);
} fuse_alarms SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Workspace);
} workspaces SEC(".maps");

// Not inlined, so that its copy is off the stack before a walk begins.
static __noinline int note_collections(struct SampleRecord* sample, __u64 first, __u64 second) {
  struct GcSettings gc;
  const int is_read = !bpf_probe_read_user(&gc, sizeof gc, (void*)first);
  if (!gc.count) bpf_probe_read_user(&gc, sizeof gc, (void*)second);
  sample->collections = gc.count;
  sample->no_background_gc = is_read && !gc.is_background;
  return 0;
}

static __always_inline __u32 finalizer_naps(const struct TargetState* target) {
  __u32 naps = 0;
  bpf_probe_read_kernel(&naps, sizeof naps, (void*)target->finalizer_naps_address);
  return naps;
}

// Not inlined, so that its copy is off the stack before a walk begins.
static __noinline __u64 finalizer_work(__u64 address) {
  struct AllocationContext context;
  if (!address || bpf_probe_read_user(&context, sizeof context, (void*)address)) return 0;
  return finalizer_work_of(&context);
}

// Null, and counted as a loss, if none is free.
static __always_inline struct Workspace* begin_sample(const struct TargetState* target, __u64 probe,
                                                      __u32 tid) {
  enum { ATTEMPTS = 8 };
  const __u32 cpu = bpf_get_smp_processor_id();
  for (__u32 attempt = 0; attempt < ATTEMPTS; attempt++) {
    __u32 index = (cpu * 2 + attempt) % settings.workspace_count;
    struct Workspace* workspace = bpf_map_lookup_elem(&workspaces, &index);
    if (!workspace || __sync_lock_test_and_set(&workspace->busy, 1)) continue;
    workspace->sample = (struct SampleRecord){.kind = RECORD_SAMPLE,
                                              .workspace = index,
                                              .time_ns = bpf_ktime_get_ns(),
                                              .tid = tid,
                                              .probe = probe,
                                              .cpu = cpu,
                                              .finalizer_naps = finalizer_naps(target),
                                              .walk_end = WALK_NOT_WANTED};
    note_collections(&workspace->sample, target->collection_counters[0], target->collection_counters[1]);
    workspace->sample.finalizer_work = finalizer_work(target->finalizer_context);
    bpf_get_current_comm(workspace->sample.thread_name, sizeof workspace->sample.thread_name);
    workspace->anchors.is_on = target->logical_channels >> channel_of_probe(probe) & 1;
    workspace->anchors.is_urgent = 0;
    return workspace;
  }
  count_lost_sample(probe);
  return 0;
}

// Values come first, then data, then frames.
static __always_inline void add_value(struct Workspace* workspace, __u64 value) {
  workspace->body[workspace->sample.value_count++ % MAX_FETCHES] = value;
}

// Unreadable bytes become zeros. `size` is a multiple of 8.
__noinline int add_data(struct Workspace* workspace, __u64 address, __u64 size) {
  if (!workspace) return 0;
  __u64 first_word = workspace->sample.value_count + workspace->sample.data_words;
  KEEP_IN_REGISTER(first_word);
  KEEP_IN_REGISTER(size);
  if (size > MAX_DATA_BYTES || first_word > MAX_FETCHES + MAX_DATA_BYTES / 8) return 0;
  if (workspace->sample.data_words + size / 8 > MAX_DATA_BYTES / 8) return 0;
  workspace->sample.data_words += size / 8;
  if (!bpf_probe_read_user(&workspace->body[first_word], size, (void*)address)) return 0;
  // A short string may end just before an unmapped page.
  __u64 in_first_page = STACK_PAGE_BYTES - address % STACK_PAGE_BYTES;
  KEEP_IN_REGISTER(in_first_page);
  if (in_first_page < size && in_first_page <= STACK_PAGE_BYTES) {
    bpf_probe_read_user(&workspace->body[first_word], in_first_page, (void*)address);
  }
  return 0;
}

static __always_inline __u32 ring_sixteenths(void) {
  return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) * 16 / settings.ring_bytes;
}

// A wake-up costs the target an interrupt, so the reader is left to its timer unless the matter is urgent.
static __always_inline __u64 wake_up_flag(int urgent) {
  if (!reader_asleep) return BPF_RB_NO_WAKEUP;
  if (!urgent && bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.ring_bytes / 16)
    return BPF_RB_NO_WAKEUP;
  reader_asleep = 0;
  return BPF_RB_FORCE_WAKEUP;
}

static __always_inline void wake_up_recorder(__u32 target) {
  struct WakeUpRecord record = {RECORD_WAKE_UP, target};
  bpf_ringbuf_output(&ring, &record, sizeof record, BPF_RB_FORCE_WAKEUP);
}

// See Fuse, in user space.
static __always_inline void sound_fuse_alarm(void) {
  __u64 nothing = 0;
  bpf_ringbuf_output(&fuse_alarms, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP);
}

// Null unless the probe's channel has a limit.
static __always_inline struct HitMeter* meter_of(__u64 probe) {
  struct TargetState* target = target_with_id(target_of_probe(probe));
  struct HitMeter* meter = target ? &target->meters[channel_of_probe(probe)] : 0;
  return meter && meter->take_until ? meter : 0;
}

__noinline int may_take_hit(__u64 probe) {
  struct HitMeter* meter = meter_of(probe);
  if (!meter) return 1;
  const __u64 earlier_hits = __sync_fetch_and_add(&meter->hits, 1);
  if (meter->closed_ns) return 0;
  if (earlier_hits < meter->take_until) return 1;
  meter->closed_ns = bpf_ktime_get_ns();
  wake_up_recorder(target_of_probe(probe));
  return 0;
}

static __always_inline void release_workspace(struct Workspace* workspace) {
  *(volatile __u64*)&workspace->busy = 0;
}

static __always_inline int ring_is_nearly_full(void) {
  return ring_sixteenths() >= 12;
}

// Returns whether there was room.
__noinline int send_sample(struct Workspace* workspace) {
  if (!workspace) return 0;
  struct SampleRecord* sample = &workspace->sample;
  __u64 words = sample->value_count + sample->data_words + sample->frame_count + sample->chain_words;
  KEEP_IN_REGISTER(words);
  const int is_sent =
      words <= MAX_BODY_WORDS &&
      !bpf_ringbuf_output(&ring, sample, sizeof *sample + words * 8,
                          wake_up_flag(sample->walk_end == WALK_NEEDS_RULE || workspace->anchors.is_urgent));
  if (!is_sent) count_lost_sample(sample->probe);
  struct HitMeter* meter = meter_of(sample->probe);
  if (meter && sample->walk_end != WALK_LEFT_TO_READER)
    __sync_fetch_and_add(&meter->sampling_ns, bpf_ktime_get_ns() - sample->time_ns);
  release_workspace(workspace);
  return is_sent;
}
