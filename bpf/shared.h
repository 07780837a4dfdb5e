// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Everything that crosses between the BPF programs and user space.
#pragma once

#include <linux/types.h>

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
  MAX_DATA_BYTES = 9216,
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
  // The target's PID namespace and its PID there, which mean the same wherever clrprobe runs.
  __u64 namespace_device;
  __u64 namespace_inode;
  __u64 alive_at_ns;  // A process that started later has only inherited the target's PID.
  __u64 ring_bytes;
  __u64 collection_counters[2];  // Their sum is the number of collections so far.
  __u32 inner_pid;
  __u32 workspace_count;
};
ASSERT_SIZE(Settings, 56);

// ---- Records, in the ring buffer

enum RecordKind { RECORD_SAMPLE, RECORD_STACK_PAGE, RECORD_WAKE_UP };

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
};

// In an epilogue the caller's frame pointer may already lie in the red zone, below the stack pointer.
static inline __u64 first_stack_page(const struct WalkPosition* position) {
  enum { RED_ZONE_BYTES = 128 };
  return (position->stack_pointer - RED_ZONE_BYTES) / STACK_PAGE_BYTES * STACK_PAGE_BYTES;
}

// Followed by value_count words, data_words words, and frame_count words of frames from the leaf up.
struct SampleRecord {
  __u32 kind;
  __u32 workspace;
  __u64 time_ns;
  __u32 inner_tid;
  __u32 probe;
  __u16 value_count;
  __u16 data_words;
  __u16 frame_count;
  __u8 walk_end;
  __u8 page_count;
  __u32 cpu;
  __u32 collections;  // That the target had begun.
  char thread_name[16];
  struct WalkPosition position;  // Of the last frame.
  __u64 stack_top;
};
ASSERT_SIZE(SampleRecord, 88);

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

struct Rule {
  __s32 cfa_offset;
  __u32 saved_frame_pointer : 29;
  __u32 kind : 3;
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

// To change an entry, clear `frame`, write the rule, then the witness, then `frame`.
struct RuleEntry {
  __u64 frame;
  struct Rule rule;
  __u64 witness;  // Its id; 0 for code that is never freed.
};
ASSERT_SIZE(RuleEntry, 24);

struct RuleSet {
  struct RuleEntry ways[RULE_WAYS];
};

static inline __u32 rule_set_index(__u64 frame) {
  return (frame * 0x9e3779b97f4a7c15ULL >> 40) % RULE_SETS;
}

static inline __u64 hash_with_frame(__u64 hash, __u64 frame) {
  hash = (hash ^ frame) * 0x9e3779b97f4a7c15ULL;
  return hash ^ hash >> 32;
}

// The two words that a rule says to load, and the caller's stack pointer. BPF and user space walk by this
// one function. A signal frame loads its stack pointer too, from the word before the instruction pointer.
struct UnwindStep {
  __u64 return_address_at;
  __u64 frame_pointer_at;  // 0: unchanged.
  __u64 stack_pointer;
};

static inline struct UnwindStep unwind_step(struct Rule rule, const struct WalkPosition* position) {
  enum { UCONTEXT_RBP = 120, UCONTEXT_RIP = 168 };
  struct UnwindStep step = {position->stack_pointer + UCONTEXT_RIP, position->stack_pointer + UCONTEXT_RBP,
                            0};
  if (rule.kind == RULE_SIGNAL_FRAME) return step;
  step.stack_pointer =
      rule.kind == RULE_FROM_FRAME_POINTER ? position->frame_pointer : position->stack_pointer;
  step.stack_pointer += rule.cfa_offset;
  step.return_address_at = step.stack_pointer - 8;
  step.frame_pointer_at = rule.saved_frame_pointer ? step.stack_pointer - rule.saved_frame_pointer : 0;
  if (rule.kind == RULE_FAULT_FRAME) step.return_address_at = step.frame_pointer_at + 8;
  return step;
}

// ---- What a probe collects

enum { REGISTER_WORDS = 21, ORIGIN_ZERO = REGISTER_WORDS, ORIGIN_THREAD_POINTER };

// value = origin + offsets[0]; then for each load, value = *value + the next offset. A failed load gives 0.
struct FetchPlan {
  __u16 origin;  // A word of pt_regs, or ORIGIN_*.
  __u16 load_count;
  __u32 capture_bytes;  // Copied from the address `value` into the sample's data; a multiple of 8.
  __s64 offsets[MAX_FETCH_LOADS + 1];
};
ASSERT_SIZE(FetchPlan, 80);

struct ProbePlan {
  __u32 fetch_count;
  __u32 wants_stack;
  struct FetchPlan fetches[MAX_FETCHES];
};
ASSERT_SIZE(ProbePlan, 8 + 80 * MAX_FETCHES);

struct RingState {
  __u64 lost_samples;
  __u64 reader_asleep;
};

// ---- Allocation sampling

enum {
  // What the GC hands a thread at a time (CLR_SIZE in gc/gc.cpp).
  ALLOCATION_QUANTUM = 8192,
  LARGE_OBJECT_BYTES = 85000,
  // Towards the end of a window, bytes of the large and pinned heaps count this many times less.
  LARGE_BYTES_DISCOUNT = 8,
  // So that a storm of tiny pinned objects ends its window too.
  LEAST_PROGRESS_PER_HIT = 1024,
};

// The values of an allocation sample. The first four are fetched by its plan.
enum AllocValue {
  ALLOC_SIZE,
  ALLOC_HEAP,    // The GC's flags at a refill, the generation at a tick.
  ALLOC_SOURCE,  // The allocation context at a refill, the bytes since the last tick at a tick.
  ALLOC_TYPE,
  ALLOC_WEIGHT,      // The bytes that the sample stands for; 0 for a census alone.
  ALLOC_RUN_BYTES,   // In a census: 1 + the length of the run of objects that is in the sample's data.
  ALLOC_RUN_WEIGHT,  // In a census: in proportion to the number of runs that it stands for.
  ALLOC_IS_PAIRED,   // The windows of both routes were open.
  ALLOC_VALUE_COUNT,
};

// One for refills and one for ticks.
struct AllocControl {
  // Written by user space.
  __u64 stride_bytes;  // The mean distance between samples; 0 takes every one.
  __u64 window;        // Changes whenever the probe was away, which voids what is known of each thread.
  __u64 is_open;
  __u64 wake_at_progress;
  __u64 large_flags;      // The flags that mean the large or the pinned heap; 0 if size alone decides.
  __u64 large_has_probe;  // Another probe sees those heaps, so this one leaves them.
  // Written by BPF.
  __u64 progress;
  __u64 small_bytes;
  __u64 large_bytes;
  __u64 hits;
  __u64 large_probe_hits;
  __u64 sampling_ns;
  __u64 padding[4];  // To two cache lines.
};
ASSERT_SIZE(AllocControl, 128);

// ---- Threads

struct ThreadState {
  __u64 time_ns;
  __u64 thread_pointer;
  // For each kind, the open wait that the thread's state bears out, and how far; zeros if there is none.
  struct ConfirmedWait {
    __u64 since_ns;
    __u64 until_ns;
  } waits[2];
  __u32 inner_tid;
  __u32 padding;
};
ASSERT_SIZE(ThreadState, 56);

// ---- Waits: off the processor, and for locks

enum WaitKind { WAIT_OFF_CPU, WAIT_FOR_LOCK, WAIT_KINDS };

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

// What the next pass of find_sleepers looks for.
struct SleeperSearch {
  __u32 kind;
  __u32 takes_older;  // Waits that began before the recording.
};

// Waits for which the ring buffer had no room are added up by stack.
struct UnsentWaitsKey {
  __u64 stack_hash;  // 0: not known.
  __u32 kind;
  __u32 sleep;
};

struct UnsentWaits {
  __u64 duration_ns;
  __u64 count;
};

struct OffCpuControl {
  __u64 stride;  // Written by user space: one wait in this many is taken.
  __u64 waits;
  __u64 walks;
  __u64 walking_ns;
};
ASSERT_SIZE(OffCpuControl, 32);
