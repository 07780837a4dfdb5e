#include "sampling/estimator.h"

#include <algorithm>
#include <utility>

namespace clrprobe {
namespace {

constexpr size_t max_parts = 256;
// Runs close together are alike.
constexpr size_t runs_per_group = 8;

size_t heap_index(const AllocSample& sample) {
  return sample.key.heap == Heap::Normal ? 0 : 1;
}

void add_all(Samples& rows, Samples more) {
  rows.merge(more);
  for (const auto& [key, amount] : more) rows[key] += amount;
}

}  // namespace

AllocEstimator::AllocEstimator(StackTable& table, bool has_counts, uint32_t seed)
    : table_(table), has_counts_(has_counts) {
  for (Books& books : books_) books.random.seed(seed++);
}

AllocEstimator::ThreadRecord& AllocEstimator::new_record(uint32_t tid, const std::array<double, 2>& starts) {
  const auto clock = [&](size_t heap) {
    return Clock{.account = Account(books_[heap], starts[heap]), .excused = excused_};
  };
  return threads_.insert_or_assign(tid, ThreadRecord{{clock(0), clock(1)}}).first->second;
}

// A thread's count starts at 0, and does so again if its id is reused or it comes back to the runtime.
AllocEstimator::ThreadRecord& AllocEstimator::record_of(uint32_t tid, size_t heap, uint64_t total) {
  const auto known = threads_.find(tid);
  if (known == threads_.end() || (known->second.has_ended && total < known->second.clocks[heap].total))
    return new_record(tid, {});
  return known->second;
}

void AllocEstimator::start_thread(uint32_t tid, const ThreadTotals& totals) {
  new_record(tid, {static_cast<double>(totals[0]), static_cast<double>(totals[1])});
}

void AllocEstimator::read_thread(uint32_t tid, ThreadId thread, const ThreadTotals& totals) {
  ThreadRecord& record = record_of(tid, 0, totals[0]);
  record.thread = thread;
  for (const size_t heap : {0, 1})
    record.clocks[heap].total = std::max(record.clocks[heap].total, totals[heap]);
}

void AllocEstimator::end_thread(uint32_t tid, ThreadId thread, const ThreadTotals& totals,
                                std::span<const RunObjects> run) {
  read_thread(tid, thread, totals);
  ThreadRecord& record = threads_.at(tid);
  Clock& small = record.clocks[0];
  double run_bytes = 0;
  for (const RunObjects& objects : run) run_bytes += objects.size * objects.count;
  if (run_bytes > static_cast<double>(small.total) - small.account.start()) run = {};
  ended_threads_ += 1;
  const uint64_t total = small.total;
  for (const Audit::Part& part : parts_of(tid, run))
    counted_[{part.key.stack, thread}] += {part.bytes, part.objects};
  if (!run.empty()) small.total -= static_cast<uint64_t>(run_bytes);
  record.has_ended = true;
  if (small.account.start() == 0 && run.empty())
    short_threads_[0].add(small.account, static_cast<double>(total), thread);
  if (Clock& large = record.clocks[1]; large.account.start() == 0 && !large.unconfirmed)
    short_threads_[1].add(large.account, static_cast<double>(large.total), thread);
  settle(record);
  small = {.account = Account(books_[0], static_cast<double>(total)), .total = total, .excused = excused_};
  donors_.forget(tid);
}

void AllocEstimator::forget_thread(uint32_t tid) {
  if (auto thread = threads_.extract(tid)) settle(thread.mapped());
  donors_.forget(tid);
}

std::vector<uint32_t> AllocEstimator::threads() const {
  std::vector<uint32_t> ids;
  ids.reserve(threads_.size());
  for (const auto& [tid, record] : threads_) ids.push_back(tid);
  return ids;
}

void AllocEstimator::add(const AllocSample& sample) {
  const size_t heap = heap_index(sample);
  ThreadRecord& record = record_of(sample.tid, heap, sample.hit.total);
  Clock& clock = record.clocks[heap];
  record.thread = sample.key.thread;
  record.has_ended = false;
  note_variety(sample);
  if (heap == 0) donors_.add(sample.tid, sample.key.stack, sample.type, sample.size);
  if (heap == 0 && !sample.is_tick && sample.size < double{ALLOCATION_QUANTUM})
    clock.last_small_refill = {sample.key, false, sample.size};
  audit_tick(clock, sample);
  if (sample.hit.flags & RUN_IS_SENT) audit_refill(clock, sample);
  if (sample.hit.weight == 0) return;
  confirm(clock, sample.hit.total);
  clock.sampled_total = sample.hit.total;
  if (heap == 1 && !sample.is_tick) {
    clock.unconfirmed = sample;
  } else {
    book(clock, sample);
  }
}

// It rises faster than it falls, since too few samples are the worse mistake.
void AllocEstimator::note_variety(const AllocSample& sample) {
  const StackId earlier =
      std::exchange(latest_stacks_[samples_so_far_++ % latest_stacks_.size()], sample.key.stack);
  const bool differs = sample.run.size() > 1 || (earlier != empty_stack && earlier != sample.key.stack);
  variety_ += differs ? (1 - variety_) / 32 : -variety_ / 128;
}

void AllocEstimator::book(Clock& clock, const AllocSample& sample) {
  const auto covered_to = static_cast<double>(sample.hit.covered_to);
  const auto weight = static_cast<double>(sample.hit.weight);
  if (!has_counts_ && clock.account.covered_to() == 0)
    clock.account = Account(books_[heap_index(sample)], covered_to - weight);
  const double excused = excused_ - std::exchange(clock.excused, excused_);
  const auto [ahead, own] = split(clock, sample, weight);
  if (ahead.bytes > 0) clock.account.add(ahead, covered_to - own.bytes, excused);
  clock.account.add(own, covered_to, excused);
}

// A big object's refill also claims small ones ahead of it, and those go to the thread's last small sample.
std::array<Books::Entry, 2> AllocEstimator::split(const Clock& clock, const AllocSample& sample,
                                                  double bytes) {
  Books::Entry own{sample.key, sample.is_tick, sample.size, bytes};
  const auto claim = static_cast<double>(sample.hit.claim);
  if (sample.is_tick || sample.size < double{ALLOCATION_QUANTUM} || claim <= sample.size) return {{{}, own}};
  Books::Entry ahead = clock.last_small_refill
                           ? *clock.last_small_refill
                           : Books::Entry{{unseen_stack(std::nullopt), sample.key.thread}};
  own.bytes = bytes * sample.size / claim;
  ahead.bytes = bytes - own.bytes;
  return {ahead, own};
}

void AllocEstimator::confirm(Clock& clock, uint64_t total) {
  const auto sample = std::exchange(clock.unconfirmed, std::nullopt);
  if (sample && total >= sample->hit.total + sample->hit.size) book(clock, *sample);
}

// What the refills of a window claim, the thread's next tick would have claimed without them.
void AllocEstimator::audit_tick(Clock& clock, const AllocSample& sample) {
  if (sample.is_tick) {
    clock.last_tick = sample.key;
    file_finding(clock);
  } else if ((sample.hit.flags & HIT_IS_AUDITED) && clock.since_tick.size() < max_parts) {
    if (clock.since_tick.empty()) clock.window = window_;
    for (const Books::Entry& entry : split(clock, sample, static_cast<double>(sample.hit.claim))) {
      if (entry.bytes > 0)
        clock.since_tick.push_back({entry.key, entry.bytes, entry.size > 0 ? entry.bytes / entry.size : 0});
    }
  }
}

void AllocEstimator::file_finding(Clock& clock) {
  if (clock.since_tick.empty() || !clock.last_tick) return;
  tick_audits_[clock.last_tick->heap != Heap::Normal].add_finding(
      *clock.last_tick, std::exchange(clock.since_tick, {}), clock.window.number, clock.window.weight);
}

// The finding is the small objects that the refill claimed: the run, less what the last one took of its first
// object, and half of its own.
void AllocEstimator::audit_refill(const Clock& clock, const AllocSample& sample) {
  std::vector<RunObjects> claimed(sample.run.begin(), sample.run.end());
  const auto run_bytes = static_cast<double>(sample.hit.run_bytes);
  if (!clock.last_small_refill || (claimed.empty() && run_bytes > 0)) return;
  const double reach = sample.size < double{ALLOCATION_QUANTUM} ? sample.size / 2 : sample.size;
  if (!claimed.empty() && run_bytes + reach > static_cast<double>(sample.hit.claim))
    claimed.front().count -= 0.5;
  if (reach < sample.size) claimed.push_back({sample.type, sample.size, 0.5});
  const double weight =
      sample.hit.flags & HIT_IS_AUDITED
          ? window_.weight
          : std::max(static_cast<double>(sample.hit.amount) / double{ALLOCATION_QUANTUM}, 1.0);
  refill_audit_.add_finding(clock.last_small_refill->key, parts_of(sample.tid, claimed),
                            runs_so_far_++ / runs_per_group, weight);
}

std::vector<Audit::Part> AllocEstimator::parts_of(uint32_t tid, std::span<const RunObjects> run) {
  std::vector<Audit::Part> parts;
  const auto add_part = [&parts](const SampleKey& key, double size, double count) {
    auto part = std::ranges::find(parts, key, &Audit::Part::key);
    if (part == parts.end()) part = parts.insert(part, {key});
    part->bytes += size * count;
    part->objects += count;
  };
  for (const auto& [type, size, count] : run) {
    const auto stacks = donors_.find(tid, type, size);
    if (stacks.empty()) add_part({unseen_stack(type)}, size, count);
    for (const StackId stack : stacks) add_part({stack}, size, count / static_cast<double>(stacks.size()));
  }
  return parts;
}

StackId AllocEstimator::unseen_stack(std::optional<FrameId> type) {
  const StackId marker = table_.push_marker(empty_stack, std::string(unseen_frame));
  return table_.push(marker, type ? *type : table_.intern(Frame{std::string(unseen_frame), FrameKind::Type}));
}

void AllocEstimator::add_unseen(ThreadId thread, double bytes, Heap heap) {
  if (bytes >= 1) counted_[{unseen_stack(std::nullopt), thread, heap}].value += bytes;
}

void AllocEstimator::settle(ThreadRecord& record) {
  for (const size_t heap : {0, 1}) {
    Clock& clock = record.clocks[heap];
    // Where no count is newer than the last sample, as after the target's exit, the weights are all there is.
    const bool is_read = record.has_ended || (clock.total > 0 && clock.total >= clock.sampled_total);
    file_finding(clock);
    confirm(clock, is_read ? clock.total : UINT64_MAX);
    const double unseen =
        clock.account.settle(is_read ? static_cast<double>(clock.total) : clock.account.covered_to(),
                             excused_ - std::exchange(clock.excused, excused_));
    add_unseen(record.thread, unseen, heap == 0 ? Heap::Normal : Heap::Large);
  }
}

Samples AllocEstimator::complete() {
  for (auto& [tid, record] : threads_) settle(record);

  Samples rows;
  for (const size_t heap : {0, 1}) {
    Books& books = books_[heap];
    for (const auto& [thread, bytes] : short_threads_[heap].take_unmatched())
      add_unseen(thread, bytes, heap == 0 ? Heap::Normal : Heap::Large);
    tick_audits_[heap].correct(books.by_ticks);
    add_all(books.by_refills, std::exchange(books.by_ticks, {}));
    if (heap == 0) refill_audit_.correct(books.by_refills);
    add_all(rows, std::exchange(books.by_refills, {}));
    books.lone.reset();
  }
  add_all(rows, std::exchange(counted_, {}));
  std::erase_if(rows, [](const auto& row) { return row.second.value < 0.5; });

  // What no sample hit is hidden in the other rows, and may be about one sample's worth.
  double total = 0;
  for (const auto& [key, amount] : rows) total += amount.value;
  const double variance =
      std::exchange(books_[0].variance_sum, 0) / std::max(std::exchange(books_[0].entries, 0), 1.0);
  for (auto& [key, amount] : rows) amount.variance += variance * amount.value / total;
  return rows;
}

void AllocEstimator::copy_ids(KeyCopier& copy) {
  for (Audit& audit : tick_audits_) audit.copy_ids(copy);
  refill_audit_.copy_ids(copy);
  donors_ = {};
  for (auto& [tid, record] : threads_) {
    record.thread = 0;
    for (Clock& clock : record.clocks) {
      clock.since_tick.clear();
      clock.last_tick.reset();
      clock.last_small_refill.reset();
    }
  }
}

}  // namespace clrprobe
