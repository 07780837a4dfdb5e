#include "profile/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <set>
#include "profile/kinds.h"

namespace clrprobe {
namespace {

// Each distinct one, in the order of its first appearance.
std::string joined(const std::vector<Profile>& parts, std::string ProfileInfo::*field) {
  std::vector<std::string_view> distinct;
  for (const Profile& part : parts) {
    const std::string& text = part.info.*field;
    if (!text.empty() && std::ranges::count(distinct, text) == 0) distinct.push_back(text);
  }
  return fmt::to_string(fmt::join(distinct, "; "));
}

// One that does not hold for all says for which.
std::vector<std::string> merged_notes(const std::vector<Profile>& parts) {
  constexpr size_t max_listed = 8;
  std::vector<std::string> notes;
  std::map<std::string, std::vector<uint32_t>> holders;
  for (const Profile& part : parts) {
    for (const std::string& note : part.info.notes) {
      if (holders[note].empty()) notes.push_back(note);
      holders[note].push_back(part.info.pid);
    }
  }
  for (std::string& note : notes) {
    const std::vector<uint32_t>& pids = holders[note];
    if (pids.size() == parts.size()) continue;
    note = pids.size() > max_listed
               ? fmt::format("{} processes: {}", pids.size(), note)
               : fmt::format("process{} {}: {}", pids.size() > 1 ? "es" : "", fmt::join(pids, ", "), note);
  }
  return notes;
}

}  // namespace

Quality& operator+=(Quality& sum, const Quality& more) {
  for (const auto& [name, field] : quality_fields) sum.*field += more.*field;
  return sum;
}

Profile merge_processes(std::vector<Profile> parts) {
  Profile whole;
  ProfileInfo& info = whole.info = parts.front().info;
  info.runtime = joined(parts, &ProfileInfo::runtime);
  info.route = joined(parts, &ProfileInfo::route);
  info.why_physical = joined(parts, &ProfileInfo::why_physical);
  info.notes = merged_notes(parts);
  info.quality = {};
  info.cost_ns = 0;
  info.figures.clear();

  uint64_t end_unix_ns = 0;
  for (Profile& each : parts) {
    // Each is freed as soon as it is copied.
    const Profile part = std::move(each);
    info.quality += part.info.quality;
    info.cost_ns += part.info.cost_ns;
    for (const auto& [name, value] : part.info.figures) info.figures[name] += value;
    info.is_total_counted &= part.info.is_total_counted;
    info.are_lines_implied |= part.info.are_lines_implied;
    info.assemblies.insert(part.info.assemblies.begin(), part.info.assemblies.end());
    info.start_unix_ns = std::min(info.start_unix_ns, part.info.start_unix_ns);
    end_unix_ns = std::max(end_unix_ns, part.info.start_unix_ns + part.info.duration_ns);

    KeyCopier copy(part, whole);
    for (const auto* sample : part.ordered_samples()) {
      SampleKey key = copy(sample->first);
      Labels labels = whole.labels(key.labels);
      labels.insert({{pid_label, std::to_string(part.info.pid)}, {program_label, part.info.program}});
      key.labels = whole.intern(labels);
      whole.add(key, sample->second);
    }
  }
  info.duration_ns = end_unix_ns - info.start_unix_ns;
  return whole;
}

size_t count_processes(const Profile& profile) {
  std::set<LabelsId> used;
  for (const auto& [key, amount] : profile.samples()) used.insert(key.labels);
  std::set<std::string> processes;
  for (const LabelsId id : used) processes.insert(profile.process_label(id));
  return processes.size();
}

}  // namespace clrprobe
