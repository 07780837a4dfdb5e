#include "sampling/pace.h"

#include <cmath>
#include <utility>

namespace clrprobe {
namespace {

constexpr double second_ns = 1e9;
constexpr double default_budget = 0.02;
constexpr double default_savings_ns = 180e6;
// Refills cost 13 times what ticks do. An unrecognised build gives up accuracy rather than the target's time.
constexpr double part_without_tick = 0.17;
constexpr double usual_part_for_detail = 0.15;
// A stated budget has small savings, and small rows need samples from its income.
constexpr double part_for_detail_of_small_rows = 0.6;
constexpr double part_for_staying = 0.1;

// A stride is this part of the bytes within the horizon. That gives any share to within 1.5 points from the
// first gigabyte on, and 250 samples a second in the long run.
constexpr double strides_in_horizon = 5000;
constexpr double horizon_ns = 20 * second_ns;
// Below that gigabyte, samples are no denser than both of these ask for.
constexpr double early_samples_per_second = 600;
constexpr double early_stride = 150e3;

// Below this variety, fewer samples give the same precision.
constexpr double full_variety = 0.2;
constexpr double max_thrift = 6;
constexpr double continuous_thrift = 4;
// Small rows gain from samples, and hardly from audits.
constexpr double thrift_for_small_rows = 0.5;
constexpr double blocks_joined_for_small_rows = 5;

constexpr uint64_t refills_per_audit = 224;
constexpr double least_block_bytes = 32e6;  // Each audit window stands for a block.
constexpr double blocks_in_horizon = 22;
constexpr double window_bytes = refills_per_audit * double{ALLOCATION_QUANTUM};
constexpr double most_windows_per_visit = 16;
constexpr double usual_time_between_visits_ns = 500e6;
// Below this part of their savings, samples thin out.
constexpr double reserve_for_samples = 0.2;

constexpr double spare_refills_limit = 1000;
// Only refills give tiny threads a stack, and these cost little beside the start and end of one.
constexpr double refills_for_a_thread = 3;
constexpr double max_cpu_reading_age_ns = 150e6;
constexpr double shortest_gap_ns = 60e6;
constexpr double longest_gap_ns = 400e6;
constexpr double gaps_in_recording = 40;
// Putting a breakpoint in and out copies a page of the target's and flushes its TLB.
constexpr double toggle_ns = 40'000;

}  // namespace

Pace::Pace(const PaceTerms& terms, volatile AllocControl& control, uint32_t seed)
    : terms_(terms),
      control_(control),
      random_(seed),
      budget_(terms.budget.value_or(default_budget)),
      effort_(std::max(budget_ / default_budget, 1.0)),
      part_for_detail_(terms.budget && terms.is_for_small_rows ? part_for_detail_of_small_rows
                                                               : usual_part_for_detail) {
  if (terms.budget) lent_until_ns_ = std::clamp(terms.duration_seconds.value_or(8), 3.0, 8.0) * second_ns;
  const double savings_ns = terms.budget
                                ? budget_ * lent_until_ns_ / 2
                                : default_savings_ns * (terms.is_tick_unrecognised ? part_without_tick : 1);
  all_ = {savings_ns, savings_ns};
  detail_ = {savings_ns * 0.6, savings_ns * 0.6};
  spare_refills_ = {spare_refills_limit * effort_, spare_refills_limit * effort_};
  if (terms.has_ticks && !can_refills_stay()) {
    refills_ = Refills::Out;
    visit_at_ = static_cast<uint64_t>(least_block_bytes);
  }
}

// Any moment may begin a burst, in which the probe takes half of the program's time until it is gone.
bool Pace::can_refills_stay() const {
  return all_.limit > terms_.removal_ns / 2;
}

void Pace::keep_accounts(const PaceReading& reading, double elapsed_ns) {
  const AllocControl counts{.progress = control_.progress,
                            .ticks = control_.ticks,
                            .refills = control_.refills,
                            .sampling_ns = control_.sampling_ns};
  const AllocControl before = std::exchange(last_counts_, counts);
  const PaceReading last = std::exchange(last_, reading).value_or(reading);
  const auto bytes = static_cast<double>(counts.progress - before.progress);
  const auto refills = static_cast<double>(counts.refills - before.refills);
  const auto sampling_ns = static_cast<double>(counts.sampling_ns - before.sampling_ns);
  const double loss_ns = terms_.tick_ns * static_cast<double>(counts.ticks - before.ticks) +
                         terms_.refill_ns * refills + sampling_ns;
  // The target's time is read seldom, so what it has used beyond one core is carried from review to review.
  extra_cpu_ns_ = std::max(extra_cpu_ns_ - elapsed_ns, -max_cpu_reading_age_ns) +
                  static_cast<double>(reading.target_cpu_ns - last.target_cpu_ns);
  const double extra_ns = terms_.budget ? 0 : std::max(extra_cpu_ns_, 0.0);
  extra_cpu_ns_ -= extra_ns;
  const double allowed_ns = budget_ * (elapsed_ns + extra_ns);
  const double income_ns = age_ns_ < lent_until_ns_ ? allowed_ns / 2 : allowed_ns;
  age_ns_ += elapsed_ns;
  spent_ns_ += loss_ns;

  all_.add(income_ns - loss_ns);
  is_overdrawn_ |= all_.level < -default_savings_ns / 4;
  const bool is_auditing = refills_ == Refills::Auditing || refills_ == Refills::BetweenWindows;
  detail_.add(part_for_detail_ * income_ns - sampling_ns - (is_auditing ? terms_.refill_ns * refills : 0));

  spare_refills_.add(part_for_staying * budget_ * elapsed_ns / terms_.refill_ns +
                     refills_for_a_thread * (reading.ended_threads - last.ended_threads) -
                     (is_auditing ? 0 : refills));
  spare_refills_.level = std::max(spare_refills_.level, -spare_refills_.limit);

  recent_bytes_ = recent_bytes_ * std::exp(-elapsed_ns / second_ns) + bytes;
  remembered_bytes_ = remembered_bytes_ * std::exp(-elapsed_ns / horizon_ns) + bytes;
  if (const double samples = reading.samples - last.samples; samples > 0)
    sample_ns_ += (sampling_ns / samples - sample_ns_) * samples / (samples + 200);
  if (gap_end_ns_ || elapsed_ns == 0) return;
  const double fresh = elapsed_ns / (elapsed_ns + 1e6);
  bytes_per_ns_ += (bytes / elapsed_ns - bytes_per_ns_) * fresh;
  loss_per_ns_ += (loss_ns / elapsed_ns - loss_per_ns_) * fresh;
  steady_bytes_per_ns_ += (bytes - steady_bytes_per_ns_ * elapsed_ns) / (elapsed_ns + shortest_gap_ns);
}

void Pace::set_stride() {
  const double early = std::min(recent_bytes_ / early_samples_per_second, early_stride) / effort_ * thrift_;
  control_.stride_divisor = static_cast<uint64_t>(strides_in_horizon * effort_ / thrift_);
  // As the savings run out, the stride goes to where samples cost half of the income; audits get the rest.
  const double bytes_per_ns = std::max(recent_bytes_ / second_ns, gap_end_ns_ ? 0 : bytes_per_ns_ / 4);
  const double affordable = bytes_per_ns * sample_ns_ / (part_for_detail_ * budget_ / 2);
  const double need = std::clamp(1 - detail_.level / (reserve_for_samples * detail_.limit), 0.0, 4.0);
  // Where the hits alone take all of the budget, gaps save more than a longer stride.
  const double hit_ns_per_byte =
      terms_.has_ticks ? terms_.tick_ns / double{TICK_BYTES} : terms_.refill_ns / double{ALLOCATION_QUANTUM};
  const double longest = sample_ns_ / hit_ns_per_byte / (part_for_detail_ / 2);
  // The small savings of a stated budget would all go to the start of a burst, and leave its end without
  // samples.
  const double left = std::max(detail_.level / detail_.limit, 0.01);
  const double sparing = terms_.budget ? std::min(early / (left * left), affordable) : 0;
  control_.least_stride =
      static_cast<uint64_t>(std::max(early, std::min(std::max(affordable * need, sparing), longest)));
  control_.origin = last_counts_.progress -
                    std::min<uint64_t>(last_counts_.progress, static_cast<uint64_t>(remembered_bytes_));
}

// When even bare hits cost too much, the probes leave for a random while, until the debt is paid.
void Pace::review_gap(const PaceReading& reading) {
  const uint64_t now_ns = reading.time_ns;
  if (gap_end_ns_ && now_ns >= *gap_end_ns_ && reading.is_removing) {
    gap_end_ns_ = now_ns + static_cast<uint64_t>(shortest_gap_ns);
    gap_bytes_ += likely_bytes_per_ns() * shortest_gap_ns;
  } else if (gap_end_ns_ && now_ns >= *gap_end_ns_) {
    gap_end_ns_.reset();
    orders_.ended_gap_bytes = gap_bytes_;
  } else if (!gap_end_ns_ && all_.level < 0 && loss_per_ns_ > 0 &&
             (refills_ != Refills::Staying || !terms_.has_ticks)) {
    const double removal_ns = toggle_ns + terms_.removal_ns * loss_per_ns_;
    all_.level -= removal_ns;
    spent_ns_ += removal_ns;
    const double rest_ns = std::uniform_real_distribution(0.5, 1.5)(random_) *
                           std::clamp(age_ns_ / gaps_in_recording, shortest_gap_ns, longest_gap_ns);
    const double income = age_ns_ < lent_until_ns_ ? budget_ / 2 : budget_;
    // A removal is worth its cost only after a window of at least half its length.
    const double wanted_ns = terms_.removal_ns * loss_per_ns_ / 2 - all_.level;
    // The debt of a reader that was late is not worth a long blindness.
    const double gap_ns = rest_ns + std::min(wanted_ns / income, 10 * (rest_ns + terms_.removal_ns));
    gap_end_ns_ = now_ns + static_cast<uint64_t>(gap_ns);
    gap_bytes_ = likely_bytes_per_ns() * gap_ns;
    if (refills_ != Refills::Staying) refills_ = Refills::Out;
  }
  if (gap_end_ns_) {
    orders_.next_ns = *gap_end_ns_;
    // The program runs faster without the probe, and rates vary.
    orders_.most_gap_bytes = 6 * gap_bytes_;
  } else if (loss_per_ns_ > budget_) {
    orders_.next_ns = now_ns + static_cast<uint64_t>(std::max(all_.level / loss_per_ns_, 1e6));
  }
}

double Pace::open_gap_bytes(uint64_t now_ns) const {
  if (!gap_end_ns_) return 0;
  const auto left_ns = static_cast<double>(*gap_end_ns_ - std::min(*gap_end_ns_, now_ns));
  return std::max(gap_bytes_ - likely_bytes_per_ns() * left_ns, 0.0);
}

// Those that still trap, for nothing, while the kernel removes the probe.
double Pace::lingering_refills() const {
  return terms_.removal_ns * likely_bytes_per_ns() / double{ALLOCATION_QUANTUM};
}

// One window says little, so where the probe is slow to go, each visit of it has many.
int Pace::windows_for_a_visit() const {
  return static_cast<int>(
      std::clamp(lingering_refills() / refills_per_audit / 2, 1.0, most_windows_per_visit));
}

// A visit must leave enough for the ticks and their samples, which matter more. In the long run it is the
// income that the two share, so a visit that is overdue may take the samples' savings.
bool Pace::can_afford(int windows) const {
  const double hits = windows * double{refills_per_audit};
  const double kept_ns = reserve_for_samples * detail_.limit + strides_in_horizon / 2 / thrift_ * sample_ns_;
  const bool is_overdue = age_ns_ > visited_ns_ + usual_time_between_visits_ns / effort_;
  const double cost_ns = (2 * hits + lingering_refills()) * terms_.refill_ns;
  return detail_.level > (is_overdue ? 0 : kept_ns + hits * (terms_.refill_ns + sample_ns_)) &&
         all_.level > cost_ns + std::min(cost_ns, reserve_for_samples * all_.limit);
}

void Pace::take_refills_out() {
  refills_ = Refills::Out;
  const double cost_ns = toggle_ns + lingering_refills() * terms_.refill_ns;
  all_.level -= cost_ns;
  detail_.level -= toggle_ns;
  spent_ns_ += cost_ns;
}

void Pace::plan_visit() {
  // On a busy machine each window stays in for longer than it should, so there are fewer once the first are
  // done.
  const double excess = static_cast<double>(last_counts_.refills -
                                            std::min<uint64_t>(control_.audit_until, last_counts_.refills)) /
                        refills_per_audit;
  const double lateness =
      remembered_bytes_ > 2 * least_block_bytes * blocks_in_horizon ? std::clamp(excess, 1.0, 3.0) : 1;
  windows_left_ = windows_for_a_visit();
  const double block = windows_left_ * lateness *
                       std::max(least_block_bytes, remembered_bytes_ / blocks_in_horizon) / effort_ *
                       (terms_.is_for_small_rows ? blocks_joined_for_small_rows : std::sqrt(thrift_));
  const uint64_t block_start = std::max<uint64_t>(block_end_, last_counts_.progress);
  // A late visit has more to stand for.
  window_weight_ = (block + static_cast<double>(block_start - block_end_)) / (windows_left_ * window_bytes);
  visit_at_ = block_start + static_cast<uint64_t>(std::uniform_real_distribution(0.0, block)(random_));
  block_end_ = block_start + static_cast<uint64_t>(block);
}

void Pace::begin_window() {
  refills_ = Refills::Auditing;
  visited_ns_ = age_ns_;
  control_.audit_until = last_counts_.refills + refills_per_audit;
  orders_.audit_weight = window_weight_;
  if (--windows_left_ > 0)
    window_at_ = last_counts_.progress +
                 static_cast<uint64_t>(std::uniform_real_distribution(1.0, 3.0)(random_) * window_bytes);
}

// The refill probe stays in while that costs little. Otherwise it comes for one visit in each block of
// bytes, at a random place.
void Pace::review_refills(bool is_removing) {
  const uint64_t progress = last_counts_.progress;
  const double affordable_bytes =
      part_for_staying * budget_ * second_ns / terms_.refill_ns * double{ALLOCATION_QUANTUM};
  const bool may_stay = spare_refills_.level > 0 && all_.level > 0;
  const bool may_return = !is_removing && spare_refills_.level == spare_refills_.limit &&
                          bytes_per_ns_ * second_ns < affordable_bytes &&
                          recent_bytes_ < 2 * affordable_bytes;
  if (can_refills_stay() && may_stay && may_return && all_.level > all_.limit / 10)
    refills_ = Refills::Staying;
  if (refills_ == Refills::Staying) block_end_ = std::max(block_end_, progress);
  if (refills_ == Refills::Staying && !may_stay) {
    // Its removal has to be paid for anyway.
    windows_left_ = 0;
    if (windows_for_a_visit() > 1) plan_visit();
    refills_ = Refills::BetweenWindows;
  }
  if (refills_ == Refills::Auditing && last_counts_.refills >= control_.audit_until)
    refills_ = Refills::BetweenWindows;
  if (refills_ == Refills::BetweenWindows && (windows_left_ == 0 || !can_afford(1))) take_refills_out();
  if (refills_ == Refills::BetweenWindows && progress >= window_at_) begin_window();
  if (refills_ == Refills::Out && progress >= visit_at_ && can_afford(windows_for_a_visit()) &&
      !gap_end_ns_ && !is_removing) {
    plan_visit();
    begin_window();
  }
  const double spare = std::clamp(std::min(spare_refills_.level, all_.level / terms_.refill_ns), 0.0, 1e15);
  control_.wake_at_refills = refills_ == Refills::Staying
                                 ? last_counts_.refills + static_cast<uint64_t>(spare) + 100
                                 : control_.audit_until;
  control_.wake_at_progress = refills_ == Refills::Out              ? visit_at_
                              : refills_ == Refills::BetweenWindows ? window_at_
                                                                    : 0;
}

// A visit ends with its window. A stay may go on after a review, and where a probe is slow to go, visits are
// planned around that; so only an overdraft cuts those short.
void Pace::set_fuse() {
  constexpr uint64_t grace_for_reader = 1000;
  const auto affordable = static_cast<uint64_t>(std::clamp(all_.level / terms_.refill_ns, 0.0, 1e15));
  const bool ends_with_window = refills_ == Refills::Auditing && terms_.removal_ns == 0;
  const uint64_t limit =
      ends_with_window ? control_.audit_until : last_counts_.refills + affordable + grace_for_reader;
  control_.fuse_at_refills = orders_.refills_in ? limit : 0;
}

PaceOrders Pace::review(const PaceReading& reading) {
  orders_ = {};
  keep_accounts(reading, last_ ? static_cast<double>(reading.time_ns - last_->time_ns) : 0);
  if (terms_.is_for_small_rows) {
    thrift_ = thrift_for_small_rows;
  } else if (terms_.is_continuous) {
    thrift_ = continuous_thrift;
  } else if (!terms_.budget) {
    thrift_ = std::clamp(full_variety / reading.variety, 1.0, max_thrift);
  }
  set_stride();
  if (terms_.has_ticks && terms_.has_refills) {
    review_refills(reading.is_removing);
  } else if (terms_.has_ticks) {
    refills_ = Refills::Out;
  } else {
    control_.wake_at_refills =
        last_counts_.refills + static_cast<uint64_t>(std::max(all_.level, 0.0) / terms_.refill_ns) + 100;
  }
  review_gap(reading);
  orders_.ticks_in = terms_.has_ticks && !gap_end_ns_;
  orders_.refills_in = refills_ != Refills::Out && !gap_end_ns_;
  set_fuse();
  return orders_;
}

}  // namespace clrprobe
