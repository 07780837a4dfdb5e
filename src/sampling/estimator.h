#pragma once

#include <array>
#include <span>
#include <unordered_map>

#include "bpf/shared.h"
#include "sampling/account.h"
#include "sampling/audit.h"
#include "sampling/donors.h"
#include "sampling/short_threads.h"

namespace clrprobe {

// A thread's own count of its bytes: on the small heap, and on the large and pinned ones.
using ThreadTotals = std::array<uint64_t, 2>;

// Objects of one type and size that lay side by side on the heap.
struct RunObjects {
  FrameId type = 0;
  double size = 0;
  double count = 0;
};

struct AllocSample {
  uint32_t tid = 0;
  bool is_tick = false;
  AllocHit hit{};
  SampleKey key;  // Its stack ends with the type.
  FrameId type = 0;
  double size = 0;  // 0: not known.
  std::span<const RunObjects> run;
};

// Turns samples and the threads' own counts into rows. docs/architecture.md has the method.
class AllocEstimator {
 public:
  // By heap: without counts from outside, a thread's bytes are those from its first sample to its last.
  AllocEstimator(StackTable& table, std::array<bool, 2> has_counts, uint32_t seed);

  // For a thread that is older than the recording.
  void start_thread(uint32_t tid, const ThreadTotals& totals);
  // Books what it had allocated by then as unseen, and gives the sum.
  double add_before_start(ThreadId thread, const ThreadTotals& totals);
  void read_thread(uint32_t tid, ThreadId thread, const ThreadTotals& totals);
  // The run is the thread's last objects, if they are known.
  void end_thread(uint32_t tid, ThreadId thread, const ThreadTotals& totals, std::span<const RunObjects> run);
  // Nothing more can come from it.
  void forget_thread(uint32_t tid);
  std::vector<uint32_t> threads() const;

  void add(const AllocSample& sample);
  // `weight` is how many times its own bytes the window stands for.
  void begin_audit_window(double weight) { window_ = {window_.number + 1, weight}; }
  // The probe is away on purpose, for at most this much of the program's work; 0 when it is back.
  void set_gap(double bytes);
  // Gaps are likely, so more samples are kept to stand for them.
  void expect_gaps();
  // No refills will check the ticks, so each counts for its usual bytes rather than for those that it
  // claimed.
  void level_ticks() { levels_ticks_ = true; }
  // For one of many.
  void save_memory();
  void add_unseen(ThreadId thread, double bytes, Heap heap = Heap::Normal);
  double ended_threads() const { return ended_threads_; }

  // The chance that two samples of late differ.
  double variety() const { return variety_; }

  // The rows since the last call.
  Samples complete();
  void copy_ids(KeyCopier& copy);

 private:
  struct Window {
    size_t number = 0;
    double weight = 1;
  };
  struct Clock {
    Account account;
    uint64_t total = 0;          // The highest count that was read from outside.
    uint64_t sampled_total = 0;  // The count at its last sample.
    double excused = 0;          // excused_ at its last sample.
    // A refill is seen before the GC has agreed to it, so a large one waits for the thread's next count.
    std::optional<AllocSample> unconfirmed;
    std::vector<Audit::Part> since_tick;  // Audited refills.
    Window window;
    std::optional<Audit::Part> last_big;  // The last of them, if its object outgrew a context.
    std::optional<RowKey> last_tick;
    std::optional<Books::Entry> last_small_refill;
  };
  struct ThreadRecord {
    std::array<Clock, 2> clocks;
    ThreadId thread = 0;
    bool has_ended = false;
  };

  ThreadRecord& new_record(uint32_t tid, const std::array<double, 2>& starts);
  ThreadRecord& record_of(uint32_t tid, size_t heap, uint64_t total);
  void note_variety(const AllocSample& sample);
  void book(Clock& clock, const AllocSample& sample);
  std::array<Books::Entry, 2> split(const Clock& clock, const AllocSample& sample, double bytes);
  void confirm(Clock& clock, uint64_t total);
  void check(Clock& clock, const AllocSample& sample);
  void audit_tick(Clock& clock, const AllocSample& sample);
  void file_finding(Clock& clock);

  std::vector<Audit::Part> parts_of(uint32_t tid, std::span<const RunObjects> run);
  void settle(ThreadRecord& record);
  StackId unseen_stack(std::optional<FrameId> type);

  StackTable& table_;
  std::array<bool, 2> has_counts_;
  std::unordered_map<uint32_t, ThreadRecord> threads_;
  std::array<Books, 2> books_;
  Samples counted_;  // Rows that need no estimate.
  std::array<ShortThreads, 2> short_threads_{ShortThreads(books_[0]), ShortThreads(books_[1])};
  Donors donors_;
  std::array<Audit, 2> tick_audits_;  // By the refills between two ticks.
  Audit refill_audit_;                // By the objects between two refills.
  Window window_;

  bool levels_ticks_ = false;
  size_t runs_so_far_ = 0;
  std::array<StackId, 61> latest_stacks_{};
  size_t samples_so_far_ = 0;
  double variety_ = 0.5;
  double excused_ = 0;  // By the gaps that are over.
  double gap_bytes_ = 0;
  double ended_threads_ = 0;
};

}  // namespace clrprobe
