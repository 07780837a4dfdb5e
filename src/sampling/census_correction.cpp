#include "sampling/census_correction.h"

#include <cmath>

namespace clrprobe {

std::optional<std::map<FrameId, Amount>> correct_by_census(const Census& census, Tallies& rows) {
  constexpr double least_deviations = 3.5;
  constexpr double least_share_difference = 0.005;
  constexpr size_t least_runs = 30;
  if (census.run_count() < least_runs) return std::nullopt;
  std::map<Stratum, Census::Share> counted = census.shares();
  std::map<Stratum, Amount> sampled;
  double total = 0;
  for (const auto& [key, tally] : rows) {
    if (!key.is_small) continue;
    // Both saw the same windows, so the differences between windows cannot explain theirs.
    sampled[key.stratum] += {.value = tally.bytes, .variance = tally.within_windows()};
    counted.try_emplace(key.stratum);
    total += tally.bytes;
  }
  // The least that either side can be off by is one of its own observations.
  const double least_variance = std::pow(total / static_cast<double>(census.run_count()), 2);
  const auto is_biased = [&](const auto& entry) {
    const Amount& by_samples = sampled[entry.first];
    const double difference = std::abs(entry.second.share * total - by_samples.value);
    const double variance =
        by_samples.variance + entry.second.variance_in_windows * total * total + least_variance;
    return difference > least_share_difference * total && difference > least_deviations * std::sqrt(variance);
  };
  if (std::ranges::none_of(counted, is_biased)) return std::nullopt;

  const auto variance_of = [&](const Census::Share& share) {
    return share.variance * total * total + share.share * least_variance;
  };
  for (auto& [key, tally] : rows) {
    if (!key.is_small || tally.bytes <= 0) continue;
    const Census::Share& share = counted[key.stratum];
    const double part = tally.bytes / sampled[key.stratum].value;
    Tally scaled;
    scaled.add(tally, part * share.share * total / tally.bytes);
    // The samples now only divide a stratum among its stacks.
    tally = {.bytes = scaled.bytes,
             .objects = scaled.objects,
             .between_windows = (1 - part) * scaled.variance() + part * variance_of(share)};
  }
  std::map<FrameId, Amount> unsampled;
  for (const auto& [stratum, share] : counted) {
    if (sampled[stratum].value > 0 || share.share == 0) continue;
    const double bytes = share.share * total;
    unsampled[stratum.type] += {bytes, bytes / share.bytes_per_object, variance_of(share)};
  }
  return unsampled;
}

}  // namespace clrprobe
