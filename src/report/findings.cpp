#include "report/findings.h"

#include "profile/holders.h"
#include "profile/leak_rows.h"
#include "report/change_findings.h"
#include "report/numbers.h"
#include "report/text/table.h"
#include "report/wait_findings.h"

namespace clrprobe {
namespace {

std::string holder_text(const Holder& holder) {
  constexpr size_t type_characters = 60;
  return path_text(holder.steps) +
         (holder.type.empty() ? "" : " → " + shortened_name(holder.type, type_characters));
}

std::vector<Findings> holder_findings(const Profile& snapshot, size_t rows) {
  const double total = snapshot.total().value;
  Findings holders{"Biggest holders", {"retained", "share", "objects", "path from the root"}};
  for (const Holder& holder : biggest_holders(snapshot, rows)) {
    holders.rows.push_back({{format_bytes(holder.retained.value), format_share(holder.retained.value, total),
                             format_count(holder.retained.count), holder_text(holder)}});
  }
  return holders.rows.empty() ? std::vector<Findings>() : std::vector{holders};
}

std::vector<Findings> leak_findings(const Profile& profile, size_t rows) {
  const std::vector<std::string> headings{"growth", "alive", "95% CI", "age", "what"};
  std::vector<Findings> both{{"Allocated during the recording, and still alive", headings},
                             {"Not yet examined by a collection", headings}};
  for (const Leak& leak : leaks_of(profile, rows)) {
    Findings::Row row{{'+' + format_rate(leak.per_second, Unit::Size), format_bytes(leak.amount.value),
                       "±" + format_bytes(leak.amount.margin()), format_duration(leak.age_ns), leak.type},
                      {"made at " + leak.made_at}};
    if (!leak.held_by.empty()) row.remarks.push_back("held by " + leak.held_by);
    both[leak.is_examined ? 0 : 1].rows.push_back(std::move(row));
  }
  std::erase_if(both, [](const Findings& each) { return each.rows.empty(); });
  if (both.empty()) both.push_back({"Nothing that was sampled during the recording is still alive."});
  return both;
}

}  // namespace

std::vector<Findings> findings_of(const Profile& profile, size_t rows) {
  if (profile.info.kind == ProfileKind::Heap) return holder_findings(profile, rows);
  if (profile.info.kind == ProfileKind::Waits) return wait_findings(profile, rows);
  return profile.info.kind == ProfileKind::Leaks ? leak_findings(profile, rows) : std::vector<Findings>();
}

std::vector<Findings> findings_of(const Comparison& comparison, size_t rows) {
  if (comparison.both().info.kind != ProfileKind::Heap)
    return change_findings(comparison, usual_scope(comparison.both()), rows);
  // The growth is taken as a snapshot of its own.
  Profile growth;
  static_cast<StackTable&>(growth) = comparison.both();
  for (const auto& [key, amount] : comparison.both().samples())
    growth.add({key.stack}, amount.times(key.thread == Comparison::after_thread ? 1 : -1));
  std::erase_if(growth.samples(), [](const auto& sample) { return sample.second.value <= 0; });
  Findings holders{"What holds the growth", {"growth", "objects", "path from the root"}};
  for (const Holder& holder : biggest_holders(growth, rows)) {
    holders.rows.push_back({{'+' + format_bytes(holder.retained.value),
                             format_count(std::max(holder.retained.count, 0.0)), holder_text(holder)}});
  }
  return holders.rows.empty() ? std::vector<Findings>() : std::vector{holders};
}

}  // namespace clrprobe
