#include "tracing/alloc/blend.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace clrprobe {
namespace {

// A difference counts as bias by as much as it exceeds this many standard deviations.
constexpr double bias_deviations = 2.5;

// A type and the method that allocated it.
using Origin = std::pair<FrameId, FrameId>;

struct OriginAmounts {
  Amount by_refills;
  Amount by_ticks;
};

Origin origin_of(const Profile& profile, StackId stack) {
  return {profile.leaf(stack), profile.leaf(profile.caller(stack))};
}

double weight_of_refills(const std::map<Origin, OriginAmounts>& origins, double windows) {
  Amount refills;
  Amount ticks;
  for (const auto& [origin, amounts] : origins) {
    refills += amounts.by_refills;
    ticks += amounts.by_ticks;
  }
  if (ticks.value <= 0 || refills.value <= 0) return ticks.value <= 0 ? 1 : 0;

  // A variance taken from few windows may be far too low, as Student's t allows for.
  const double doubt = std::pow(1 + 5 / windows, 2);
  double squared_bias = 0;
  for (const auto& [origin, amounts] : origins) {
    // A row that one route never met has no variance of its own, so it gets that route's usual one.
    const double size = std::max(amounts.by_refills.value, amounts.by_ticks.value);
    const auto variance = [size](const Amount& row, const Amount& all) {
      return row.value > 0 ? row.variance : size * all.variance / all.value;
    };
    const double noise = doubt * variance(amounts.by_refills, refills) + variance(amounts.by_ticks, ticks);
    const double difference = amounts.by_refills.value - amounts.by_ticks.value;
    squared_bias += std::max(difference * difference - bias_deviations * bias_deviations * noise, 0.0);
  }
  const double tick_error = ticks.variance + squared_bias;
  return tick_error > 0 ? tick_error / (tick_error + doubt * refills.variance) : 0;
}

}  // namespace

Profile::Samples blend_routes(const Profile& profile, Estimate refills, Estimate ticks) {
  if (refills.effective_windows == 0) return std::move(refills.rows);
  std::map<Origin, OriginAmounts> origins;
  std::map<FrameId, Amount> types;
  for (const auto& [key, amount] : refills.rows) {
    if (key.heap != Heap::Normal) continue;
    origins[origin_of(profile, key.stack)].by_refills += amount;
    types[profile.leaf(key.stack)] += amount;
  }
  for (const auto& [key, amount] : ticks.rows) origins[origin_of(profile, key.stack)].by_ticks += amount;
  const double weight = weight_of_refills(origins, refills.effective_windows);

  // What is left of the ticks' bias is an error too; a row takes its part of its origin's.
  const auto scaled = [&](const SampleKey& key, const Amount& amount, double scale) {
    const OriginAmounts& origin = origins[origin_of(profile, key.stack)];
    const double bias = (1 - weight) * (origin.by_refills.value - origin.by_ticks.value);
    const double explained =
        (1 - weight) * (1 - weight) * (origin.by_refills.variance + origin.by_ticks.variance);
    const double blended = weight * origin.by_refills.value + (1 - weight) * origin.by_ticks.value;
    const double part = blended > 0 ? amount.value * scale / blended : 0;
    return Amount{amount.value * scale, amount.count * scale,
                  amount.variance * scale * scale + part * std::max(bias * bias - explained, 0.0)};
  };
  for (auto& [key, amount] : refills.rows) {
    if (key.heap == Heap::Normal) amount = scaled(key, amount, weight);
  }
  for (auto& [key, amount] : ticks.rows) {
    // Before .NET 6 a tick does not give the size of an array.
    const Amount& type = types[profile.leaf(key.stack)];
    if (amount.count == 0 && type.value > 0) amount.count = amount.value * type.count / type.value;
    refills.rows[key] += scaled(key, amount, 1 - weight);
  }
  std::erase_if(refills.rows, [](const auto& row) { return row.second.value < 1; });
  return std::move(refills.rows);
}

}  // namespace clrprobe
