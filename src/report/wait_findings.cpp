#include "report/wait_findings.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

Findings deadlock_findings(const std::vector<DeadlockedThread>& threads) {
  Findings findings{fmt::format("DEADLOCK: {} wait for each other's locks",
                                count_of(static_cast<double>(threads.size()), "thread")),
                    {"thread", "lock held by", "where"}};
  for (const auto& [tid, holder, place] : threads)
    findings.rows.push_back({{std::to_string(tid), std::to_string(holder),
                              place.method + (place.endpoint.empty() ? "" : "   " + place.endpoint)}});
  return findings;
}

std::string pool_title(const ProfileInfo& info) {
  const PoolHealth pool = PoolHealth::of(info);
  return fmt::format("{}: {}",
                     pool.is_starved()  ? "THREAD POOL STARVED"
                     : pool.is_behind() ? "THREAD POOL BEHIND"
                                        : "Thread pool",
                     describe_pool(info));
}

}  // namespace

std::string describe_pool(const ProfileInfo& info) {
  const PoolHealth pool = PoolHealth::of(info);
  if (pool.workers == 0 && pool.queued == 0) return "no worker was seen";
  std::string text =
      fmt::format("{}, {} blocked", count_of(pool.workers, "worker"), format_count(pool.blocked));
  if (pool.queue_looks > 0) text += fmt::format(", {} queued", format_count(pool.queued));
  const double growth = (pool.workers - pool.first_workers) * ns_per_second /
                        static_cast<double>(std::max<uint64_t>(info.duration_ns, 1));
  return growth == 0 ? text
                     : fmt::format("{}, {:+.{}f} threads/s", text, growth, std::abs(growth) < 3 ? 1 : 0);
}

std::vector<Findings> wait_findings(const Profile& profile, size_t rows) {
  constexpr size_t widest_padding = 60;
  std::vector<Findings> all;
  if (const auto threads = deadlocks_of(profile); !threads.empty()) all.push_back(deadlock_findings(threads));
  Findings& waits = all.emplace_back(Findings{
      pool_title(profile.info), {"now", "average", "seen for", "for what, where, and under which endpoint"}});
  std::vector<WaitRow> found = wait_rows_of(profile);
  std::array<size_t, 2> shown{};
  std::erase_if(found, [&](const WaitRow& row) { return ++shown[row.is_await] > rows; });
  size_t call_width = 0;
  size_t place_width = 0;
  for (const WaitRow& row : found) {
    call_width = std::clamp(row.call.size(), call_width, widest_padding);
    place_width = std::clamp(row.place.method.size(), place_width, widest_padding);
  }
  for (const WaitRow& row : found) {
    const std::string place = row.place.endpoint.empty() ? row.place.method
                                                         : fmt::format("{:{}}  {}", row.place.method,
                                                                       place_width, row.place.endpoint);
    waits.rows.push_back(
        {{count_of(row.now, row.is_await ? "await" : "thread"), fmt::format("{:.1f}", row.average),
          row.longest_ns < 50e6 ? "one look" : format_duration(row.longest_ns),
          fmt::format("{:{}}  {}", row.call, call_width, place)}});
    if (!row.holder.empty()) waits.rows.back().remarks.push_back("held by " + row.holder);
  }
  if (found.empty()) all.push_back({"No thread was seen blocked, and no await of yours pending."});
  return all;
}

}  // namespace clrprobe
