// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which allocations are sampled, and for how many bytes. Plain C, so that the simulator runs this very code.
#pragma once

#include "shared.h"

// One thread's way along its own count of bytes, on the small heap or on the others.
struct ByteClock {
  __u64 claimed;       // Hits have claimed the bytes up to here.
  __u64 refill_total;  // The count at the last refill.
  __u64 run_start;     // From here on its objects are small, and lie side by side.

  __u64 seen;  // All that its hits have claimed.
  // The count is cut into strides, and in each the hit that claims one random byte is sampled for all of it.
  __s64 into_stride;  // Negative until the end of a stride that has had its sample.
  __s64 due;
  __s64 stride;
  __u64 is_stretched;  // The stride was drawn while the ring buffer was crowded.
  __u64 ticks_to_skip;
  __u64 ticks_skipped;
  __u64 last_excess;
  __u64 sent_to;  // What user space knows of its count.
};

struct HitSetting {
  __u32 is_tick;
  __u32 is_large;
  __u32 is_counted;       // The hit has the thread's count.
  __u32 ring_sixteenths;  // How full the ring buffer is.
  __u32 random;
  __u32 ticked_last;  // The heap's last tick was this thread's too.
  __u64 room;         // What is free in the thread's context, or 0. At a tick, it has just been given that.
};

enum { HIT_IS_SAMPLED = 1, HIT_WAKES_READER = 2 };

enum {
  // A thread makes this much between two of its ticks once in 10^9 times; more means that the probe was away.
  MAX_CLAIM_BYTES = 2 << 20,
  MAX_SKIPPED_TICKS = 5,
  // From this fill of the ring buffer on, checks are left out and strides double with each sixteenth.
  CROWDED_SIXTEENTHS = 3,
  // A thread's last objects may be all that is known of it, so they are sent up to this fill.
  SIXTEENTHS_FOR_LAST_RUNS = 11,
};

static inline __u64 larger_of(__u64 a, __u64 b) {
  return a > b ? a : b;
}

static inline __u64 smaller_of(__u64 a, __u64 b) {
  return a < b ? a : b;
}

static inline void start_clock(struct ByteClock* clock, __u64 total) {
  const struct ByteClock fresh = {.claimed = total - smaller_of(total, TICK_BYTES),
                                  .refill_total = 1ULL << 63};
  *clock = fresh;
}

// The thread's next hit is then sampled.
static inline void forget_stride(struct ByteClock* clock) {
  clock->into_stride = clock->due = clock->stride = 0;
}

// The length of the objects that end at the thread's next free byte; 0 if it is not known where they begin.
static inline __u64 run_bytes_at(const struct ByteClock* clock, __u64 total) {
  return total - clock->run_start <= MAX_DATA_BYTES ? total - clock->run_start : 0;
}

// A hit claims all that is unclaimed, up to `reach` bytes into its object.
static inline __u64 claim(struct ByteClock* clock, const struct AllocHit* hit, __u64 reach) {
  const __u64 before = clock->claimed;
  clock->claimed = larger_of(before, hit->total + reach);
  return clock->claimed - before;
}

// Size decides a small object's chance to hit, so it must not decide its claim too; with a reach of half its
// size, it does not. An object that outgrows a context always hits, and claims all of itself.
static inline __u64 claim_at_refill(struct ByteClock* clock, struct AllocHit* hit, int is_large) {
  const int is_big = is_large || hit->size >= ALLOCATION_QUANTUM;
  const int follows_last = !is_large && hit->total - clock->run_start <= MAX_DATA_BYTES;
  if (!follows_last) clock->claimed = hit->total;
  if (follows_last) hit->run_bytes = hit->total - clock->run_start;
  hit->flags = follows_last || is_large ? CLAIM_IS_WHOLE : 0;
  clock->refill_total = hit->total;
  clock->run_start = hit->total + (is_big ? hit->size : 0);
  return claim(clock, hit, is_big ? hit->size : hit->size / 2);
}

static inline __u64 excess_of(const struct AllocHit* hit) {
  return hit->amount - smaller_of(hit->amount, TICK_BYTES);
}

// A thread that has the heap to itself is charged up to the very byte that crossed the threshold. Among
// others, the bytes before the object do not depend on its size, and are enough.
static inline __u64 reach_of_tick(const struct AllocHit* hit, const struct HitSetting* setting) {
  const __u64 excess = excess_of(hit);
  // Old runtimes do not tell a large object's size. The excess is half of it on average.
  const __u64 depth = setting->room ? setting->room - smaller_of(setting->room, excess) : excess;
  return setting->ticked_last || setting->is_large ? depth : 0;
}

static inline __u64 claim_at_tick(struct ByteClock* clock, const struct AllocHit* hit,
                                  const struct HitSetting* setting) {
  if (hit->total > clock->claimed + MAX_CLAIM_BYTES || hit->total + MAX_CLAIM_BYTES < clock->claimed)
    clock->claimed = hit->total - smaller_of(hit->total, TICK_BYTES);
  // An object above the threshold always ticks, so it says nothing of those that do not.
  if (hit->size >= TICK_BYTES) {
    clock->claimed += hit->size;
    return hit->size;
  }
  return claim(clock, hit, reach_of_tick(hit, setting));
}

// A tick's own excess grows with its object, and so would favour big ones; that of the one before does not.
static inline __u64 usual_claim_of_tick(struct ByteClock* clock, const struct AllocHit* hit) {
  if (hit->size >= TICK_BYTES) return hit->size;
  const __u64 usual = TICK_BYTES + clock->last_excess;
  clock->last_excess = excess_of(hit);
  return usual;
}

// It depends only on the past, so the weights are unbiased however late the reader is.
static inline __u64 next_stride(const struct ByteClock* clock, const volatile struct AllocControl* control,
                                __u32 ring_sixteenths) {
  const __u64 divisor = control->stride_divisor;
  const __u64 origin = control->origin;
  const __u64 usual = divisor ? larger_of(control->least_stride, (control->progress - origin) / divisor) : 0;
  // A thread that has made little gets more samples, as it may be its only chance.
  const __u64 own = smaller_of(usual, larger_of(clock->seen / 4, usual / 16));
  return ring_sixteenths < CROWDED_SIXTEENTHS ? own : larger_of(own, (__u64)(32 << 10) << ring_sixteenths);
}

static inline void draw_stride(struct ByteClock* clock, const volatile struct AllocControl* control,
                               const struct HitSetting* setting) {
  clock->stride = (__s64)next_stride(clock, control, setting->ring_sixteenths);
  clock->due = (__s64)((__u64)clock->stride * (setting->random & 0xffff) >> 16);
  clock->is_stretched = setting->ring_sixteenths >= CROWDED_SIXTEENTHS;
}

// A thread might end before it does. Its sample also weighs the part that has passed without one.
static inline void shorten_stride(struct ByteClock* clock, const volatile struct AllocControl* control,
                                  const struct HitSetting* setting) {
  const __s64 passed = clock->into_stride > 0 ? clock->into_stride : 0;
  draw_stride(clock, control, setting);
  clock->stride += passed;
  clock->due += passed;
}

static inline void weigh(struct ByteClock* clock, const volatile struct AllocControl* control,
                         struct AllocHit* hit, __u64 bytes, const struct HitSetting* setting) {
  if (clock->stride == 0 && setting->ring_sixteenths > 2 * CROWDED_SIXTEENTHS)
    draw_stride(clock, control, setting);
  if (clock->is_stretched && setting->ring_sixteenths < CROWDED_SIXTEENTHS)
    shorten_stride(clock, control, setting);
  clock->seen += bytes;
  clock->into_stride += (__s64)bytes;
  if (clock->into_stride <= clock->due) return;
  hit->weight = larger_of(clock->into_stride, clock->stride);
  clock->into_stride -= (__s64)hit->weight;
  hit->covered_to = clock->claimed - clock->into_stride;
  draw_stride(clock, control, setting);
}

// For a thread whose end cannot be reported. One that is older than the recording counts from its birth.
static inline __u64 unsent_bytes_of(const struct ByteClock* clock, __u64 total) {
  return smaller_of(total - smaller_of(total, clock->sent_to), clock->seen + MAX_CLAIM_BYTES / 8);
}

// Outside audit windows runs are taken from refills of every kind alike, one in a few strides.
static inline int wants_run(const struct ByteClock* clock, __u32 random) {
  return (random >> 16) * larger_of(clock->stride, ALLOCATION_QUANTUM) * STRIDES_PER_RUN <
         (__u64)ALLOCATION_QUANTUM << 16;
}

// Looking at a tick costs as much as its trap, and is not needed while the thread's next sample is far off.
static inline int skips_tick(struct ByteClock* small) {
  if (small->ticks_skipped >= small->ticks_to_skip) return 0;
  small->ticks_skipped++;
  return 1;
}

// Fills in the hit from `weight` on, and returns HIT_* flags.
static inline int take_hit(struct ByteClock* clock, volatile struct AllocControl* control,
                           struct AllocHit* hit, const struct HitSetting* setting) {
  if (clock->ticks_skipped) __sync_fetch_and_add(&control->ticks, clock->ticks_skipped);
  const __u64 hits = clock->ticks_skipped + 1;
  clock->ticks_to_skip = clock->ticks_skipped = 0;
  const __u64 count = __sync_fetch_and_add(setting->is_tick ? &control->ticks : &control->refills, 1);
  const int has_room = setting->ring_sixteenths < CROWDED_SIXTEENTHS;
  const int is_audited = has_room && (setting->is_tick ? control->refills : count) < control->audit_until;
  int flags = !setting->is_tick && count + 1 == control->wake_at_refills ? HIT_WAKES_READER : 0;
  // Some objects always come this way, such as those with a finalizer, and would claim their neighbours.
  if (!setting->is_tick && !setting->is_large && hit->size <= setting->room) return flags;
  __u64 bytes = 0;
  if (!setting->is_counted) hit->total = clock->claimed;
  if (!setting->is_tick) {
    bytes = claim_at_refill(clock, hit, (int)setting->is_large);
    if (hit->flags && has_room && !setting->is_large && (is_audited || wants_run(clock, setting->random)))
      hit->flags |= RUN_IS_SENT;
    if (hit->flags && is_audited) hit->flags |= HIT_IS_AUDITED;
    if (!(hit->flags & RUN_IS_SENT)) hit->run_bytes = 0;
    hit->amount = clock->stride;
  } else if (!setting->is_counted) {
    clock->claimed += bytes = hit->amount *= hits;
  } else if (hit->total - clock->refill_total + 32 <= 64) {
    // A tick comes within a refill, and that one was seen.
    hit->claim = hit->size >= TICK_BYTES ? hit->size : reach_of_tick(hit, setting);
    return is_audited ? HIT_IS_SAMPLED : 0;
  } else {
    bytes = claim_at_tick(clock, hit, setting);
    hit->amount = usual_claim_of_tick(clock, hit) * hits;
  }
  hit->claim = bytes;
  weigh(clock, control, hit, bytes, setting);
  if (setting->is_tick && !setting->is_large && !clock->is_stretched)
    clock->ticks_to_skip = smaller_of(
        larger_of((__u64)(clock->due - clock->into_stride) / (TICK_BYTES * 3 / 2), 1) - 1, MAX_SKIPPED_TICKS);
  // A huge object is exact as it is, and no reason to look less closely at the rest.
  const __u64 step = smaller_of(bytes, hits * 4 * TICK_BYTES);
  const __u64 before = __sync_fetch_and_add(&control->progress, step);
  if (control->wake_at_progress - before - 1 < step) flags |= HIT_WAKES_READER;
  return flags | (hit->weight || hit->flags & (RUN_IS_SENT | HIT_IS_AUDITED) ? HIT_IS_SAMPLED : 0);
}
