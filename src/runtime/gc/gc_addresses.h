#pragma once

#include <cstdint>

#include "runtime/alloc/gc_heap.h"

namespace clrprobe {

// Where one process's GC keeps its state. Those that end in _at are the addresses of variables.
struct GcAddresses {
  uint64_t settings = 0;  // gc_mechanisms.
  uint64_t in_progress_at = 0;
  uint64_t handle_map = 0;
  uint64_t heaps_at = 0;  // These two: 0 under workstation GC.
  uint64_t heap_count_at = 0;
  // These five are offsets into a heap. The one heap of workstation GC lies at address 0.
  uint64_t allocated_end = 0;
  uint64_t ephemeral_segment = 0;
  uint64_t finalize_queue = 0;
  // Shifted so that an address indexes it. A new segment can bring new tables at any time, but a background
  // collection goes on marking in this one.
  uint64_t mark_array = 0;
  uint64_t generations = 0;
  uint32_t generation_size = 0;
  uint32_t generation_first_segment = 0;
  int64_t generation_start = -1;  // -1: the heap is made of regions.
  // The header of the card table is found by either the first or the other two. Where it holds the lowest
  // address, the highest, the bricks, the card bundles and the marks follow.
  uint64_t bookkeeping_at = 0;
  uint64_t card_table_at = 0;
  uint64_t lowest_at = 0;
  uint64_t header_lowest = 0;

  bool has_regions() const { return generation_start < 0; }
};

// From GcDacVars (gc/gcinterface.dac.h), which the GC fills in for debuggers. Throws unless they are
// recognised.
GcAddresses find_gc_addresses(const Runtime& runtime);

// For each region, a byte whose low bits are its generation: that of an address is at `table + (address >>
// shift)`.
struct GenerationMap {
  uint64_t table = 0;
  uint32_t shift = 0;
};
std::optional<GenerationMap> find_generation_map(const Runtime& runtime, const GcAddresses& gc);

}  // namespace clrprobe
