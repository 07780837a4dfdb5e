#include "report/overview/diagnosis.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "profile/foreground.h"
#include "profile/leak_rows.h"
#include "profile/views.h"
#include "report/numbers.h"
#include "report/wait_findings.h"

namespace clrprobe {
namespace {

// docs/overview.md lists these.
constexpr double least_blocked_workers = 0.5;
constexpr double least_lock_waiters = 0.5;
constexpr double least_semaphore_awaits = 2;
constexpr uint64_t least_induced_collections = 2;
constexpr double least_leak_bytes_per_second = 50e3;
constexpr double least_native_bytes_per_second = 2e6;
constexpr double least_throws_per_second = 100;
constexpr double least_large_bytes_per_second = 10e6;
constexpr double least_hot_cores = 0.4;
constexpr double least_paused_share = 0.1;
constexpr double least_bytes_per_second_and_core = 500e6;
constexpr double least_throttled_share = 0.1;
constexpr double nearly_all = 0.9;

using Found = std::optional<Problem>;

std::string byte_rate(double per_second) {
  return format_rate(per_second, Unit::Size);
}

Place place_or_none(const std::vector<PlaceRow>& rows) {
  return rows.empty() ? Place() : rows.front().place;
}

std::string describe_wait(const WaitRow& row) {
  return fmt::format("{:.1f} {} on average wait for {}", row.average, row.is_await ? "awaits" : "threads",
                     row.call == lock_wait ? "a lock" : row.call);
}

template <typename Value>
std::optional<WaitRow> largest_wait(const Profile& waits, Value value) {
  const std::vector<WaitRow> rows = wait_rows_of(waits);
  const auto largest = std::ranges::max_element(rows, {}, value);
  return largest != rows.end() && value(*largest) > 0 ? std::optional(*largest) : std::nullopt;
}

Found check_deadlock(const Overview& /*overview*/, const Profile& waits) {
  const auto threads = deadlocks_of(waits);
  if (threads.empty()) return {};
  Problem problem{"deadlock",
                  fmt::format("Deadlock: {} wait for each other's locks",
                              count_of(static_cast<double>(threads.size()), "thread")),
                  threads.front().place,
                  {},
                  "waits"};
  for (const auto& [tid, holder, place] : threads)
    problem.details.push_back(
        fmt::format("thread {} waits in {} for a lock that thread {} holds", tid, place.method, holder));
  return problem;
}

Found check_pool(const Overview& /*overview*/, const Profile& waits) {
  const auto row = largest_wait(
      waits, [](const WaitRow& each) { return each.call == runtime_wait ? 0 : each.average_workers; });
  if (PoolHealth::of(waits.info).is_starved())
    return Problem{"pool_starved", "Thread pool starved: " + describe_pool(waits.info),
                   row.value_or(WaitRow()).place,
                   row ? std::vector{describe_wait(*row)} : std::vector<std::string>(), "waits"};
  const auto on_task = largest_wait(
      waits, [](const WaitRow& each) { return each.call.starts_with("Task.") ? each.average_workers : 0; });
  if (!on_task || on_task->average_workers < least_blocked_workers) return {};
  return Problem{"sync_over_async",
                 "Sync over async: workers of the pool block on tasks",
                 on_task->place,
                 {describe_wait(*on_task)},
                 "waits"};
}

Found check_induced(const Overview& overview, const Profile& requests) {
  if (overview.induced_collections < least_induced_collections) return {};
  return Problem{
      "induced_collections",
      fmt::format("GC.Collect was called {} times",
                  format_count(static_cast<double>(overview.induced_collections))),
      place_or_none(rows_by_place(requests)),
      {fmt::format("the program was paused {} of the time", format_share(paused_share(overview), 1))},
      "gc --lines"};
}

// What is made all through the recording is half of it old on average. A cache that was filled once is older,
// and work in progress younger.
template <typename IsProven>
std::optional<std::pair<Leak, Place>> steady_leak(const Profile& profile, IsProven is_proven) {
  const Profile view = view_of(profile, Stacks::Logical);
  std::map<std::string, Leak> by_place;
  // Whether a collection has come by yet makes no difference to what is reachable.
  for (const Leak& leak : leaks_of(view, 0)) {
    const auto [entry, is_new] = by_place.try_emplace(leak.made_at + leak.type, leak);
    Leak& sum = entry->second;
    if (is_new) continue;
    sum.age_ns = (sum.age_ns * sum.amount.value + leak.age_ns * leak.amount.value) /
                 (sum.amount.value + leak.amount.value);
    sum.amount += leak.amount;
  }
  const Leak* largest = nullptr;
  for (const auto& [place, leak] : by_place) {
    const double age = leak.age_ns / static_cast<double>(profile.info.duration_ns);
    // Where there were only a few spells, all that they saw may be old.
    const bool is_steady =
        (age > 0.25 && age < 0.75) || (age > 0.25 && figure_of(profile.info, "spells") > 0);
    if (is_steady && is_proven(leak, place_of(view, leak.stack)) &&
        (!largest || leak.amount.value > largest->amount.value))
      largest = &leak;
  }
  return largest ? std::optional(std::pair(*largest, place_of(view, largest->stack))) : std::nullopt;
}

bool surely_grows(const Profile& profile, const Leak& leak) {
  return per_second(profile, leak.amount.value - leak.amount.margin()) >= least_leak_bytes_per_second;
}

// Then malloc was watched only in spells, which may have missed a leak.
bool has_unexplained_native_growth(const Profile& leaks) {
  return figure_of(leaks.info, "spells") > 0 &&
         per_second(leaks, figure_of(leaks.info, "native_growth_bytes")) >= least_leak_bytes_per_second;
}

Found check_managed_leak(const Overview& /*overview*/, const Profile& leaks) {
  const auto found =
      steady_leak(leaks, [&](const Leak& leak, const Place&) { return surely_grows(leaks, leak); });
  if (!found) return {};
  const auto& [leak, place] = *found;
  return Problem{"managed_leak",
                 fmt::format("Managed leak: +{} of {} stays alive",
                             byte_rate(per_second(leaks, leak.amount.value)), leak.type),
                 place,
                 {leak.held_by.empty() ? "its holder is not known" : "held by " + leak.held_by},
                 "leaks -d 60"};
}

Found check_native_leak(const Overview& /*overview*/, const Profile& leaks) {
  const double growth = figure_of(leaks.info, "native_growth_bytes");
  // The JIT keeps some of what it takes, on behalf of no method of the user's. A rough figure needs resident
  // memory to bear it out.
  const auto is_proven = [&](const Leak& leak, const Place& place) {
    return place.is_own &&
           ((surely_grows(leaks, leak) && figure_of(leaks.info, "spells") == 0) ||
            per_second(leaks, std::min(leak.amount.value, growth)) >= 4 * least_leak_bytes_per_second);
  };
  if (const auto found = steady_leak(leaks, is_proven))
    return Problem{"native_leak",
                   fmt::format("Native leak: +{} from malloc is not freed",
                               byte_rate(per_second(leaks, found->first.amount.value))),
                   found->second,
                   {},
                   "leaks --malloc -d 60"};
  constexpr double least_seconds = 10;
  if (per_second(leaks, growth) < least_native_bytes_per_second ||
      growth < least_seconds * least_native_bytes_per_second)
    return {};
  return Problem{"native_leak",
                 fmt::format("Native memory grows by {}", byte_rate(per_second(leaks, growth))),
                 {},
                 {},
                 "leaks --malloc -d 60"};
}

Found check_exceptions(const Overview& /*overview*/, const Profile& throws) {
  const Foreground first_throws(throws);
  const double total = throws.total().value;
  if (per_second(throws, total) < least_throws_per_second || total < least_throws_per_second) return {};
  const PlaceRow top = rows_by_place(first_throws.shown()).front();
  return Problem{"exception_storm",
                 fmt::format("Exception storm: {} throws a second", format_count(per_second(throws, total))),
                 top.place,
                 {fmt::format("{} of the exceptions begin there, mostly {}",
                              format_share(top.amount.value, first_throws.shown().total().value), top.type)},
                 "exceptions -d 10"};
}

Found check_large_objects(const Overview& overview, const Profile& allocations) {
  const auto rows = rows_by_place(allocations, false, Heap::Large);
  double bytes = 0;
  for (const PlaceRow& row : rows) bytes += row.amount.value;
  if (per_second(allocations, bytes) < least_large_bytes_per_second) return {};
  return Problem{
      "large_object_churn",
      fmt::format("Large-object churn: {} of objects of 85 kB or more",
                  byte_rate(per_second(allocations, bytes))),
      rows.front().place,
      {fmt::format("mostly {}; they caused {}", rows.front().type,
                   count_of(static_cast<double>(overview.large_object_collections), "full collection"))},
      "alloc -d 10"};
}

Found check_semaphores(const Overview& /*overview*/, const Profile& waits) {
  const auto row = largest_wait(waits, [](const WaitRow& each) {
    if (each.call == semaphore_await) return each.average / least_semaphore_awaits;
    return each.call == "SemaphoreSlim.Wait" ? each.average_workers / least_lock_waiters : 0;
  });
  // One consumer that waits for work is no queue.
  if (!row || row->average < (row->is_await ? least_semaphore_awaits : least_lock_waiters) ||
      (row->place.endpoint.empty() && row->is_await && row->average < 5 * least_semaphore_awaits))
    return {};
  return Problem{
      "contended_semaphore", "Contended semaphore: " + describe_wait(*row), row->place, {}, "waits"};
}

Found check_locks(const Overview& overview, const Profile& waits) {
  const auto row = largest_wait(waits, [](const WaitRow& each) {
    return each.call == lock_wait || each.call == "ReaderWriterLockSlim" ? each.average : 0;
  });
  if (row && row->average >= least_lock_waiters)
    return Problem{"contended_lock", "Contended lock: " + describe_wait(*row), row->place,
                   row->holder.empty() ? std::vector<std::string>() : std::vector{"held by " + row->holder},
                   "locks -d 10"};
  // Waits that are shorter than a look show only to the probes.
  const Profile* locks = overview.part(Part::Locks);
  const auto rows = locks ? rows_by_place(*locks) : std::vector<PlaceRow>();
  const double waiters = rows.empty() ? 0 : per_second(*locks, rows.front().amount.value) / ns_per_second;
  if (waiters < least_lock_waiters) return {};
  return Problem{"contended_lock",
                 fmt::format("Contended lock: {:.1f} threads on average wait for it", waiters),
                 rows.front().place,
                 {},
                 "locks -d 10"};
}

Found check_hot_code(const Overview& overview, const Profile& cpu) {
  for (const PlaceRow& row : rows_by_place(cpu, true)) {
    const double cores = per_second(cpu, row.amount.value) / ns_per_second;
    if (cores < least_hot_cores * std::min(overview.last.cores, 1.0) ||
        row.amount.value < cpu.total().value / 4)
      break;
    if (row.place.is_own)
      return Problem{"hot_code",
                     fmt::format("Hot code: one method takes {:.1f} cores, {} of the process's CPU time",
                                 cores, format_share(row.amount.value, cpu.total().value)),
                     row.place,
                     {},
                     "cpu -d 10"};
  }
  return {};
}

Place top_allocator(const Overview& overview) {
  const Profile* allocations = overview.part(Part::Alloc);
  return allocations ? place_or_none(rows_by_place(*allocations)) : Place();
}

Found check_pauses(const Overview& overview, const Profile& /*requests*/) {
  if (paused_share(overview) < least_paused_share) return {};
  return Problem{
      "gc_pauses",
      fmt::format("The GC pauses the program {} of the time", format_share(paused_share(overview), 1)),
      overview.induced_collections >= least_induced_collections ? Place() : top_allocator(overview),
      {},
      "gc"};
}

Found check_allocation(const Overview& overview, const Profile& allocations) {
  const double rate = per_second(allocations, allocations.total().value);
  if (rate < least_bytes_per_second_and_core * std::max(cores_used(overview), 1.0)) return {};
  return Problem{
      "high_allocation", "High allocation: " + byte_rate(rate), top_allocator(overview), {}, "alloc -d 10"};
}

Found check_cpu_limit(const Overview& overview, const Profile& cpu) {
  const bool is_throttled = throttled_share(overview) >= least_throttled_share;
  if (!is_throttled && cores_used(overview) < nearly_all * overview.last.cores) return {};
  return Problem{"cpu_limit",
                 is_throttled ? fmt::format("Throttled by its CPU limit in {} of the periods",
                                            format_share(throttled_share(overview), 1))
                              : fmt::format("It uses all of its {:g} cores", overview.last.cores),
                 place_or_none(rows_by_place(cpu, true)),
                 {},
                 "cpu -d 10"};
}

Found check_memory_limit(const Overview& overview, const Profile& /*cpu*/) {
  const auto limit = static_cast<double>(overview.last.memory_limit_bytes);
  const auto used = static_cast<double>(overview.last.group_bytes);
  if (limit == 0 || used < nearly_all * limit) return {};
  return Problem{"memory_limit",
                 fmt::format("Near its memory limit: {} of {}", format_bytes(used), format_bytes(limit)),
                 {},
                 {},
                 "heap"};
}

struct Check {
  std::string_view subject;
  Part needs;
  Found (*run)(const Overview&, const Profile&);
};

// Worst first: what stops the service, then what will, then what slows it. A cause goes before its symptoms.
constexpr std::array<Check, 14> checks{{
    {"deadlocks", Part::Waits, check_deadlock},
    {"the thread pool", Part::Waits, check_pool},
    {"managed leaks", Part::Leaks, check_managed_leak},
    {"native leaks", Part::NativeLeaks, check_native_leak},
    {"the memory limit", Part::Waits, check_memory_limit},
    {"GC.Collect", Part::InducedCollections, check_induced},
    {"exceptions", Part::Exceptions, check_exceptions},
    {"large objects", Part::Alloc, check_large_objects},
    {"semaphores", Part::Waits, check_semaphores},
    {"locks", Part::Waits, check_locks},
    {"hot code", Part::Cpu, check_hot_code},
    {"GC pauses", Part::InducedCollections, check_pauses},
    {"the allocation rate", Part::Alloc, check_allocation},
    {"the CPU limit", Part::Cpu, check_cpu_limit},
}};

}  // namespace

double seconds_of(const Overview& overview) {
  return static_cast<double>(std::max<uint64_t>(overview.last.time_ns - overview.first.time_ns, 1)) /
         ns_per_second;
}

double cores_used(const Overview& overview) {
  return static_cast<double>(overview.last.cpu_ns - std::min(overview.last.cpu_ns, overview.first.cpu_ns)) /
         ns_per_second / seconds_of(overview);
}

double throttled_share(const Overview& overview) {
  const uint64_t periods = overview.last.periods - overview.first.periods;
  return periods == 0
             ? 0
             : static_cast<double>(overview.last.throttled_periods - overview.first.throttled_periods) /
                   static_cast<double>(periods);
}

double paused_share(const Overview& overview) {
  return static_cast<double>(overview.pauses.total_ns()) / ns_per_second / seconds_of(overview);
}

double per_second(const Profile& profile, double value) {
  return value * ns_per_second / static_cast<double>(std::max<uint64_t>(profile.info.duration_ns, 1));
}

Diagnosis diagnose(const Overview& overview) {
  Diagnosis diagnosis;
  for (const auto& [subject, needs, run] : checks) {
    const Profile* part = overview.part(needs);
    auto problem = part ? run(overview, *part) : std::nullopt;
    // Before .NET 8 neither a lock's holder nor an await can be seen.
    const bool is_blind =
        !part || (run == check_native_leak && has_unexplained_native_growth(*part)) ||
        (!has_logical_stacks(part->info) && (run == check_deadlock || run == check_semaphores)) ||
        (run == check_pool && PoolHealth::of(part->info).queue_looks == 0 && !has_logical_stacks(part->info));
    if (problem) {
      diagnosis.problems.push_back(*std::move(problem));
    } else {
      (is_blind ? diagnosis.unknown : diagnosis.fine).push_back(subject);
    }
  }
  return diagnosis;
}

}  // namespace clrprobe
