#include <fmt/format.h>
#include <cmath>
#include <ranges>

#include "simulator/tracer.h"

namespace clrprobe {
namespace {

constexpr uint64_t ring_size = 8 << 20;
constexpr uint64_t record_bytes = 400;
constexpr uint64_t unlearnt_record_bytes = 8400;  // With its stack's pages.
constexpr uint64_t sample_ns = 2500;
constexpr double drain_period_ns = 100e6;

}  // namespace

SimulatedTracer::SimulatedTracer(const TracerSettings& settings, uint32_t seed, Profile& profile)
    : settings_(settings),
      profile_(profile),
      random_(seed),
      pace_(settings.terms, control_, seed),
      estimator_(profile, {true, true}, seed) {
  if (settings.terms.budget) estimator_.expect_gaps();
  if (!settings.terms.has_refills) estimator_.level_ticks();
  read();
}

FrameId SimulatedTracer::type_frame(uint32_t type) {
  const auto [entry, is_new] = types_.try_emplace(type);
  if (is_new) entry->second = profile_.intern(Frame{fmt::format("t{}", type), FrameKind::Type});
  return entry->second;
}

void SimulatedTracer::wake_soon() {
  wake_ns_ = std::min(wake_ns_, now_ns_ + std::exponential_distribution(1 / settings_.wake_up_ns)(random_));
}

bool SimulatedTracer::send(Record record, uint64_t bytes) {
  if (ring_bytes_ + bytes > ring_size) return false;
  ring_bytes_ += bytes;
  ring_.push_back(std::move(record));
  if (ring_bytes_ > ring_size / 16) wake_soon();
  return true;
}

void SimulatedTracer::read() {
  for (; !ring_.empty(); ring_.pop_front()) {
    Record& record = ring_.front();
    record.sample.run = record.run;
    if (record.end) {
      estimator_.end_thread(record.sample.tid, thread_id(record.sample.tid), *record.end, record.run);
    } else {
      estimator_.add(record.sample);
      ++samples_;
    }
  }
  ring_bytes_ = 0;
  for (const uint32_t method : std::exchange(to_learn_, {})) is_learnt_[method] = true;
  const auto now_ns = static_cast<uint64_t>(now_ns_);
  if (orders_.refills_in) refills_gone_ns_ = now_ns_ + settings_.terms.removal_ns;
  orders_ = pace_.review({now_ns, 0, samples_, estimator_.ended_threads(), estimator_.variety()});
  if (orders_.audit_weight > 0) estimator_.begin_audit_window(orders_.audit_weight);
  estimator_.set_gap(orders_.most_gap_bytes);
  wake_ns_ = std::min(now_ns_ + drain_period_ns, static_cast<double>(orders_.next_ns) + 1);
}

void SimulatedTracer::advance_to(double now_ns) {
  while (wake_ns_ <= now_ns) {
    now_ns_ = wake_ns_;
    const double into_period = std::fmod(now_ns_, settings_.stall_period_ns);
    if (into_period < (1 - settings_.stalled_part) * settings_.stall_period_ns) {
      read();
    } else {
      wake_ns_ += settings_.stall_period_ns - into_period + 1;
    }
  }
  now_ns_ = now_ns;
}

// Nothing unless the objects of the present context reach back so far.
std::vector<RunObjects> SimulatedTracer::run_of(const Thread& thread, uint64_t bytes) {
  std::vector<RunObjects> run;
  for (auto step = thread.objects.rbegin(); step != thread.objects.rend() && bytes >= step->size; ++step) {
    const uint64_t count = std::min(step->count, bytes / step->size);
    run.push_back({type_frame(step->type), static_cast<double>(step->size), static_cast<double>(count)});
    bytes -= count * step->size;
  }
  std::ranges::reverse(run);
  return bytes == 0 ? run : std::vector<RunObjects>();
}

void SimulatedTracer::hit(Thread& thread, const SimulatedProgram::Step& step, const Tick* tick) {
  const bool is_tick = tick != nullptr;
  if (!std::exchange(thread.has_clocks, true)) {
    for (const size_t heap : {0, 1}) start_clock(&thread.clocks[heap], thread.totals[heap]);
  }
  const bool is_large = step.size >= LARGE_OBJECT_BYTES;
  AllocHit hit{.size = step.size, .amount = is_tick ? tick->amount : 0, .total = thread.totals[is_large]};
  const HitSetting setting{is_tick,
                           is_large,
                           true,
                           static_cast<uint32_t>(ring_bytes_ * 16 / ring_size),
                           static_cast<uint32_t>(random_()),
                           is_tick && tick->ticked_last,
                           is_tick ? tick->room : 0};
  const int flags = take_hit(&thread.clocks[is_large], &control_, &hit, &setting);
  lost_ns_ += is_tick ? settings_.terms.tick_ns : settings_.terms.refill_ns;
  if (flags & HIT_WAKES_READER) wake_soon();
  if (!(flags & HIT_IS_SAMPLED)) return;
  control_.sampling_ns += sample_ns;
  lost_ns_ += sample_ns;
  const FrameId type = type_frame(step.type);
  const auto [stack, is_new] = stacks_.try_emplace(step.method);
  if (is_new) {
    const FrameId method = profile_.intern(Frame{fmt::format("m{}", step.method), FrameKind::Application});
    stack->second = profile_.push(profile_.push(empty_stack, method), type);
  }
  is_learnt_.resize(std::max<size_t>(is_learnt_.size(), step.method + 1));
  if (!is_learnt_[step.method]) {
    to_learn_.push_back(step.method);
    wake_soon();
  }
  const SampleKey key{stack->second, thread_id(thread.tid), is_large ? Heap::Large : Heap::Normal};
  const bool is_sent = send(
      {{thread.tid, is_tick, hit, key, type, static_cast<double>(step.size)}, run_of(thread, hit.run_bytes)},
      hit.run_bytes + (is_learnt_[step.method] ? record_bytes : unlearnt_record_bytes));
  if (is_sent && hit.weight > 0) thread.clocks[is_large].sent_to = hit.covered_to;
}

void SimulatedTracer::refill(Thread& thread, const SimulatedProgram::Step& step) {
  if (orders_.refills_in) {
    hit(thread, step, nullptr);
  } else if (now_ns_ < refills_gone_ns_) {
    lost_ns_ += settings_.terms.refill_ns;
  }
}

void SimulatedTracer::tick(Thread& thread, const SimulatedProgram::Step& step, const Tick& tick) {
  if (!orders_.ticks_in) return;
  if (step.size < LARGE_OBJECT_BYTES && skips_tick(thread.clocks.data())) {
    lost_ns_ += settings_.terms.tick_ns;
  } else {
    hit(thread, step, &tick);
  }
}

void SimulatedTracer::end_thread(Thread& thread) {
  const bool has_room = ring_bytes_ * 16 / ring_size < SIXTEENTHS_FOR_LAST_RUNS;
  const uint64_t run_bytes = has_room ? run_bytes_at(&thread.clocks[0], thread.totals[0]) : 0;
  if (send({{thread.tid}, run_of(thread, run_bytes), thread.totals}, record_bytes + run_bytes)) return;
  for (const size_t heap : {0, 1})
    control_.unsent_bytes += unsent_bytes_of(&thread.clocks[heap], thread.totals[heap]);
}

void SimulatedTracer::finish(const std::vector<const Thread*>& threads) {
  for (const Thread* thread : threads)
    estimator_.read_thread(thread->tid, thread_id(thread->tid), thread->totals);
  read();
  estimator_.add_unseen(0, static_cast<double>(control_.unsent_bytes));
  profile_.samples() = estimator_.complete();
}

}  // namespace clrprobe
