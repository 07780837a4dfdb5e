#include "tracing/alloc/estimator.h"

#include <algorithm>
#include <cmath>

#include "bpf/shared.h"

namespace clrprobe {
namespace {

// The census overrules the samples only where chance cannot explain their difference.
constexpr double least_deviations = 3.5;
constexpr double least_share_difference = 0.005;
constexpr size_t least_census_runs = 30;

void add_unsampled(Profile& profile, Profile::Samples& rows, FrameId type, Heap heap, const Amount& amount) {
  if (amount.value < 1) return;
  const StackId marker =
      profile.push(empty_stack, profile.intern(Frame{.name = "[not sampled]", .kind = FrameKind::Marker}));
  rows[{.stack = profile.push(marker, type), .heap = heap}] += amount;
}

}  // namespace

void AllocEstimator::Tally::add(const Tally& other, double scale) {
  bytes += other.bytes * scale;
  objects += other.objects * scale;
  squares += other.squares * scale * scale;
  seen += other.seen * scale;
  between_windows += other.between_windows * scale * scale;
}

void AllocEstimator::add_to(Tallies& tallies, const SampledObject& object) {
  const bool is_small = object.key.heap == Heap::Normal && object.size < int{ALLOCATION_QUANTUM};
  const Key key{object.key, Stratum::of(object.type, is_small ? static_cast<uint64_t>(object.size) : 0),
                is_small};
  tallies[key].add({.bytes = object.weight,
                    .objects = object.size > 0 ? object.weight / object.size : 0,
                    .squares = object.weight * object.weight,
                    .seen = object.weight * object.size},
                   1);
}

void AllocEstimator::add_in_window(const SampledObject& object) {
  add_to(window_, object);
  if (object.is_paired && object.key.heap == Heap::Normal) {
    paired_[object.key.stack] += {.value = object.weight, .variance = object.weight * object.weight};
  }
}

double AllocEstimator::small_bytes_in(const Tallies& tallies) {
  double bytes = 0;
  for (const auto& [key, tally] : tallies) bytes += key.sample.heap == Heap::Normal ? tally.bytes : 0;
  return bytes;
}

void AllocEstimator::end_watched_block(uint64_t small_bytes) {
  watched_small_bytes_ += static_cast<double>(small_bytes);
  census_.add_runs(std::exchange(window_census_, {}));
  if (const double bytes = small_bytes_in(window_); bytes > 0) add_spread_between_windows(bytes, bytes);
  watched_.merge(window_);
  for (const auto& [key, tally] : window_) watched_[key].add(tally, 1);
  window_ = {};
}

// Samples of one window are not independent if the program has phases. The change in a row's share from one
// window to the next measures that.
void AllocEstimator::add_spread_between_windows(double window_bytes, double block_bytes) {
  std::unordered_map<Key, double, KeyHash> shares;
  for (const auto& [key, tally] : window_) {
    if (key.sample.heap == Heap::Normal) shares[key] = tally.bytes / window_bytes;
  }
  for (const auto& [key, share] : shares) previous_shares_[key] -= share;
  for (const auto& [key, change] : previous_shares_) {
    totals_[key].between_windows +=
        change * change / 2 * block_bytes * std::max(block_bytes - window_bytes, 0.0);
  }
  previous_shares_ = std::move(shares);
}

void AllocEstimator::end_block_with_gap(AllocatedBytes allocated, double block_per_window) {
  gapped_bytes_ += static_cast<double>(allocated.small + 1);
  gapped_bytes_squared_ += std::pow(static_cast<double>(allocated.small + 1), 2);
  small_bytes_owed_ += static_cast<double>(allocated.small);
  large_bytes_owed_ += static_cast<double>(allocated.large);
  const double window_bytes = small_bytes_in(window_);
  // A window without a sample leaves its block's bytes to the next.
  const double scale = window_bytes > 0 ? small_bytes_owed_ / window_bytes : block_per_window;
  for (const auto& [key, tally] : window_) {
    if (key.sample.heap == Heap::Normal) {
      totals_[key].add(tally, scale);
    } else {
      large_in_windows_[key].add(tally, block_per_window);
    }
  }
  if (window_bytes > 0) add_spread_between_windows(window_bytes, std::exchange(small_bytes_owed_, 0));
  census_.add_window(std::exchange(window_census_, {}), scale);
  window_ = {};
}

bool AllocEstimator::correct_by_census(Profile& profile, Profile::Samples& unsampled) {
  if (census_.run_count() < least_census_runs) return false;
  std::map<Stratum, Census::Share> counted = census_.shares();
  std::map<Stratum, Amount> sampled;
  double total = 0;
  for (const auto& [key, tally] : totals_) {
    if (!key.is_small) continue;
    // Both saw the same windows, so the differences between windows cannot explain theirs.
    sampled[key.stratum] += {.value = tally.bytes, .variance = tally.within_windows()};
    counted.try_emplace(key.stratum);
    total += tally.bytes;
  }
  // The least that either side can be off by is one of its own observations.
  const double least_variance = std::pow(total / static_cast<double>(census_.run_count()), 2);
  const auto is_biased = [&](const auto& entry) {
    const Amount& by_samples = sampled[entry.first];
    const double difference = std::abs(entry.second.share * total - by_samples.value);
    const double variance =
        by_samples.variance + entry.second.variance_in_windows * total * total + least_variance;
    return difference > least_share_difference * total && difference > least_deviations * std::sqrt(variance);
  };
  if (std::ranges::none_of(counted, is_biased)) return false;

  for (auto& [key, tally] : totals_) {
    if (!key.is_small || tally.bytes <= 0) continue;
    const Census::Share& share = counted[key.stratum];
    const double part = tally.bytes / sampled[key.stratum].value;
    Tally corrected;
    corrected.add(tally, part * share.share * total / tally.bytes);
    // The samples now only divide a stratum among its stacks.
    corrected.between_windows = (1 - part) * corrected.variance() +
                                part * (share.variance * total * total + share.share * least_variance);
    corrected.squares = corrected.seen;
    tally = corrected;
  }
  for (const auto& [stratum, share] : counted) {
    if (sampled[stratum].value > 0 || share.share == 0) continue;
    const double bytes = share.share * total;
    add_unsampled(profile, unsampled, stratum.type, Heap::Normal,
                  {bytes, bytes / share.bytes_per_object,
                   share.variance * total * total + share.share * least_variance});
  }
  return true;
}

Estimate AllocEstimator::complete(Profile& profile, double worth) {
  const double sampled = small_bytes_in(watched_);
  const double scale = sampled > 0 && watched_small_bytes_ > 0 ? worth * watched_small_bytes_ / sampled : 1;
  for (; !watched_.empty(); watched_.erase(watched_.begin())) {
    const auto& [key, tally] = *watched_.begin();
    totals_[key].add(tally, key.sample.heap == Heap::Normal ? scale : 1);
  }

  Estimate estimate{.effective_windows =
                        gapped_bytes_ * gapped_bytes_ / std::max(gapped_bytes_squared_, 1.0)};
  estimate.paired = std::move(paired_);
  double large_bytes = 0;
  for (const auto& [key, tally] : large_in_windows_) large_bytes += tally.bytes;
  for (const auto& [key, tally] : large_in_windows_) totals_[key].add(tally, large_bytes_owed_ / large_bytes);
  const FrameId no_type = profile.intern(Frame{.name = "[unknown type]", .kind = FrameKind::Type});
  if (large_bytes == 0)
    add_unsampled(profile, estimate.rows, no_type, Heap::Large, {.value = large_bytes_owed_});
  add_unsampled(profile, estimate.rows, no_type, Heap::Normal, {.value = small_bytes_owed_});

  estimate.by_census = correct_by_census(profile, estimate.rows);
  for (const auto& [key, tally] : totals_) {
    if (tally.bytes > 0) estimate.rows[key.sample] += {tally.bytes, tally.objects, tally.variance()};
  }
  *this = {};
  return estimate;
}

}  // namespace clrprobe
