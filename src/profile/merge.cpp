#include "profile/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "profile/kinds.h"
#include "profile/markers.h"
#include "profile/unseen_doubt.h"

namespace clrprobe {
namespace {

// Each distinct one, in the order of its first appearance.
void join_distinct(std::string& all, const std::string& text) {
  constexpr size_t max_length = 2000;
  if (text.empty() || all.size() > max_length ||
      ("; " + all + "; ").find("; " + text + "; ") != std::string::npos)
    return;
  all += all.empty() ? text : "; " + text;
}

bool has_doubt_for_unseen(const Profile& profile) {
  return profile.info.kind == ProfileKind::Alloc && profile.is_estimate();
}

}  // namespace

Quality& operator+=(Quality& sum, const Quality& more) {
  for (const auto& [name, field] : quality_fields) sum.*field += more.*field;
  return sum;
}

Labels labels_with_process(const Profile& profile, LabelsId id) {
  Labels labels = profile.labels(id);
  if (profile.info.pid != 0)
    labels.insert({{pid_label, std::to_string(profile.info.pid)}, {program_label, profile.info.program}});
  return labels;
}

void Merger::add_info(const ProfileInfo& info) {
  constexpr size_t max_notes = 40;
  ProfileInfo& sum = whole_.info;
  if (pids_.empty()) {
    sum = info;
  } else {
    for (const auto field : {&ProfileInfo::runtime, &ProfileInfo::route, &ProfileInfo::why_physical})
      join_distinct(sum.*field, info.*field);
    sum.quality += info.quality;
    sum.cost_ns += info.cost_ns;
    for (const auto& [name, value] : info.figures) {
      double& figure = sum.figures[name];
      figure = name == followed_figure ? std::max(figure, value) : figure + value;
    }
    sum.is_total_counted &= info.is_total_counted;
    sum.are_lines_implied |= info.are_lines_implied;
    sum.frame_kinds_guessed |= info.frame_kinds_guessed;
    sum.decimals = std::max(sum.decimals, info.decimals);
    sum.assemblies.insert(info.assemblies.begin(), info.assemblies.end());
    sum.start_unix_ns = std::min(sum.start_unix_ns, info.start_unix_ns);
  }
  end_unix_ns_ = std::max(end_unix_ns_, info.start_unix_ns + info.duration_ns);
  pids_.insert(info.pid);
  for (const std::string& note : info.notes) {
    if (!holders_of_notes_.contains(note) && notes_.size() == max_notes) {
      ++further_notes_;
      continue;
    }
    if (holders_of_notes_[note].empty()) notes_.push_back(note);
    holders_of_notes_[note].insert(info.pid);
  }
}

void Merger::add(const Profile& part, const Labels& more) {
  add_info(part.info);
  KeyCopier copy(part, whole_);
  std::unordered_map<LabelsId, LabelsId> copied_labels;
  // What one interval did not see may belong to rows that only others have, so the whole gets that doubt
  // anew.
  std::optional<UnseenDoubt> doubt;
  if (has_doubt_for_unseen(part)) doubt.emplace(part, part.samples());
  for (const auto* sample : part.ordered_samples()) {
    Amount amount = sample->second;
    if (doubt) doubt->add_to(sample->first, amount, -1);
    const auto& [stack, thread, heap, own_labels] = sample->first;
    const auto [labels, is_new] = copied_labels.try_emplace(own_labels);
    if (is_new) {
      Labels all = more;
      all.merge(labels_with_process(part, own_labels));
      labels->second = whole_.intern(all);
    }
    const Thread& own_thread = part.thread(thread);
    whole_.add(
        {copy({stack}).stack, whole_.intern(Thread{keeps_thread_ids_ ? own_thread.tid : 0, own_thread.name}),
         heap, labels->second},
        amount);
  }
}

// One that does not hold for all says for which.
std::vector<std::string> Merger::merged_notes() const {
  constexpr size_t max_listed = 8;
  std::vector<std::string> notes = notes_;
  for (std::string& note : notes) {
    const std::set<uint32_t>& pids = holders_of_notes_.at(note);
    if (pids.size() == pids_.size()) continue;
    note = pids.size() > max_listed
               ? fmt::format("{} processes: {}", pids.size(), note)
               : fmt::format("process{} {}: {}", pids.size() > 1 ? "es" : "", fmt::join(pids, ", "), note);
  }
  if (further_notes_ > 0) notes.push_back(fmt::format("{} more notes are left out", further_notes_));
  return notes;
}

Profile Merger::finish() {
  if (has_doubt_for_unseen(whole_)) add_doubt_for_unseen(whole_, whole_.samples());
  whole_.info.notes = merged_notes();
  whole_.info.duration_ns = end_unix_ns_ - whole_.info.start_unix_ns;
  return std::move(whole_);
}

Profile merge_processes(std::vector<Profile> parts) {
  Merger merger;
  // Each is freed as soon as it is copied.
  for (Profile& each : parts) merger.add(Profile(std::move(each)));
  return merger.finish();
}

size_t count_processes(const Profile& profile) {
  std::set<LabelsId> used;
  for (const auto& [key, amount] : profile.samples()) used.insert(key.labels);
  std::set<std::string> processes;
  for (const LabelsId id : used) processes.insert(profile.process_label(id));
  return processes.size();
}

}  // namespace clrprobe
