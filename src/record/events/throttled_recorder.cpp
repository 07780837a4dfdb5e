#include "record/events/throttled_recorder.h"

#include <fmt/core.h>
#include <random>

#include "profile/markers.h"

namespace clrprobe {

void ThrottledRecorder::start() {
  interval_start_ns_ = monotonic_ns();
  if (budget_) {
    const TrapCost& trap =
        channel_.machinery().once<TrapCost>(channel_.bpf().program(program_), channel_.bpf().closer());
    shutter_ = std::make_unique<Shutter>(
        *budget_, hit_cost_ns(trap), channel_.slot().state().meters[channel_.id()], std::random_device()());
    filler_ = std::make_unique<GapFiller>(channel_.samples(),
                                          SampleKey{channel_.table().push_marker(empty_stack, unseen_marker)},
                                          interval_start_ns_);
  }
  open_window(true);
}

void ThrottledRecorder::stop() {
  stop_ns_ = monotonic_ns();
  if (phase_ != Phase::Window) return;
  if (const uint64_t end_ns = shutter_ ? shutter_->review_window(stop_ns_) : 0) return close_window(end_ns);
  take_probes_out(stop_ns_);
}

void ThrottledRecorder::open_window(bool is_first) {
  put_probes_in();
  const std::optional<double> missed = take_missed_events();
  const uint64_t now_ns = monotonic_ns();
  if (shutter_) shutter_->open(now_ns);
  if (!is_first) filler_->end_gap(now_ns, missed);
  phase_ = Phase::Window;
  begin_window(now_ns, is_first);
}

void ThrottledRecorder::close_window(uint64_t end_ns) {
  turned_away_ = static_cast<double>(shutter_->turned_away()) / hits_per_event();
  events_before_gap_ = events_so_far();
  take_probes_out(window_end_ns_ = end_ns);
  taken_out_ns_ = monotonic_ns();
  phase_ = Phase::Settling;
}

void ThrottledRecorder::begin_gap() {
  settle_window();
  filler_->begin_gap(window_end_ns_);
  phase_ = Phase::Gap;
}

std::optional<double> ThrottledRecorder::take_missed_events() {
  if (phase_ == Phase::Window) return std::nullopt;
  const auto now = events_so_far();
  const auto before = std::exchange(events_before_gap_, now);
  if (!now || !before) return std::nullopt;
  const uint32_t growth = *now - *before;
  // A count that has gone back has been written over.
  return growth > INT32_MAX ? std::nullopt : std::optional(growth + std::exchange(turned_away_, 0));
}

uint64_t ThrottledRecorder::on_wake_up(uint64_t now_ns) {
  if (!shutter_) return never;
  const uint64_t delivered_ns = channel_.machinery().delivered_until_ns;
  if (phase_ == Phase::Window) {
    const uint64_t end_ns = shutter_->review_window(now_ns);
    if (end_ns == 0) {
      filler_->advance(delivered_ns);
      return never;
    }
    close_window(end_ns);
  }
  if (phase_ == Phase::Settling && delivered_ns > taken_out_ns_) begin_gap();
  const uint64_t due_ns = shutter_->review_gap(now_ns);
  if (phase_ == Phase::Settling) return now_ns + drain_period_ns;
  if (due_ns > now_ns + ns_per_ms) return due_ns;
  open_window(false);
  return never;
}

void ThrottledRecorder::add(const SampleKey& key, const Amount& amount, uint64_t from_ns, uint64_t until_ns) {
  channel_.add(key, amount);
  if (filler_) filler_->observe(key, amount, from_ns, until_ns);
}

void ThrottledRecorder::complete_interval() {
  if (!shutter_) return;
  if (phase_ == Phase::Settling) begin_gap();
  const uint64_t end_ns = std::min(stop_ns_, monotonic_ns());
  const auto length_ns = static_cast<double>(end_ns - std::exchange(interval_start_ns_, end_ns));
  const auto gaps_ns = static_cast<double>(filler_->complete_interval(end_ns, take_missed_events()));
  channel_.set_cost(static_cast<uint64_t>(shutter_->spent_ns() -
                                          std::exchange(spent_before_interval_ns_, shutter_->spent_ns())));
  if (gaps_ns == 0) return;
  channel_.set_figure("estimated_ns", std::min(gaps_ns, length_ns));
  channel_.note(
      "they came too fast for --max-overhead, so short windows were recorded and the time between them is "
      "estimated");
}

void ThrottledRecorder::copy_ids(KeyCopier& copy) {
  if (filler_) filler_->copy_ids(copy);
}

}  // namespace clrprobe
