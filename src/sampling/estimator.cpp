#include "sampling/estimator.h"

#include <algorithm>
#include <cmath>

#include "bpf/shared.h"
#include "sampling/census_correction.h"

namespace clrprobe {
namespace {

// At each gap, what came before counts this much towards the recent shares.
constexpr double recent_decay = 0.8;
// A smaller row has so few samples in a window that their own noise outweighs its phases.
constexpr double least_recent_share = 0.002;

void add_unsampled(StackTable& table, Samples& rows, FrameId type, Heap heap, const Amount& amount) {
  if (amount.value < 1) return;
  const StackId marker =
      table.push(empty_stack, table.intern(Frame{.name = "[not sampled]", .kind = FrameKind::Marker}));
  rows[{.stack = table.push(marker, type), .heap = heap}] += amount;
}

void add_object(Tallies& tallies, const SampledObject& object) {
  const bool is_small = object.key.heap == Heap::Normal && object.size < int{ALLOCATION_QUANTUM};
  const Stratum stratum = Stratum::of(object.type, is_small ? static_cast<uint64_t>(object.size) : 0);
  tallies[{object.key, stratum, is_small}].add({.bytes = object.weight,
                                                .objects = object.size > 0 ? object.weight / object.size : 0,
                                                .weights_squared = object.weight * object.weight,
                                                .weights_times_sizes = object.weight * object.size},
                                               1);
}

// Moves the entries, so that a large recording is not in memory twice.
void move_scaled(Tallies& from, double scale, Tallies& into) {
  for (auto& [key, tally] : from) {
    const Tally unscaled = std::exchange(tally, {});
    tally.add(unscaled, scale);
  }
  into.merge(from);
  for (const auto& [key, tally] : from) into[key].add(tally, 1);
  from = {};
}

}  // namespace

void AllocEstimator::add_exact(const SampledObject& object) {
  add_object(totals_, object);
}

void AllocEstimator::add_in_window(const SampledObject& object) {
  if (object.key.heap != Heap::Normal) return add_object(large_in_window_, object);
  add_object(window_.tallies, object);
  window_.sampled_bytes += object.weight;
  if (object.is_paired)
    paired_[object.key.stack] += {.value = object.weight, .variance = object.weight * object.weight};
}

void AllocEstimator::end_watched_block(AllocatedBytes seen) {
  large_bytes_ += static_cast<double>(seen.large);
  move_scaled(large_in_window_, 1, large_);
  window_.stands_for += static_cast<double>(seen.small);
  // When the reader is behind, the samples come with the next block, so their bytes must too.
  constexpr double least_part_read = 0.5;
  if (window_.sampled_bytes >= least_part_read * window_.stands_for) close_watched_window();
}

void AllocEstimator::close_watched_window() {
  Window window = std::exchange(window_, {});
  remember_shares(window);
  watched_.stands_for += window.stands_for;
  watched_.sampled_bytes += window.sampled_bytes;
  move_scaled(window.tallies, 1, watched_.tallies);
  census_.add_runs(window.census);
}

void AllocEstimator::end_block_with_gap(AllocatedBytes allocated, double block_per_window) {
  move_scaled(large_in_window_, block_per_window, large_);
  // A window that one large object filled may hold just a stray small one.
  constexpr double least_part_of_expected = 0.1;
  if (window_.sampled_bytes >
      least_part_of_expected * static_cast<double>(allocated.small) / block_per_window) {
    settle_last_gap();
    window_.stands_for += last_with_gap_.stands_for;
    last_with_gap_ = std::exchange(window_, {});
  }
  add_to_last_gap(allocated);
}

void AllocEstimator::add_to_last_gap(AllocatedBytes allocated) {
  last_with_gap_.stands_for += static_cast<double>(allocated.small);
  large_bytes_ += static_cast<double>(allocated.large);
}

// Until a window has a sample, the bytes of gaps wait for one.
void AllocEstimator::settle_last_gap() {
  if (last_with_gap_.sampled_bytes == 0) return;
  Window window = std::exchange(last_with_gap_, {});
  gapped_bytes_ += window.stands_for + 1;
  gapped_bytes_squared_ += std::pow(window.stands_for + 1, 2);
  add_spread_between_windows(window);
  remember_shares(window);
  const double scale = window.stands_for / window.sampled_bytes;
  move_scaled(window.tallies, scale, totals_);
  census_.add_window(window.census, scale);
}

void AllocEstimator::remember_shares(const Window& window) {
  if (window.sampled_bytes == 0) return;
  for (const auto& [key, tally] : window.tallies) {
    const double share = tally.bytes / window.sampled_bytes;
    if (share >= least_recent_share) recent_bytes_[key] += share * window.stands_for;
  }
  recent_total_ += window.stands_for;
  // Twice as many as can be large enough, so that this is seldom done.
  if (static_cast<double>(recent_bytes_.size()) < 2 / least_recent_share) return;
  std::erase_if(recent_bytes_,
                [this](const auto& row) { return row.second < least_recent_share * recent_total_; });
}

// Samples of one window are not independent if the program has phases. How far a window's shares lie from the
// recent ones shows how far those of its gap may.
void AllocEstimator::add_spread_between_windows(const Window& window) {
  if (recent_total_ <= 0) return;
  std::unordered_map<TallyKey, double, TallyKeyHash> deviations;
  for (const auto& [key, tally] : window.tallies) deviations[key] = tally.bytes / window.sampled_bytes;
  for (auto& [key, bytes] : recent_bytes_) {
    deviations[key] -= bytes / recent_total_;
    bytes *= recent_decay;
  }
  recent_total_ *= recent_decay;
  const double guessed = window.stands_for * std::max(window.stands_for - window.sampled_bytes, 0.0);
  for (const auto& [key, deviation] : deviations)
    totals_[key].between_windows += deviation * deviation * guessed;
}

Estimate AllocEstimator::complete(StackTable& table, double worth) {
  close_watched_window();
  settle_last_gap();
  Estimate estimate{.effective_windows = gapped_bytes_ * gapped_bytes_ / std::max(gapped_bytes_squared_, 1.0),
                    .paired = std::move(paired_)};
  const auto scale_to = [](double bytes, double sampled) {
    return bytes > 0 && sampled > 0 ? bytes / sampled : 1;
  };
  move_scaled(watched_.tallies, scale_to(worth * watched_.stands_for, watched_.sampled_bytes), totals_);
  double large_sampled = 0;
  for (const auto& [key, tally] : large_) large_sampled += tally.bytes;
  move_scaled(large_, scale_to(large_bytes_, large_sampled), totals_);

  const FrameId no_type = table.intern(Frame{.name = "[unknown type]", .kind = FrameKind::Type});
  if (large_sampled == 0) add_unsampled(table, estimate.rows, no_type, Heap::Large, {.value = large_bytes_});
  add_unsampled(table, estimate.rows, no_type, Heap::Normal, {.value = last_with_gap_.stands_for});
  if (const auto unsampled = correct_by_census(census_, totals_)) {
    estimate.by_census = true;
    for (const auto& [type, amount] : *unsampled)
      add_unsampled(table, estimate.rows, type, Heap::Normal, amount);
  }
  double small_bytes = 0;
  for (const auto& [key, tally] : totals_) small_bytes += key.sample.heap == Heap::Normal ? tally.bytes : 0;
  for (; !totals_.empty(); totals_.erase(totals_.begin())) {
    const auto& [key, tally] = *totals_.begin();
    if (tally.bytes <= 0) continue;
    // The total is known, so a row can be wrong only by as much as the rest is. The floor is for the total's
    // own error.
    constexpr double least_rest = 0.05;
    const double rest =
        key.sample.heap == Heap::Normal ? std::max(1 - tally.bytes / small_bytes, least_rest) : 1;
    estimate.rows[key.sample] +=
        {tally.bytes, tally.objects, std::max(rest * tally.within_windows(), tally.between_windows)};
  }
  *this = {};
  return estimate;
}

}  // namespace clrprobe
