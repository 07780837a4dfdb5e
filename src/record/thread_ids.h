#pragma once

#include <unordered_map>

#include "process/process.h"

namespace clrprobe {

// BPF gives thread ids as the target sees them; reports give them as the user does.
class ThreadIds {
 public:
  explicit ThreadIds(const Process& process) : process_(process) {}

  // 0 for a thread in another PID namespace that ended before it was looked up.
  uint32_t outer_id(uint32_t inner_id);

 private:
  const Process& process_;
  std::unordered_map<uint32_t, uint32_t> outer_by_inner_;
  std::unordered_map<uint32_t, uint32_t> inner_by_outer_;
};

}  // namespace clrprobe
