#include "profile/comparison.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "profile/kinds.h"
#include "profile/views.h"

namespace clrprobe {

Comparison::Comparison(const Profile& before, const Profile& after)
    : before_info_(before.info), after_info_(after.info) {
  if (value_type_of(before.info) != value_type_of(after.info) || before.info.kind != after.info.kind) {
    throw Error(fmt::format("cannot compare a recording of {} with one of {}", value_type_of(before.info),
                            value_type_of(after.info)),
                "give two recordings made by the same command, in the same format");
  }
  both_.info.kind = after.info.kind;
  both_.info.sample_type = after.info.sample_type;
  both_.info.frame_kinds_guessed = before.info.frame_kinds_guessed || after.info.frame_kinds_guessed;
  both_.info.decimals = std::max(before.info.decimals, after.info.decimals);
  both_.intern(Thread{before_thread, "before"});
  both_.intern(Thread{after_thread, "after"});
  std::unordered_map<std::string, FrameId> by_label;
  merge(after, after_thread, by_label);
  merge(before, before_thread, by_label);
}

void Comparison::merge(const Profile& profile, ThreadId thread,
                       std::unordered_map<std::string, FrameId>& by_label) {
  const std::vector<StackId> stacks = both_.copy_stacks(profile, [&](const Frame& frame) {
    const auto [it, is_new] = by_label.try_emplace(frame_label(frame));
    if (is_new) it->second = both_.intern(frame);
    return it->second;
  });
  const double scale = is_per_second() ? static_cast<double>(ns_per_second) / profile.info.duration_ns : 1;
  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    Labels labels = profile.labels(key.labels);
    std::erase_if(labels, [](const auto& label) { return label.first != endpoint_label; });
    both_.add({.stack = stacks[key.stack], .thread = thread, .labels = both_.intern(labels)},
              amount.times(scale));
  }
  total_margin_ = std::hypot(total_margin_, profile.total().margin() * scale);
}

std::vector<Change> Comparison::changes(Grouping grouping) const {
  const Summary summary(both_);
  std::unordered_map<uint32_t, Change> by_id;
  for (const ThreadId thread : {before_thread, after_thread}) {
    for (const Row& row : summary.rows(grouping, thread)) {
      Change& change = by_id.try_emplace(row.id, Change{row.id}).first->second;
      (thread == before_thread ? change.before : change.after) = row.amount.value;
      change.margin = std::hypot(change.margin, row.amount.margin());
    }
  }
  std::vector<Change> result;
  result.reserve(by_id.size());
  for (auto& [id, change] : by_id) {
    // Equal sums taken in different orders differ in their last bits.
    if (std::abs(change.delta()) < change.before * 1e-12) change.after = change.before;
    result.push_back(change);
  }
  std::sort(result.begin(), result.end(), [](const Change& a, const Change& b) {
    return std::pair(-std::abs(a.delta()), a.id) < std::pair(-std::abs(b.delta()), b.id);
  });
  return result;
}

Change Comparison::total() const {
  Change total{.margin = total_margin_};
  for (const auto& [key, amount] : both_.samples()) {
    (key.thread == before_thread ? total.before : total.after) += amount.value;
  }
  if (std::abs(total.delta()) < total.before * 1e-12) total.after = total.before;
  return total;
}

}  // namespace clrprobe
