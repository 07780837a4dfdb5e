// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Everything that crosses between the BPF programs and user space.
#pragma once

#include <linux/types.h>

#include "arch/stack_layout.h"

// Keeps the compiler from checking one copy of a value and using another, which the verifier would reject.
#define KEEP_IN_REGISTER(value) asm volatile("" : "+r"(value))

#ifdef __cplusplus
#define ASSERT_SIZE(type, size) static_assert(sizeof(struct type) == (size))
#else
#define ASSERT_SIZE(type, size) _Static_assert(sizeof(struct type) == (size), #type)
#endif

enum {
  MAX_FRAMES = 1280,
  MAX_KERNEL_FRAMES = 64,
  MAX_FETCHES = 16,
  MAX_FETCH_LOADS = 8,
  MAX_CAPTURE_BYTES = 1024,
  MAX_DATA_BYTES = 16384,
  MAX_PROBES = 4096,
  STACK_PAGE_BYTES = 4096,
  MAX_STACK_PAGES = 64,
  RULE_SETS = 16384,
  RULE_WAYS = 4,
  WITNESS_WORDS = 16,
  WITNESS_SLOTS = 2048,
};

// Set once, before loading.
struct Settings {
  __u64 ring_bytes;
  __u64 return_address_mask;
  __u32 workspace_count;
  __u32 padding;
};
ASSERT_SIZE(Settings, 24);

// ---- Targets and probes

// A target has at most one recorder on each. The first two have waits.
enum ChannelId {
  CHANNEL_OFF_CPU,
  CHANNEL_LOCKS,
  CHANNEL_ALLOC,
  CHANNEL_CPU,
  CHANNEL_EXCEPTIONS,
  CHANNEL_EVENTS,
  CHANNEL_GC,
  CHANNEL_CALLS,
  CHANNEL_NATIVE,
  CHANNEL_WAITS,
  CHANNEL_VITALS,
  CHANNEL_COUNT = 16  // A power of two, for the verifier.
};

// A target's id is its slot plus a multiple of this, so that it means nothing to the slot's next holder.
enum { MAX_TARGETS = 4096 };

// A probe's id: its target, its channel, and its number there. It is the attach cookie, and the key of its
// plan.
static inline __u64 probe_id(__u32 target, __u32 channel, __u32 number) {
  return (__u64)target << 32 | channel << 24 | number;
}

static inline __u32 target_of_probe(__u64 probe) {
  return probe >> 32;
}

static inline __u32 channel_of_probe(__u64 probe) {
  return (probe >> 24) % CHANNEL_COUNT;
}

static inline __u32 number_of_probe(__u64 probe) {
  return probe % (1 << 24);
}

// ---- Records, in the ring buffer

enum RecordKind { RECORD_SAMPLE, RECORD_STACK_PAGE, RECORD_WAKE_UP };

// For a recorder whose time has come.
struct WakeUpRecord {
  __u32 kind;
  __u32 target;
};

// A descendant has started a thread, as every .NET runtime does before it runs any managed code.
struct DescendantRecord {
  __u64 pid;
  __u64 start_ns;
  __u64 time_ns;
};

// A descendant's further threads are not reported for this long. An old one seldom turns out to be .NET.
static inline __u64 descendant_quiet_ns(__u64 age_ns) {
  const __u64 least_ns = 100ULL * 1000 * 1000;
  const __u64 most_ns = 100 * least_ns;
  const __u64 quiet_ns = age_ns / 16;
  return quiet_ns < least_ns ? least_ns : quiet_ns > most_ns ? most_ns : quiet_ns;
}

enum WalkEnd {
  WALK_GOES_ON,
  WALK_NOT_WANTED,
  WALK_AT_ROOT,
  WALK_TOO_DEEP,
  WALK_BROKEN,
  WALK_NEEDS_RULE,      // The rest of the stack was sent ahead, as pages.
  WALK_LEFT_TO_READER,  // The thread is blocked, and its stack is to be read from its memory.
};

// Marks a frame's address as that of the next instruction to run, and not a return address.
#define FRAME_INTERRUPTED (1ULL << 63)

// Above the address, a frame of code that can be freed holds the id of the witness that vouched for it.
enum { FRAME_WITNESS_SHIFT = 48, WITNESS_IDS = 1 << 14 };

struct WalkPosition {
  __u64 frame;
  __u64 stack_pointer;
  __u64 frame_pointer;
  __u64 link;  // The link register of an interrupted frame, where there is one; else 0.
};

// In an epilogue the caller's frame pointer may already lie in the red zone, below the stack pointer.
static inline __u64 first_stack_page(const struct WalkPosition* position) {
  return (position->stack_pointer - RED_ZONE_BYTES) / STACK_PAGE_BYTES * STACK_PAGE_BYTES;
}

// Followed by value_count words, data_words words, frame_count words of frames from the leaf up, and the
// first chain_words words of a Chain.
struct SampleRecord {
  __u32 kind;
  __u32 workspace;
  __u64 time_ns;
  __u64 probe;
  __u32 tid;             // In clrprobe's PID namespace, as all ids of threads and processes are.
  __u32 finalizer_naps;  // How often the target's finalizer thread had gone to sleep; 0 if that is not known.
  __u8 value_count;
  __u8 no_background_gc;  // None was under way. 0 if that is not known.
  __u16 data_words;
  __u16 frame_count;
  __u8 walk_end;
  __u8 page_count;
  __u16 cpu;
  __u16 chain_words;
  __u32 collections;     // That the target had begun.
  __u64 finalizer_work;  // See finalizer_work_of(); 0 if that is not known.
  char thread_name[16];
  struct WalkPosition position;  // Of the last frame.
  __u64 stack_top;
};
ASSERT_SIZE(SampleRecord, 112);

// Belongs to the next sample from the same workspace.
struct StackPageRecord {
  __u32 kind;
  __u32 workspace;
  __u64 address;
  __u8 bytes[STACK_PAGE_BYTES];
};
ASSERT_SIZE(StackPageRecord, 16 + STACK_PAGE_BYTES);

// ---- Unwind rules, which user space teaches

enum RuleKind {
  RULE_FROM_STACK_POINTER,
  RULE_FROM_FRAME_POINTER,
  RULE_SIGNAL_FRAME,
  RULE_ROOT,
  RULE_FAULT_FRAME
};

// As UnwindRule.
struct Rule {
  __s32 cfa_offset;
  __u32 saved_frame_pointer;
  __u32 saved_return_address;
  __u16 kind;
  __u16 has_anchor;  // It saves looking for one.
};

// Words of the target that keep their values for as long as some code that can be freed is there: the
// pointers that lead from it to its name, and the name. BPF checks them as it walks, when the code is sure to
// be alive.
struct Witness {
  __u32 id;
  __u32 word_count;
  struct WitnessWord {
    __u64 address;
    __u64 value;
  } words[WITNESS_WORDS];
};
ASSERT_SIZE(Witness, 8 + 16 * WITNESS_WORDS);

// To change an entry, clear `frame`, write the rest, then write `frame`.
struct RuleEntry {
  __u64 frame;
  __u32 target;
  __u32 witness;  // Its id; 0 for code that is never freed.
  struct Rule rule;
};
ASSERT_SIZE(RuleEntry, 32);

struct RuleSet {
  struct RuleEntry ways[RULE_WAYS];
};

static inline __u32 rule_set_index(__u32 target, __u64 frame) {
  return ((frame ^ (__u64)target << 24) * 0x9e3779b97f4a7c15ULL >> 40) % RULE_SETS;
}

static inline __u64 hash_with_frame(__u64 hash, __u64 frame) {
  hash = (hash ^ frame) * 0x9e3779b97f4a7c15ULL;
  return hash ^ hash >> 32;
}

// The two words that a rule says to load, and the caller's stack pointer. BPF and user space walk by this
// one function. A signal frame loads its stack pointer too.
struct UnwindStep {
  __u64 return_address_at;
  __u64 frame_pointer_at;  // 0: unchanged.
  __u64 stack_pointer;
};

static inline struct UnwindStep unwind_step(struct Rule rule, const struct WalkPosition* position) {
  struct UnwindStep step = {position->stack_pointer + SIGNAL_INSTRUCTION_AT,
                            position->stack_pointer + SIGNAL_FRAME_POINTER_AT, 0};
  if (rule.kind == RULE_SIGNAL_FRAME) return step;
  step.stack_pointer =
      rule.kind == RULE_FROM_FRAME_POINTER ? position->frame_pointer : position->stack_pointer;
  step.stack_pointer += rule.cfa_offset;
  step.return_address_at = rule.saved_return_address ? step.stack_pointer - rule.saved_return_address : 0;
  step.frame_pointer_at = rule.saved_frame_pointer ? step.stack_pointer - rule.saved_frame_pointer : 0;
  if (rule.kind == RULE_FAULT_FRAME) step.return_address_at = step.frame_pointer_at + 8;
  return step;
}

// Only a frame whose return address is still in the link register can be empty.
static inline int leads_up(struct UnwindStep step, __u64 stack_pointer) {
  return step.stack_pointer + (step.return_address_at ? 0 : 1) > stack_pointer;
}

// ---- Chains of awaiters; chain.h follows them

enum {
  MAX_HOPS = 96,
  MAX_ROUTE_CHARACTERS = 128,
  ASYNC_SETS = 8192,
  ASYNC_WAYS = 4,
  ANCHOR_GRANULE_SHIFT = 10,
  NO_FIELD = 0xffff,
  STATE_NOT_READ = -0x7fffffff,
};

// A method from whose frame a chain begins.
enum AnchorKind {
  ANCHOR_NONE,
  ANCHOR_STRUCT_MACHINE,  // MoveNext of an async method; `field` is its box.
  ANCHOR_CLASS_MACHINE,   // The same in a Debug build, and of an async iterator.
  ANCHOR_TASK,            // It runs the delegate of Task.Run or ContinueWith.
  ANCHOR_DISPATCHER,      // It resumes the methods of runtime-async; the slot is its AsyncDispatcherInfo.
  ANCHOR_REQUEST_LOOP,    // Kestrel's; `field` is its HttpProtocol.
};

struct Anchor {
  __u32 begin;  // The low half of the first address at which the slot is filled.
  __u32 size;
  __s32 slot;   // Of `this`, from the frame pointer.
  __u16 field;  // In `this`, or NO_FIELD for that itself.
  __u16 kind;
};

enum { HOP_DETOUR_IS_LIST = 1, HOP_NEXT_IS_ROUTE = 2 };

// Offsets in an object; 0 for none. With a detour, `next` is taken where that ends.
struct HopRule {
  __u16 next;
  __u16 detour;
  __u16 state;
  __u16 flags;
};

// The key of a hop is a MethodTable, or a continuation's ResumeInfo. It is changed as a RuleEntry is.
struct AsyncEntry {
  __u64 key;
  __u64 target;
  union {
    struct Anchor anchor;
    struct HopRule hop;
  };
};
ASSERT_SIZE(AsyncEntry, 32);

struct AsyncSet {
  struct AsyncEntry ways[ASYNC_WAYS];
};

static inline __u64 anchor_key(__u64 address) {
  return address >> ANCHOR_GRANULE_SHIFT | 1ULL << 63;
}

static inline __u32 async_set_index(__u32 target, __u64 key) {
  return rule_set_index(target, key) % ASYNC_SETS;
}

struct Hop {
  __u64 key;
  __u64 object;
  __s32 state;
  __u16 next;    // These two: of the rule that was used, which may have been a base class's.
  __u16 detour;  // NO_FIELD marks a continuation in a list.
};

enum ChainEnd { CHAIN_GOES_ON, CHAIN_AT_NULL, CHAIN_AT_UNKNOWN_TYPE, CHAIN_AT_ROUTE, CHAIN_TOO_LONG };

struct Chain {
  __u64 frame;  // These two: of the anchor; 0 if there is none.
  __u64 frame_pointer;
  __u64 passed_frame;  // The innermost anchor whose task nothing awaits.
  __u64 hash;          // Of all but the addresses of objects.
  __u16 frame_index;   // NO_FIELD if the anchor lies past the end of the walk.
  __u8 hop_count;
  __u8 end;
  __u32 route_length;
  __u16 route[MAX_ROUTE_CHARACTERS];
  struct Hop hops[MAX_HOPS];
};

// ---- What a probe collects

enum { ORIGIN_ZERO = REGISTER_WORDS, ORIGIN_THREAD_POINTER };

// value = origin + offsets[0]; then for each load, value = *value + the next offset. A failed load gives 0.
struct FetchPlan {
  __u16 origin;  // A word of pt_regs, or ORIGIN_*.
  __u16 load_count;
  __u32 capture_bytes;  // Copied from the address `value` into the sample's data; a multiple of 8.
  __s64 offsets[MAX_FETCH_LOADS + 1];
};
ASSERT_SIZE(FetchPlan, 80);

// A probe without one has a stack and no fetches.
struct ProbePlan {
  __u32 fetch_count;
  __u32 wants_stack;
  struct FetchPlan fetches[MAX_FETCHES];
};
ASSERT_SIZE(ProbePlan, 8 + 80 * MAX_FETCHES);

// Stops a channel from taking stacks once its budget is spent, however late the reader is.
struct HitMeter {
  __u64 take_until;  // Written by user space: a number of hits; 0 for no limit.
  __u64 closed_ns;   // When the first hit was turned away. All are, until user space clears it.
  __u64 hits;
  __u64 sampling_ns;
};

// ---- Allocation sampling

enum {
  // What the GC hands a thread at a time (CLR_SIZE in gc/gc.cpp).
  ALLOCATION_QUANTUM = 8192,
  // A heap ticks when it has handed out more than this since its last tick.
  TICK_BYTES = 100 * 1024,
  LARGE_OBJECT_BYTES = 85000,
  // GC_ALLOC_FLAGS of gc/gcinterface.h, from .NET 5 on.
  LARGE_HEAP_FLAG = 0x20,
  PINNED_HEAP_FLAG = 0x40,
  TICKER_SLOTS = 32,
  STRIDES_PER_RUN = 3,
};

// The start of gc_alloc_context (gc/gcinterface.h), which has not changed since 2.1.
struct AllocationContext {
  __u64 next;
  __u64 limit;
  __u64 granted_bytes;
  __u64 large_bytes;  // On the large and the pinned heap.
};

// With large_bytes, this is what GC.GetAllocatedBytesForCurrentThread() returns.
static inline __u64 small_bytes_of(const struct AllocationContext* context) {
  return context->granted_bytes - (context->limit - context->next);
}

// It changes whenever a finalizer allocates, and is never 0.
static inline __u64 finalizer_work_of(const struct AllocationContext* of_finalizer_thread) {
  return small_bytes_of(of_finalizer_thread) + 1;
}

// What the plan of an allocation probe fetches.
enum AllocFetch { ALLOC_SIZE, ALLOC_HEAP, ALLOC_AMOUNT, ALLOC_TYPE, ALLOC_CONTEXT, ALLOC_OBJECT };

// Of a refill. Its claim is whole if the thread's last refill was seen too.
enum { CLAIM_IS_WHOLE = 1, RUN_IS_SENT = 2, HIT_IS_AUDITED = 4 };

// The values of an allocation sample.
struct AllocHit {
  __u64 size;  // Of the object; 0 where a tick does not tell.
  __u64 heap;  // The GC's flags at a refill, the generation at a tick.
  // At a tick: what the heap has handed out since its last one; once sent, what its ticks stand for on
  // average. With a run: the stride.
  __u64 amount;
  __u64 type;
  // The thread's own count of the small heap or of the others, as the object belongs, without the object.
  __u64 total;
  __u64 large_total;  // At a thread's end, where `total` is of the small heap.
  // The sample stands for the `weight` bytes that end at `covered_to` on that count. 0: it is only a check.
  __u64 weight;
  __u64 covered_to;
  // The bytes since the thread's last hit, with a part of this object. Of a tick whose refill was seen: that
  // part.
  __u64 claim;
  __u64 flags;
  __u64 run_bytes;    // The sample's data is the objects that the thread made last, up to this one.
  __u64 survivor_id;  // 0 unless the object is followed through collections.
};
ASSERT_SIZE(AllocHit, 96);

// Where the bytes of the large heap come from: the thread's count, or without one a single probe.
enum { LARGE_IS_COUNTED, LARGE_BY_TICKS, LARGE_BY_REFILLS };

struct AllocControl {
  // Written by user space. Samples lie (progress - origin) / stride_divisor bytes apart, or least_stride.
  __u64 least_stride;
  __u64 origin;
  __u64 stride_divisor;  // 0: every hit is taken.
  __u64 audit_until;     // A number of refills.
  __u64 wake_at_progress;
  __u64 wake_at_refills;
  __u64 fuse_at_refills;
  __u64 interval;
  __u64 large_flags;  // The flags that mean the large or the pinned heap; 0 if size alone decides.
  __u64 large_source;
  __u64 processor_mask;  // Server GC has a heap for each processor: all ones. Else 0.
  // Written by BPF.
  __u64 progress;  // Bytes that hits have claimed.
  __u64 ticks;
  __u64 refills;
  __u64 sampling_ns;
  __u64 unsent_bytes;                // Of threads whose end found no room in the ring buffer.
  __u32 last_tickers[TICKER_SLOTS];  // By heap, the thread of its last tick.
};
ASSERT_SIZE(AllocControl, 128 + 4 * TICKER_SLOTS);

// ---- Sampled objects, followed through collections

enum { MAX_SURVIVORS = 16384, MAX_SEGMENT_HEAPS = 64 };

enum { SURVIVOR_IS_LARGE = 1, SURVIVOR_IS_PINNED = 2 };

struct Survivor {
  __u64 address;
  __u64 type;
  __u64 weight;  // It rises where others are dropped to save time or room.
  __u32 id;
  __u8 generation;    // At least.
  __u8 is_large;      // 0, or SURVIVOR_IS_*.
  __u8 is_condemned;  // By the collection that is under way.
  __u8 is_examined;
};
ASSERT_SIZE(Survivor, 32);

struct SurvivorControl {
  // Written by user space; see GcAddresses and GenerationMap.
  __u64 is_on;
  __u64 first;  // Its place in the map `survivors`.
  __u64 settings;
  __u64 bookkeeping_at;
  __u64 card_table_at;
  __u64 lowest_at;
  __u64 header_lowest;
  __u64 heaps_at;
  __u64 mark_array;
  __u64 generation_table;  // 0: the heap is made of segments, and the last three tell the generations.
  __u64 generation_shift;
  __u64 heap_count;
  __u64 ephemeral_segment;
  __u64 young_starts[2];
  // Written by BPF.
  __u64 count;
  __u64 ids_so_far;
  __u64 collections;
  __u64 confused;  // Objects that were not where they had been followed to.
  __u64 scanning_ns;
};

// ---- Blocks of native memory

enum { MAX_NATIVE_BLOCKS = 65536 };

// What the plan of an allocator's entry fetches: the size is the product of the first two.
enum NativeFetch { NATIVE_SIZE, NATIVE_COUNT, NATIVE_FREED, NATIVE_RESULT_AT };
// The values of the sample.
enum NativeValue { NATIVE_ID, NATIVE_BYTES, NATIVE_WEIGHT, NATIVE_VALUE_COUNT };

struct NativeBlockKey {
  __u64 target;
  __u64 address;
};

struct NativeControl {
  // Written by user space.
  __u64 stride;
  __u64 spell;  // Changes whenever the probes were away.
  __u64 alarm_at_hits;
  // Written by BPF.
  __u64 bytes;
  __u64 entries;
  __u64 exits;
  __u64 ids_so_far;
  __u64 sampling_ns;
};

// ---- Threads

// What the next pass of a task iterator looks for.
struct ThreadSearch {
  __u32 pid;
  __u32 target;
  __u32 channel;      // For find_sleepers.
  __u32 takes_older;  // The same: waits that began before the recording.
};

struct ThreadState {
  __u64 time_ns;
  __u64 thread_pointer;
  // By channel, the open wait that the thread's state bears out, and how far; zeros if there is none.
  struct ConfirmedWait {
    __u64 since_ns;
    __u64 until_ns;
  } waits[2];
  __u64 process_start_ns;
  __u32 kernel_pid;  // Its process's id in the first PID namespace.
  __u32 tid;
  char name[16];
  __u64 naps_address;            // In the kernel, of its count of voluntary context switches.
  __u64 naps;                    // That count if it sleeps, or else 0.
  struct WalkPosition position;  // These two mean something while it sleeps.
  __u64 stack_top;
};
ASSERT_SIZE(ThreadState, 136);

// ---- Waits: off the processor, and for locks

struct Wait {
  __u64 since_ns;  // 0 while there is none.
  __u64 stack_hash;
  __u64 ran_ns;         // Off the processor: the thread's time on it so far.
  __u64 stack_pointer;  // For a lock.
  __u32 sleep;          // For a lock: see LOCK_ANY_SLEEP.
  __u32 tid;
  __u32 weight;  // 0 if it was passed over.
  __u32 is_reported;
  __u32 target;
  __u32 channel;
};

// The probes of a recording of waits. Those of its uprobes follow.
enum { WAIT_PROBE_BEGIN, WAIT_PROBE_END };

// Every wait that lasts longer is taken, whatever the stride.
enum { LONG_WAIT_NS = 60 * 1000 * 1000 };

// The values of the sample that begins a wait. The one that ends it has only the first.
enum WaitValue {
  WAIT_SINCE,
  WAIT_WEIGHT,       // The waits that it stands for, if it turns out to be short.
  WAIT_SLEEP,        // For a lock: see LOCK_ANY_SLEEP.
  WAIT_CONTENTIONS,  // For a lock: the runtime's count of contended System.Threading.Locks.
  WAIT_VALUE_COUNT,
};

// What the plan of a lock's uprobe fetches.
enum LockValue { LOCK_SLEEP, LOCK_CONTENTIONS };

// Which function sleeps; an end closes only a wait of its own function, or of any if either is
// LOCK_ANY_SLEEP.
enum { LOCK_ANY_SLEEP };

// Waits for which the ring buffer had no room are added up by stack.
struct UnsentWaitsKey {
  __u64 stack_hash;  // 0: not known.
  __u32 target;
  __u16 channel;
  __u16 sleep;
};

struct UnsentWaits {
  __u64 duration_ns;
  __u64 count;
};

struct OffCpuControl {
  __u64 stride;  // Written by user space: one wait in this many is taken. 0: all, however full the ring is.
  __u64 waits;
  __u64 passed_over;
  __u64 walks;
  __u64 walking_ns;
};
ASSERT_SIZE(OffCpuControl, 40);

// ---- All that BPF keeps of one target

// The start of the GC's gc_mechanisms, which describes the latest collection.
struct GcSettings {
  __u32 count;
  __u32 others[6];
  __u32 is_background;
};

struct TargetState {
  __u32 id;  // 0 while the slot is free.
  __u32 kernel_pid;
  __u64 start_ns;                // Tells it from a process that has inherited its PID.
  __u64 open_channels;           // A bit for each.
  __u64 logical_channels;        // The same: those whose samples have chains.
  __u64 collection_counters[2];  // Their sum is the number of collections so far.
  __u64 finalizer_naps_address;
  __u64 finalizer_context;  // The address of that thread's AllocationContext, or 0.

  // Written by BPF.
  __u64 lost_samples[CHANNEL_COUNT];
  __u64 short_chains;  // That reached no route.
  __u64 stack_pages;
  __u64 breakpoint_hits;  // Of its breakpoints, in any process.

  struct HitMeter meters[CHANNEL_COUNT];
  struct OffCpuControl off_cpu;
  struct AllocControl alloc;
  struct SurvivorControl survivors;
  struct NativeControl native;
};
