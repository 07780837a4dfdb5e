#pragma once

#include <vector>

#include "binary/code_index.h"

namespace clrprobe {

// A place that the GC reaches about every 100 KB, just ahead of the gate that keeps GCAllocationTick from
// firing.
struct TickSite {
  uint64_t address = 0;
  Register bytes = Register::None;        // Since the last tick.
  Register generation = Register::None;   // 0, 3 for the large heap, 4 for the pinned one.
  Register object_size = Register::None;  // None where the build does not keep it.
};

// One site for workstation GC and one for server GC; none if the gate is not recognised.
// `code` is that of the file that holds the GC.
std::vector<TickSite> find_tick_sites(const CodeIndex& code);

}  // namespace clrprobe
