#include "sampling/estimator.h"

#include <algorithm>
#include <utility>

#include "profile/markers.h"
#include "profile/unseen_doubt.h"

namespace clrprobe {
namespace {

constexpr size_t max_parts = 256;
// Runs close together are alike.
constexpr size_t runs_per_group = 8;

size_t heap_index(const AllocSample& sample) {
  return sample.key.heap == Heap::Normal ? 0 : 1;
}

void add_part(std::vector<Audit::Part>& parts, const Audit::Part& more) {
  auto part = std::ranges::find(parts, more.key, &Audit::Part::key);
  if (part == parts.end()) part = parts.insert(part, {more.key});
  part->bytes += more.bytes;
  part->objects += more.objects;
}

// The run, less what the last refill took of its first object, and with half of a small one that ends it.
std::vector<RunObjects> small_objects_claimed(const AllocSample& sample) {
  std::vector<RunObjects> claimed(sample.run.begin(), sample.run.end());
  const double reach = sample.size < double{ALLOCATION_QUANTUM} ? sample.size / 2 : sample.size;
  if (!claimed.empty() &&
      static_cast<double>(sample.hit.run_bytes) + reach > static_cast<double>(sample.hit.claim))
    claimed.front().count -= 0.5;
  if (reach < sample.size) claimed.push_back({sample.type, sample.size, 0.5});
  return claimed;
}

template <typename Into, typename From>
void move_all(Into& rows, From& more) {
  for (auto row = more.begin(); row != more.end(); row = more.erase(row)) rows[row->first] += row->second;
}

}  // namespace

AllocEstimator::AllocEstimator(StackTable& table, std::array<bool, 2> has_counts, uint32_t seed)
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

void AllocEstimator::expect_gaps() {
  constexpr size_t samples_for_a_gap = 1024;
  for (Books& books : books_) books.max_recent = samples_for_a_gap;
}

void AllocEstimator::save_memory() {
  constexpr size_t few_findings = 256;
  for (Audit& audit : tick_audits_) audit.limit_findings(few_findings);
  refill_audit_.limit_findings(few_findings);
}

void AllocEstimator::set_gap(double bytes) {
  if (bytes == 0) excused_ += gap_bytes_;
  if (bytes > 0) expect_gaps();
  gap_bytes_ = bytes;
}

void AllocEstimator::start_thread(uint32_t tid, const ThreadTotals& totals) {
  new_record(tid, {static_cast<double>(totals[0]), has_counts_[1] ? static_cast<double>(totals[1]) : 0});
}

double AllocEstimator::add_before_start(ThreadId thread, const ThreadTotals& totals) {
  const auto small = static_cast<double>(totals[0]);
  const double large = has_counts_[1] ? static_cast<double>(totals[1]) : 0;
  add_unseen(thread, small);
  add_unseen(thread, large, Heap::Large);
  return small + large;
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
  if (Clock& large = record.clocks[1]; has_counts_[1] && large.account.start() == 0 && !large.unconfirmed)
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
  sample.is_tick ? audit_tick(clock, sample) : check(clock, sample);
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
  if (!has_counts_[heap_index(sample)] && clock.account.covered_to() == 0)
    clock.account = Account(books_[heap_index(sample)], covered_to - weight);
  const double excused = gap_bytes_ + excused_ - std::exchange(clock.excused, excused_);
  const auto [ahead, own] = split(clock, sample, weight);
  if (ahead.bytes > 0) clock.account.add(ahead, covered_to - own.bytes, excused);
  clock.account.add(own, covered_to, excused);
}

// A big object's refill also claims small ones ahead of it, and those go to the thread's last small sample.
std::array<Books::Entry, 2> AllocEstimator::split(const Clock& clock, const AllocSample& sample,
                                                  double bytes) {
  Books::Entry own{sample.key, sample.is_tick, sample.size, bytes};
  const auto claim = static_cast<double>(sample.hit.claim);
  own.is_opening = !sample.is_tick && heap_index(sample) == 0 && sample.hit.total == 0 && bytes == claim;
  if (levels_ticks_ && sample.is_tick && heap_index(sample) == 0)
    own.boost = static_cast<double>(sample.hit.amount) / claim;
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

// A refill's run shows what it really claimed. In a window, that is also a part of what the thread's next
// tick would have claimed.
void AllocEstimator::check(Clock& clock, const AllocSample& sample) {
  const bool is_audited = sample.hit.flags & HIT_IS_AUDITED;
  const bool has_run = (sample.hit.flags & RUN_IS_SENT) && (!sample.run.empty() || sample.hit.run_bytes == 0);
  std::vector<Audit::Part> parts =
      has_run ? parts_of(sample.tid, small_objects_claimed(sample)) : std::vector<Audit::Part>();
  if (has_run && clock.last_small_refill) {
    const double strides = std::max(static_cast<double>(sample.hit.amount) / double{ALLOCATION_QUANTUM}, 1.0);
    refill_audit_.add_finding(clock.last_small_refill->row(), parts, runs_so_far_++ / runs_per_group,
                              is_audited ? window_.weight : strides * double{STRIDES_PER_RUN});
  }
  clock.last_big.reset();
  if (!is_audited || clock.since_tick.size() >= max_parts) return;
  if (sample.size >= double{ALLOCATION_QUANTUM})
    clock.last_big = {RowKey(sample.key, sample.size), sample.size, 1};
  if (clock.since_tick.empty()) clock.window = window_;
  for (const Books::Entry& entry : split(clock, sample, static_cast<double>(sample.hit.claim))) {
    if (!has_run || entry.size >= double{ALLOCATION_QUANTUM})
      parts.push_back({entry.row(), entry.bytes, entry.size > 0 ? entry.bytes / entry.size : 0});
  }
  for (const Audit::Part& part : parts) add_part(clock.since_tick, part);
}

// A tick claims only a part of a big object, and leaves the rest to the next.
void AllocEstimator::audit_tick(Clock& clock, const AllocSample& sample) {
  clock.last_tick = RowKey(sample.key, sample.size);
  Audit::Part rest;
  if (sample.hit.weight == 0 && !clock.since_tick.empty() && clock.last_big) {
    rest = *clock.last_big;
    const double part = std::max(1 - static_cast<double>(sample.hit.claim) / rest.bytes, 0.0);
    rest = {rest.key, rest.bytes * part, rest.objects * part};
    add_part(clock.since_tick, {rest.key, -rest.bytes, -rest.objects});
  }
  file_finding(clock);
  if (rest.bytes > 0) clock.since_tick.push_back(rest);
}

void AllocEstimator::file_finding(Clock& clock) {
  if (clock.since_tick.empty() || !clock.last_tick) return;
  tick_audits_[clock.last_tick->heap != Heap::Normal].add_finding(
      *clock.last_tick, std::exchange(clock.since_tick, {}), clock.window.number, clock.window.weight);
}

std::vector<Audit::Part> AllocEstimator::parts_of(uint32_t tid, std::span<const RunObjects> run) {
  std::vector<Audit::Part> parts;
  const auto add_objects = [&parts](StackId stack, double size, double count) {
    add_part(parts, {RowKey({stack}, size), size * count, count});
  };
  for (const auto& [type, size, count] : run) {
    const auto stacks = donors_.find(tid, type, size);
    if (stacks.empty()) add_objects(unseen_stack(type), size, count);
    for (const StackId stack : stacks) add_objects(stack, size, count / static_cast<double>(stacks.size()));
  }
  return parts;
}

StackId AllocEstimator::unseen_stack(std::optional<FrameId> type) {
  const StackId marker = table_.push_marker(empty_stack, unseen_marker);
  return table_.push(marker, type ? *type : table_.intern(Frame{unseen_marker, FrameKind::Type}));
}

void AllocEstimator::add_unseen(ThreadId thread, double bytes, Heap heap) {
  if (bytes >= 1) counted_[{unseen_stack(std::nullopt), thread, heap}].value += bytes;
}

void AllocEstimator::settle(ThreadRecord& record) {
  for (const size_t heap : {0, 1}) {
    Clock& clock = record.clocks[heap];
    // Where no count is newer than the last sample, as after the target's exit, the weights are all there is.
    const bool is_read =
        has_counts_[heap] && (record.has_ended || (clock.total > 0 && clock.total >= clock.sampled_total));
    file_finding(clock);
    confirm(clock, is_read ? clock.total : UINT64_MAX);
    const double unseen =
        clock.account.settle(is_read ? static_cast<double>(clock.total) : clock.account.covered_to(),
                             gap_bytes_ + excused_ - std::exchange(clock.excused, excused_));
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
    move_all(rows, books.by_ticks);
    if (heap == 0) refill_audit_.correct(books.by_refills);
    move_all(rows, books.by_refills);
    books.lone.reset();
  }
  move_all(rows, counted_);
  std::erase_if(rows, [](const auto& row) { return row.second.value < 0.5; });

  add_doubt_for_unseen(table_, rows);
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
      clock.account.forget_kept_samples();
      clock.since_tick.clear();
      clock.last_tick.reset();
      clock.last_big.reset();
      clock.last_small_refill.reset();
    }
  }
}

}  // namespace clrprobe
