#pragma once

#include <cstdint>

namespace clrprobe {

// How much more clrprobe can use before the machine, or a cgroup that it is in, runs short.
uint64_t spare_memory_bytes();

}  // namespace clrprobe
