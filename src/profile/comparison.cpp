#include "profile/comparison.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "profile/foreground.h"
#include "profile/kinds.h"
#include "profile/views.h"

namespace clrprobe {

static Basis basis_for(const ProfileInfo& before, const ProfileInfo& after, std::optional<Basis> chosen) {
  const bool has_rates = before.duration_ns > 0 && after.duration_ns > 0;
  if (chosen == Basis::Rates && !has_rates)
    throw Error("rates cannot be compared, since a file does not give its duration",
                "save both recordings as .pb.gz, or use --compare totals", ExitStatus::Usage);
  // A job that does twice the work in twice the time has the same rates.
  return chosen.value_or(has_rates && !(before.exit_status && after.exit_status) ? Basis::Rates
                                                                                 : Basis::Totals);
}

Comparison::Comparison(const Profile& before, const Profile& after, const ComparisonOptions& options)
    : basis_(basis_for(before.info, after.info, options.basis)),
      matches_lines_(options.matches_lines),
      before_(in_common_terms(before)),
      after_(in_common_terms(after)),
      jit_share_before_(large_jit_share(before)),
      jit_share_after_(large_jit_share(after)) {
  if (value_type_of(before.info) != value_type_of(after.info) || before.info.kind != after.info.kind) {
    throw Error(fmt::format("cannot compare a recording of {} with one of {}", value_type_of(before.info),
                            value_type_of(after.info)),
                "give two recordings made by the same command, in the same format");
  }
  both_.info.kind = after.info.kind;
  both_.info.sample_type = after.info.sample_type;
  both_.info.frame_kinds_guessed = before.info.frame_kinds_guessed || after.info.frame_kinds_guessed;
  both_.info.decimals = std::max(before.info.decimals, after.info.decimals);
  both_.info.mine = after.info.mine;
  before_.info.frame_kinds_guessed = after_.info.frame_kinds_guessed = both_.info.frame_kinds_guessed;
  both_.intern(Thread{before_thread, "before"});
  both_.intern(Thread{after_thread, "after"});
  std::unordered_map<std::string, FrameId> by_label;
  merge(after_, after_thread, by_label);
  merge(before_, before_thread, by_label);
}

Profile Comparison::in_common_terms(const Profile& profile) const {
  Profile result;
  result.info = profile.info;
  const std::vector<StackId> stacks = result.copy_stacks(profile, [&](Frame frame) {
    // Its number tells only how many were made before it.
    if (frame.name.starts_with("lambda_method")) frame.name = "lambda_method";
    frame.is_inferred = false;
    return result.intern(frame);
  });
  const double scale = is_per_second() ? static_cast<double>(ns_per_second) / accrual_ns(profile.info) : 1;
  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    Labels labels = profile.labels(key.labels);
    std::erase_if(labels, [](const auto& label) { return label.first != endpoint_label; });
    result.add({.stack = stacks[key.stack], .labels = result.intern(labels)}, amount.times(scale));
  }
  return result;
}

void Comparison::merge(const Profile& profile, ThreadId thread,
                       std::unordered_map<std::string, FrameId>& by_label) {
  const std::vector<StackId> stacks = both_.copy_stacks(profile, [&](Frame frame) {
    if (!matches_lines_ && !frame.name.empty()) {
      frame.name = method_name(frame);
      frame.file.clear();
      frame.line = 0;
      frame.il_offset = -1;
    }
    const auto [it, is_new] = by_label.try_emplace(frame_label(frame));
    if (is_new) it->second = both_.intern(frame);
    return it->second;
  });
  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    both_.add(
        {.stack = stacks[key.stack], .thread = thread, .labels = both_.intern(profile.labels(key.labels))},
        amount);
  }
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
  for (const auto& [id, change] : by_id) result.push_back(change.rounded());
  std::sort(result.begin(), result.end(), [](const Change& a, const Change& b) {
    return std::pair(-std::abs(a.delta()), a.id) < std::pair(-std::abs(b.delta()), b.id);
  });
  return result;
}

}  // namespace clrprobe
