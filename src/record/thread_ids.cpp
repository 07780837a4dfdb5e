#include "record/thread_ids.h"

namespace clrprobe {

uint32_t ThreadIds::outer_id(uint32_t inner_id) {
  if (process_.inner_pid() == process_.pid()) return inner_id;
  if (const auto known = outer_by_inner_.find(inner_id); known != outer_by_inner_.end()) return known->second;

  constexpr size_t max_remembered = 20'000;
  if (outer_by_inner_.size() > max_remembered) {
    outer_by_inner_.clear();
    inner_by_outer_.clear();
  }
  for (const pid_t outer : process_.thread_ids()) {
    const auto [entry, is_new] = inner_by_outer_.try_emplace(outer);
    if (is_new) entry->second = process_.inner_thread_id(outer);
    outer_by_inner_[entry->second] = outer;
  }
  return outer_by_inner_[inner_id];
}

}  // namespace clrprobe
