#include "profile/wait_rows.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"

namespace clrprobe {
namespace {

constexpr std::array<std::pair<const char*, double PoolHealth::*>, 7> pool_figures{{
    {"pool_first_workers", &PoolHealth::first_workers},
    {"pool_workers", &PoolHealth::workers},
    {"pool_blocked_workers", &PoolHealth::blocked},
    {"pool_queued", &PoolHealth::queued},
    {"pool_queue_looks", &PoolHealth::queue_looks},
    {"pool_starved_looks", &PoolHealth::starved_looks},
    {"pool_behind_looks", &PoolHealth::behind_looks},
}};

std::string_view label_of(const Labels& labels, const char* name) {
  const auto found = labels.find(name);
  return found == labels.end() ? std::string_view() : found->second;
}

}  // namespace

PoolHealth PoolHealth::of(const ProfileInfo& info) {
  PoolHealth pool;
  for (const auto& [name, field] : pool_figures) pool.*field = figure_of(info, name);
  return pool;
}

void PoolHealth::for_each_figure(const std::function<void(const char*, double)>& visit) const {
  for (const auto& [name, field] : pool_figures) visit(name, this->*field);
}

void PoolHealth::add_look(size_t workers_now, size_t blocked_now, std::optional<uint64_t> queued_now) {
  if (first_workers < 0) first_workers = static_cast<double>(workers_now);
  const bool is_starved_now = queued_now > 0 && blocked_now > 0 && 4 * blocked_now >= 3 * workers_now;
  queue_looks += queued_now.has_value();
  starved_looks += is_starved_now;
  behind_looks += queued_now > workers_now;
  if (is_starved() && !is_starved_now) return;
  workers = static_cast<double>(workers_now);
  blocked = static_cast<double>(blocked_now);
  if (queued_now) queued = static_cast<double>(*queued_now);
}

std::vector<WaitRow> wait_rows_of(const Profile& profile) {
  std::map<std::tuple<bool, std::string, Place>, WaitRow> gathered;
  const auto duration_ns = static_cast<double>(std::max<uint64_t>(profile.info.duration_ns, 1));
  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    if (key.stack == empty_stack) continue;
    const Labels& labels = profile.labels(key.labels);
    WaitRow found{label_of(labels, waiter_label) == await_waiter,
                  frame_label(profile.frame(profile.leaf(key.stack))), place_of(profile, key.stack)};
    WaitRow& row = gathered.try_emplace({found.is_await, found.call, found.place}, found).first->second;
    row.now += amount.count;
    row.average += amount.value / duration_ns;
    if (label_of(labels, waiter_label) == worker_waiter) row.average_workers += amount.value / duration_ns;
    const double longest_ns =
        static_cast<double>(parse_unsigned(label_of(labels, longest_label)).value_or(0)) * ns_per_ms;
    const std::string_view holder = label_of(labels, lock_holder_label);
    if (!holder.empty() && (row.holder.empty() || longest_ns > row.longest_ns))
      row.holder = printable(holder);
    row.longest_ns = std::max(row.longest_ns, longest_ns);
  }
  std::vector<WaitRow> rows;
  rows.reserve(gathered.size());
  for (auto& [key, row] : gathered) rows.push_back(std::move(row));
  std::ranges::stable_sort(rows, std::greater(), [](const WaitRow& row) {
    return std::pair(!row.is_await, row.now + row.average);
  });
  return rows;
}

std::vector<DeadlockedThread> deadlocks_of(const Profile& profile) {
  std::vector<DeadlockedThread> threads;
  for (const auto* sample : profile.ordered_samples()) {
    const SampleKey& key = sample->first;
    if (const auto holder = parse_unsigned(label_of(profile.labels(key.labels), deadlock_label)))
      threads.push_back(
          {profile.thread(key.thread).tid, static_cast<uint32_t>(*holder), place_of(profile, key.stack)});
  }
  return threads;
}

}  // namespace clrprobe
