#include "record/waits/waits_recorder.h"

#include <fmt/format.h>

#include "profile/own_code.h"
#include "profile/wait_rows.h"
#include "record/engine/running_recorder.h"
#include "record/waits/blocked_threads.h"
#include "record/waits/pending_awaits.h"
#include "record/waits/pool_queue.h"

namespace clrprobe {
namespace {

constexpr uint64_t thread_look_period_ns = 100 * ns_per_ms;
constexpr uint64_t await_look_period_ns = ns_per_second;
// Each rests this many times as long as it took.
constexpr uint64_t look_rest_factor = 9;

class WaitsRecorder : public Recorder {
 public:
  WaitsRecorder(Channel& channel, bool is_alone)
      : channel_(channel),
        is_alone_(is_alone),
        state_(ManagedState::require(channel.target().runtime())),
        threads_(channel, *state_) {
    const Runtime& runtime = channel.target().runtime();
    const auto failure = error_of([&] { gc_.emplace(runtime.process(), find_gc_addresses(runtime)); });
    if (gc_) queue_.emplace(*state_, RuntimeAnchors::of(runtime), *gc_);
    if (gc_ && channel.logical()) awaits_.emplace(channel, *channel.logical(), *state_, *gc_);
    if (failure) {
      channel.add_caveat(
          fmt::format("the pool's queue and pending awaits are not known: {}", failure->what()));
    } else if (!awaits_) {
      channel.add_caveat("pending awaits and the holders of locks need .NET 8 or later");
    }
  }

  // The first look learns the heap's types, which would hold up the other recorders later.
  void start() override {
    if (!is_alone_) look_at_small_heap();
    next_awaits_ns_ = is_alone_ ? 0 : monotonic_ns() + await_look_period_ns;
  }
  void stop() override {}
  bool has_epilogue() const override { return true; }

  void run_epilogue() override {
    look_at_threads();
    look_at_awaits();
  }

  uint64_t on_wake_up(uint64_t now_ns) override {
    const auto repeat = [&](uint64_t& due_ns, uint64_t period_ns, void (WaitsRecorder::*look)()) {
      if (now_ns < due_ns) return;
      const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
      (this->*look)();
      due_ns = monotonic_ns() +
               std::max(period_ns, look_rest_factor * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns));
    };
    repeat(next_threads_ns_, thread_look_period_ns, &WaitsRecorder::look_at_threads);
    repeat(next_awaits_ns_, await_look_period_ns, &WaitsRecorder::look_at_small_heap);
    return std::min(next_threads_ns_, next_awaits_ns_);
  }

  uint64_t patience_ns() const override { return thread_look_period_ns; }

  void complete_interval() override {
    const auto duration_ns =
        static_cast<double>(last_look_ns_ - std::min(last_look_ns_, channel_.start_ns()));
    add_rows(of_threads_, duration_ns);
    add_rows(of_awaits_, duration_ns);
    channel_.set_figure("looks", static_cast<double>(of_threads_.looks));
    channel_.set_figure("heap_looks", static_cast<double>(of_awaits_.looks));
    pool_.for_each_figure([this](const char* name, double value) { channel_.set_figure(name, value); });
  }

  // That nothing waits is an answer too.
  bool has_result(const Samples& /*samples*/) const override { return of_threads_.looks > 0; }

  Error why_empty() const override {
    return Error(fmt::format("process {} exited before its threads could be looked at",
                             channel_.target().process().pid()),
                 "", ExitStatus::NothingRecorded);
  }

 private:
  struct Tally {
    uint64_t sightings = 0;
    uint64_t last_look = 0;
    uint64_t at_last_look = 0;
    uint64_t longest_ns = 0;
    Labels labels;
  };
  struct Tallies {
    Tally& add(StackId stack, ThreadId thread, uint64_t waited_ns) {
      Tally& tally = rows[{stack, thread}];
      ++tally.sightings;
      tally.at_last_look = std::exchange(tally.last_look, looks) == looks ? tally.at_last_look + 1 : 1;
      tally.longest_ns = std::max(tally.longest_ns, waited_ns);
      return tally;
    }

    uint64_t looks = 0;
    std::map<std::pair<StackId, ThreadId>, Tally> rows;
  };

  bool is_gone() const { return channel_.target().process().memory_is_gone(); }

  std::string describe_holder(uint32_t tid) const {
    const BlockedThread* holder = threads_.find(tid);
    if (!holder || holder->is_idle)
      return fmt::format("thread {}, which {}", tid, holder ? "is idle" : "runs");
    const StackTable& table = channel_.table();
    return fmt::format("thread {}, which is blocked ({}) in {}", tid,
                       table.frame(table.leaf(holder->stack)).name, place_of(table, holder->stack).method);
  }

  void look_at_threads() {
    threads_.look();
    const auto queued = queue_ ? queue_->length() : std::nullopt;
    if (is_gone()) return;
    ++of_threads_.looks;
    last_look_ns_ = monotonic_ns();
    size_t blocked_workers = 0;
    for (const BlockedThread& thread : threads_.blocked()) {
      blocked_workers += thread.is_worker && !thread.is_held_by_runtime;
      Labels& labels =
          of_threads_.add(thread.stack, thread.thread, last_look_ns_ - thread.first_seen_ns).labels;
      labels = {{waiter_label, thread.is_worker ? worker_waiter : thread_waiter}};
      if (thread.holder) labels[lock_holder_label] = describe_holder(*thread.holder);
      if (thread.is_deadlocked) labels[deadlock_label] = std::to_string(thread.holder.value_or(0));
    }
    pool_.add_look(threads_.workers(), blocked_workers, queued);
  }

  void look_at_small_heap() {
    constexpr uint64_t small_heap_bytes = 64 << 20;
    uint64_t bytes = 0;
    for (const GcRegion& region : gc_ && !is_alone_ ? gc_->regions() : std::vector<GcRegion>())
      bytes += region.generation < large_generation ? region.end - region.start : 0;
    if (bytes <= small_heap_bytes) look_at_awaits();
  }

  void look_at_awaits() {
    const std::vector<PendingAwait> pending = awaits_ ? awaits_->look() : std::vector<PendingAwait>();
    if (!awaits_ || is_gone()) return;
    ++of_awaits_.looks;
    const uint64_t now_ns = monotonic_ns();
    for (const PendingAwait& each : pending)
      of_awaits_.add(each.stack, 0, now_ns - each.first_seen_ns).labels = {{waiter_label, await_waiter}};
  }

  void add_rows(Tallies& tallies, double duration_ns) {
    for (auto& [key, tally] : tallies.rows) {
      tally.labels[longest_label] = std::to_string(tally.longest_ns / ns_per_ms);
      const bool is_current = tally.last_look == tallies.looks;
      if (!is_current) tally.labels.erase(deadlock_label);
      channel_.add({key.first, key.second, Heap::Normal, channel_.table().intern(tally.labels)},
                   {duration_ns * static_cast<double>(tally.sightings) / static_cast<double>(tallies.looks),
                    is_current ? static_cast<double>(tally.at_last_look) : 0});
    }
  }

  Channel& channel_;
  bool is_alone_;
  std::unique_ptr<ManagedState> state_;
  std::optional<GcState> gc_;
  BlockedThreads threads_;
  std::optional<PoolQueue> queue_;
  std::optional<PendingAwaits> awaits_;
  Tallies of_threads_;
  Tallies of_awaits_;
  PoolHealth pool_;
  uint64_t last_look_ns_ = 0;
  uint64_t next_threads_ns_ = 0;
  uint64_t next_awaits_ns_ = 0;
};

}  // namespace

Kind waits_kind(bool is_alone) {
  return {.channel = CHANNEL_WAITS,
          .profile = ProfileKind::Waits,
          .ring_bytes = 1 << 16,
          .wants_logical_stacks = true,
          .make_recorder = recorder_maker<WaitsRecorder>(is_alone)};
}

std::string check_waits(const Runtime& runtime) {
  ManagedState::require(runtime);
  const int major = runtime.version().major;
  return major >= 8   ? "blocked threads, the pool and pending awaits"
         : major >= 6 ? "blocked threads and the pool"
                      : "blocked threads";
}

}  // namespace clrprobe
