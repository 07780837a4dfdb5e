#include "sampling/gap_filler.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clrprobe {
namespace {

constexpr size_t max_observed = 512;
constexpr uint64_t window_edge_ns = 100'000'000;
// A program is faster without the probes, and a storm may fill a gap that only one window shows.
constexpr double max_believed_factor = 16;
// A window with fewer events than this takes the rest of its mix from the one before, if the two agree.
constexpr double enough_events = 128;
constexpr double most_new_part = 0.1;
// A row that no window shows any more fades, and is dropped below this part of an event.
constexpr double least_events = 0.02;

double events_behind(const Amount& rate) {
  return rate.variance > 0 ? rate.value * rate.value / rate.variance : 0;
}

// Whether chance explains how the two mixes differ, by a chi-squared test at about 98%.
bool has_same_mix(const Samples& before, const Amount& all_before, const Samples& now,
                  const Amount& all_now) {
  double known_part = 0;
  double distance = 0;
  double cells = 0;
  const auto compare = [&](double was, double is) {
    distance += (is - was) * (is - was) / was;
    ++cells;
  };
  // Rows too rare to be expected in this window are one cell, or many faded ones would make the test lax.
  double rare_was = 0;
  double rare_is = 0;
  for (const auto& [key, rate] : before) {
    const auto found = now.find(key);
    const double was = rate.value / all_before.value;
    const double is = found == now.end() ? 0 : found->second.value / all_now.value;
    known_part += is;
    if (was * events_behind(all_now) >= 1) {
      compare(was, is);
    } else {
      rare_was += was;
      rare_is += is;
    }
  }
  if (rare_was > 0) compare(rare_was, rare_is);
  return known_part >= 1 - most_new_part &&
         distance / (1 / events_behind(all_before) + 1 / events_behind(all_now)) <
             cells + 3 * std::sqrt(2 * cells);
}

// It keeps its own total.
Samples steadied(const Samples& now, const Samples& before) {
  const Amount all_before = total_of(before);
  const Amount all_now = total_of(now);
  const double own = events_behind(all_now);
  const double lent = std::min(events_behind(all_before), enough_events - own);
  if (own == 0 || lent <= 0 || !has_same_mix(before, all_before, now, all_now)) return now;
  Samples kept = before;
  std::erase_if(kept,
                [&](const auto& row) { return row.second.value * lent < least_events * all_before.value; });
  if (kept.empty()) return now;
  const double lent_factor = lent / (own + lent) * all_now.value / total_of(kept).value;
  Samples mixed;
  for (const auto& [key, rate] : now) mixed[key] += rate.times(own / (own + lent));
  for (const auto& [key, rate] : kept) mixed[key] += rate.times(lent_factor);
  return mixed;
}

}  // namespace

void GapFiller::observe(const SampleKey& key, const Amount& amount, uint64_t from_ns, uint64_t until_ns) {
  if (recent_.size() == max_observed) {
    known_since_ns_ = std::max(known_since_ns_, recent_.front().until_ns);
    recent_.pop_front();
  }
  recent_.push_back({key, amount.value, amount.count, from_ns, until_ns});
}

GapFiller::Rates GapFiller::rates_until(uint64_t time_ns) const {
  const uint64_t start_ns = std::max(known_since_ns_, time_ns - std::min(time_ns, window_edge_ns));
  Rates rates;
  if (time_ns <= start_ns) return rates;
  for (const auto& [key, value, count, from_ns, until_ns] : recent_) {
    if (until_ns < start_ns || from_ns > time_ns) continue;
    const uint64_t inside_ns = std::min(until_ns, time_ns) - std::max(from_ns, start_ns);
    const double part =
        from_ns == until_ns ? 1 : static_cast<double>(inside_ns) / static_cast<double>(until_ns - from_ns);
    rates[key] += Amount{value, count, value * value}.times(part / static_cast<double>(time_ns - start_ns));
  }
  return gap_events_ ? steadied(rates, before_) : rates;
}

void GapFiller::fill(const Rates* after) {
  const uint64_t length_ns =
      gap_end_ns_.value_or(0) - std::min(gap_end_ns_.value_or(0), gap_start_ns_.value_or(0));
  filled_ns_ += length_ns;
  Samples estimates;
  std::unordered_map<SampleKey, double, SampleKeyHash> differences;
  const double factor = static_cast<double>(length_ns) / (after ? 2 : 1);
  for (const auto& [rates, sign] : {std::pair<const Rates*, int>(&before_, 1), {after, -1}}) {
    for (const auto& [key, rate] : rates ? *rates : Rates()) {
      estimates[key] += rate.times(factor);
      differences[key] += sign * rate.value * factor;
    }
  }
  const Amount expected = total_of(estimates);
  // A count that stood still between two busy windows does not count these events.
  const bool is_counted = gap_events_ && expected.count > 0 && (*gap_events_ > 0 || !after || after->empty());
  const double wanted = is_counted ? gap_events_.value_or(0) / expected.count : 1;
  const double scale = std::min(wanted, max_believed_factor);
  for (auto& [key, estimate] : estimates) {
    estimate.variance += differences[key] * differences[key] / 3;
    if (scale > 0) samples_[key] += estimate.times(scale);
  }
  if (wanted > scale) samples_[unseen_] += Amount{expected.value, expected.count}.times(wanted - scale);
  gap_start_ns_ = gap_end_ns_ = std::nullopt;
}

void GapFiller::begin_gap(uint64_t time_ns) {
  Rates rates = rates_until(time_ns);
  if (gap_end_ns_) fill(&rates);
  before_ = std::move(rates);
  gap_start_ns_ = time_ns;
  recent_.clear();
}

void GapFiller::end_gap(uint64_t time_ns, std::optional<double> events) {
  gap_end_ns_ = known_since_ns_ = time_ns;
  gap_events_ = events;
}

void GapFiller::advance(uint64_t time_ns) {
  if (!gap_end_ns_ || time_ns < *gap_end_ns_ + window_edge_ns) return;
  const Rates after = rates_until(time_ns);
  fill(&after);
}

uint64_t GapFiller::complete_interval(uint64_t time_ns, std::optional<double> events) {
  const bool is_in_gap = gap_start_ns_ && !gap_end_ns_;
  if (is_in_gap) end_gap(time_ns, events);
  const Rates after = rates_until(time_ns);
  if (gap_end_ns_) fill(after.empty() ? nullptr : &after);
  if (is_in_gap) gap_start_ns_ = time_ns;
  return std::exchange(filled_ns_, 0);
}

void GapFiller::copy_ids(KeyCopier& copy) {
  unseen_ = copy(unseen_);
  for (Observed& each : recent_) each.key = copy(each.key);
  for (const auto& [key, rate] : std::exchange(before_, {})) before_[copy(key)] = rate;
}

}  // namespace clrprobe
