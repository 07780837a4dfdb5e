#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernel/probe.h"
#include "runtime/alloc/gc_heap.h"

namespace clrprobe {

// Heap: GCHeap::Alloc, about every 8 KB. Tick: ahead of the allocation tick's gate, about every 100 KB.
enum class RouteChoice { Both, Heap, Tick, TickElseHeap };

// Where allocations can be seen in one process. Fetches are in the order of AllocFetch.
struct AllocRoutes {
  // Finds what the choice asks for and this build offers. Throws if that is nothing.
  AllocRoutes(const Runtime& runtime, RouteChoice choice);

  std::string description() const;

  const GcHeap& heap;
  bool has_types = false;
  bool counts_large = false;  // The context counts the bytes of the large heap too.
  std::vector<FetchSite> refills;

  std::vector<FetchSite> ticks;
  std::vector<FetchSite> thread_ends;  // In the runtime's own file.
  std::optional<Fetch> context;        // From a thread's pointer to its AllocationContext.
};

}  // namespace clrprobe
