#pragma once

#include <vector>

#include "binary/code_index.h"
#include "binary/value_flow.h"

namespace clrprobe {

// A place that the GC reaches about every 100 KB, just ahead of the gate that keeps GCAllocationTick from
// firing.
struct TickSite {
  uint64_t address = 0;
  // Each is a constant, a register as it is at the site, or what that points at.
  TracedValue bytes;        // Since the last tick.
  TracedValue generation;   // 0; for the large heap 3, or 1 from .NET 11; for the pinned one 4, or 2.
  TracedValue object_size;  // These two are unknown where the build does not keep them.
  TracedValue object;
};

// Those of the workstation and of the server GC; none unless every copy of the gate is recognised.
// `code` is that of the file that holds the GC.
std::vector<TickSite> find_tick_sites(const CodeIndex& code);

}  // namespace clrprobe
