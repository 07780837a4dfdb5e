#include "record/alloc/thread_counts.h"

#include <cstring>

#include "base/clock.h"

namespace clrprobe {

// Nothing for a thread that has run no managed code, and while the runtime is changing the words.
std::optional<ThreadTotals> ThreadCounts::totals_of(const ThreadState& thread) const {
  constexpr int attempts = 4;
  const Process& process = channel_.target().process();
  const uint64_t address = context_.evaluate(process, thread.thread_pointer);
  auto context = process.read<AllocationContext>(address);
  for (int attempt = 0; context && attempt < attempts; ++attempt) {
    const auto again = process.read<AllocationContext>(address);
    if (again && again->granted_bytes == context->granted_bytes && again->limit == context->limit &&
        again->limit - again->next <= std::min<uint64_t>(again->granted_bytes, uint64_t{16} * TICK_BYTES))
      return ThreadTotals{small_bytes_of(&*again), again->large_bytes};
    context = again;
  }
  return std::nullopt;
}

ThreadId ThreadCounts::id_of(const ThreadState& thread) const {
  return channel_.thread_of(
      {.tid = thread.tid, .thread_name = {thread.name, strnlen(thread.name, sizeof thread.name)}});
}

double ThreadCounts::start() {
  double early_bytes = 0;
  for (const ThreadState& thread : channel_.slot().threads()) {
    const auto totals = totals_of(thread);
    if (!totals) continue;
    estimator_.start_thread(thread.tid, totals_[thread.tid] = *totals);
    if (channel_.target().is_new()) early_bytes += estimator_.add_before_start(id_of(thread), *totals);
  }
  return early_bytes;
}

void ThreadCounts::read() {
  const uint64_t rest_for_each_ns_of_work = channel_.machinery().idle_period(1000);
  const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  std::unordered_map<uint32_t, ThreadTotals> now;
  for (const ThreadState& thread : channel_.slot().threads()) {
    const ThreadTotals before = totals_[thread.tid];
    const ThreadTotals totals = now[thread.tid] = totals_of(thread).value_or(before);
    if (totals == before) continue;
    bytes_so_far_ += std::max(totals[0] + totals[1], before[0] + before[1]) - before[0] - before[1];
    estimator_.read_thread(thread.tid, id_of(thread), totals);
  }
  totals_ = std::move(now);
  if (channel_.machinery().delivered_until_ns > gone_ns_) {
    for (const uint32_t tid : gone_) {
      if (!totals_.contains(tid)) estimator_.forget_thread(tid);
    }
    gone_ = estimator_.threads();
    std::erase_if(gone_, [this](uint32_t tid) { return totals_.contains(tid); });
    gone_ns_ = monotonic_ns();
  }
  next_ns_ = std::max(
      next_ns_, monotonic_ns() + rest_for_each_ns_of_work * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns));
}

void ThreadCounts::on_wake_up(uint64_t now_ns) {
  constexpr uint64_t least_period_ns = 180 * ns_per_ms;
  if (now_ns < next_ns_) return;
  next_ns_ = now_ns + channel_.machinery().idle_period(least_period_ns);
  const uint64_t cpu_ns = channel_.target().process().processor_time_ns();
  if (std::exchange(cpu_ns_, cpu_ns) != cpu_ns || !gone_.empty()) read();
}

}  // namespace clrprobe
