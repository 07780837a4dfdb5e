#include "report/overview/vital_signs.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/text.h"
#include "report/numbers.h"
#include "report/overview/diagnosis.h"
#include "report/wait_findings.h"

namespace clrprobe {
namespace {

double growth_of(const Overview& overview, uint64_t Vitals::*bytes) {
  return (static_cast<double>(overview.last.*bytes) - static_cast<double>(overview.first.*bytes)) /
         seconds_of(overview);
}

std::string with_trend(const Overview& overview, uint64_t Vitals::*bytes) {
  const double growth = growth_of(overview, bytes);
  return fmt::format("{} ({}{})", format_bytes(static_cast<double>(overview.last.*bytes)),
                     growth < 0 ? "-" : "+", format_rate(std::abs(growth), Unit::Size));
}

std::string describe_cpu(const Overview& overview) {
  std::string text = fmt::format("{:.2f} of {:g} cores", cores_used(overview), overview.last.cores);
  if (!overview.last.has_cpu_quota) return text + ", with no limit of its own";
  return fmt::format("{} that its limit allows; throttled in {} of the periods", text,
                     format_share(throttled_share(overview), 1));
}

std::string describe_memory(const Overview& overview) {
  std::string text = with_trend(overview, &Vitals::resident_bytes) + " resident";
  if (overview.last.memory_limit_bytes == 0) return text;
  return fmt::format("{}; its cgroup uses {} of {}", text,
                     format_bytes(static_cast<double>(overview.last.group_bytes)),
                     format_bytes(static_cast<double>(overview.last.memory_limit_bytes)));
}

std::string describe_pauses(const Overview& overview) {
  const PauseStatistics& pauses = overview.pauses;
  if (pauses.count() == 0) return "no collection";
  return fmt::format("paused {} of the time, {} at most; {}, {} of them full",
                     format_share(paused_share(overview), 1),
                     format_duration(static_cast<double>(pauses.max_ns())),
                     count_of(static_cast<double>(pauses.collection_count()), "collection"),
                     format_count(static_cast<double>(pauses.collections_by_generation()[2])));
}

// For a kind that used up its part of the budget.
std::string if_cut_short(const Overview& overview, const Profile& part) {
  const bool is_short =
      static_cast<double>(part.info.duration_ns) < 0.9 * seconds_of(overview) * ns_per_second;
  return is_short
             ? fmt::format(" (in the first {})", format_duration(static_cast<double>(part.info.duration_ns)))
             : "";
}

}  // namespace

std::vector<std::string> notes_of(const Overview& overview) {
  std::vector<std::string> notes = overview.info.notes;
  for (const auto& [part, profile] : overview.parts) {
    // The notes of the others are about precision, which their own tabs state.
    if (part != Part::Waits && part != Part::Leaks && (part != Part::Alloc || overview.part(Part::Leaks)))
      continue;
    for (const std::string& note : profile.info.notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  if (!overview.info.why_physical.empty())
    notes.push_back("stacks are physical, and have no endpoints: " + overview.info.why_physical);
  return notes;
}

Heading heading_of(const Overview& overview) {
  Heading heading = heading_of(overview.info, "Overview");
  const auto add = [&](const char* name, const std::string& text) { heading.facts.push_back({name, text}); };
  add("CPU", describe_cpu(overview));
  add("Memory", describe_memory(overview));
  if (overview.last.heap_bytes > 0)
    add("Heap", fmt::format("{}, of which {} have survived a collection",
                            format_bytes(static_cast<double>(overview.last.heap_bytes)),
                            with_trend(overview, &Vitals::old_heap_bytes)));
  if (const Profile* part = overview.part(Part::Alloc))
    add("Allocates", format_rate(per_second(*part, part->total().value), Unit::Size));
  if (overview.part(Part::InducedCollections)) add("GC", describe_pauses(overview));
  if (const Profile* part = overview.part(Part::Waits)) add("Pool", describe_pool(part->info));
  if (const Profile* part = overview.part(Part::Exceptions))
    add("Throws",
        format_rate(per_second(*part, part->total().value), Unit::Count) + if_cut_short(overview, *part));
  if (const Profile* part = overview.part(Part::Locks)) {
    add("Locks",
        fmt::format("{} waits; {:.2f} threads wait on average{}",
                    format_rate(per_second(*part, part->total().count), Unit::Count),
                    per_second(*part, part->total().value) / ns_per_second, if_cut_short(overview, *part)));
  }
  for (const std::string& note : notes_of(overview)) heading.facts.push_back({"Note", printable(note), true});
  return heading;
}

Json vital_figures(const Overview& overview) {
  Json figures = Json::object();
  const auto add = [&](const char* name, double value) { figures[name] = std::round(value * 1000) / 1000; };
  add("cpu_cores", cores_used(overview));
  add("cpu_limit_cores", overview.last.cores);
  add("throttled_share", throttled_share(overview));
  figures["resident_bytes"] = overview.last.resident_bytes;
  add("resident_bytes_per_second", growth_of(overview, &Vitals::resident_bytes));
  if (overview.last.memory_limit_bytes > 0) figures["memory_limit_bytes"] = overview.last.memory_limit_bytes;
  if (overview.last.heap_bytes > 0) {
    figures["heap_bytes"] = overview.last.heap_bytes;
    figures["survived_heap_bytes"] = overview.last.old_heap_bytes;
    add("survived_heap_bytes_per_second", growth_of(overview, &Vitals::old_heap_bytes));
  }
  if (const Profile* part = overview.part(Part::Alloc))
    add("allocated_bytes_per_second", per_second(*part, part->total().value));
  if (overview.part(Part::InducedCollections)) {
    add("paused_share", paused_share(overview));
    figures["longest_pause_ns"] = overview.pauses.max_ns();
    figures["collections"] = overview.pauses.collections_by_generation();
  }
  if (const Profile* part = overview.part(Part::Waits)) {
    const PoolHealth pool = PoolHealth::of(part->info);
    figures["pool_workers"] = std::lround(pool.workers);
    figures["pool_blocked_workers"] = std::lround(pool.blocked);
    if (pool.queue_looks > 0) figures["pool_queued"] = std::lround(pool.queued);
  }
  if (const Profile* part = overview.part(Part::Exceptions))
    add("throws_per_second", per_second(*part, part->total().value));
  if (const Profile* part = overview.part(Part::Locks)) {
    add("lock_waits_per_second", per_second(*part, part->total().count));
    add("lock_waiters", per_second(*part, part->total().value) / ns_per_second);
  }
  return figures;
}

}  // namespace clrprobe
