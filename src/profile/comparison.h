#pragma once

#include <vector>

#include "profile/summary.h"

namespace clrprobe {

struct Change {
  uint32_t id = 0;  // As Row::id.
  double before = 0;
  double after = 0;
  double margin = 0;  // Of the difference.

  double delta() const { return after - before; }
};

// Two recordings of one kind, their frames matched by label, their values divided by their durations.
class Comparison {
 public:
  static constexpr ThreadId before_thread = 1;
  static constexpr ThreadId after_thread = 2;

  // Throws if the two measure different things.
  Comparison(const Profile& before, const Profile& after);

  // Largest difference first, whatever its sign.
  std::vector<Change> changes(Grouping grouping) const;
  Change total() const;

  // One profile in which each recording is one thread, so that the two share their frames and stacks.
  const Profile& both() const { return both_; }
  const ProfileInfo& before_info() const { return before_info_; }
  const ProfileInfo& after_info() const { return after_info_; }
  // If either duration is unknown, the values are totals.
  bool is_per_second() const { return before_info_.duration_ns > 0 && after_info_.duration_ns > 0; }

 private:
  void merge(const Profile& profile, ThreadId thread, std::unordered_map<std::string, FrameId>& by_label);

  Profile both_;
  ProfileInfo before_info_;
  ProfileInfo after_info_;
  double total_margin_ = 0;
};

}  // namespace clrprobe
