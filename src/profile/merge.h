#pragma once

#include <set>
#include <vector>

#include "profile/profile.h"

namespace clrprobe {

// Makes one profile of many. Each sample is labelled with its process, and the first part gives the whole its
// name.
class Merger {
 public:
  // Over hours, threads come and go by the thousand, and only their names tell anything.
  explicit Merger(bool keeps_thread_ids = true) : keeps_thread_ids_(keeps_thread_ids) {}

  void add(const Profile& part, const Labels& more = {});
  Profile finish();

 private:
  void add_info(const ProfileInfo& info);
  std::vector<std::string> merged_notes() const;

  bool keeps_thread_ids_;
  Profile whole_;
  uint64_t end_unix_ns_ = 0;
  std::set<uint32_t> pids_;
  std::vector<std::string> notes_;
  std::map<std::string, std::set<uint32_t>> holders_of_notes_;
  size_t further_notes_ = 0;
};

// One profile of several processes over the same time.
Profile merge_processes(std::vector<Profile> parts);

// With those that name the profile's process, unless they name another.
Labels labels_with_process(const Profile& profile, LabelsId id);

// How many processes have samples in it.
size_t count_processes(const Profile& profile);

Quality& operator+=(Quality& sum, const Quality& more);

}  // namespace clrprobe
