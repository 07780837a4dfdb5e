#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace clrprobe {

// What a process's control groups allow it, in either version. Each takes the text of its /proc/PID/cgroup,
// and gives nothing where there is no limit, or the group cannot be seen from here.

struct MemoryLimit {
  uint64_t limit = 0;
  uint64_t needed = 0;  // What the group uses, less the files that the kernel can drop.
};
// Of the group that has the least to spare.
std::optional<MemoryLimit> memory_limit_of(std::string_view groups, std::string_view root = "/sys/fs/cgroup");

struct CpuLimit {
  double cores = 0;
  uint64_t periods = 0;  // These two: so far.
  uint64_t throttled_periods = 0;
};
std::optional<CpuLimit> cpu_limit_of(std::string_view groups, std::string_view root = "/sys/fs/cgroup");

// How much more clrprobe can use without pushing the machine or its own group out of memory.
uint64_t spare_memory_bytes();

}  // namespace clrprobe
