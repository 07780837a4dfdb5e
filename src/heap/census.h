#pragma once

#include <array>
#include <vector>

#include "heap/object_walker.h"

namespace clrprobe {

// All that is on the heap, garbage included.
struct HeapCensus {
  struct Tally {
    uint64_t bytes = 0;
    uint64_t objects = 0;
  };

  void count(const HeapObject& object, const HeapType& type, const GcRegion& region);

  std::vector<Tally> by_type;
  std::array<uint64_t, pinned_generation + 1> by_generation{};
  Tally all;
  uint64_t free_bytes = 0;
  uint64_t references = 0;  // Not null; only take_census() counts them, if asked.
};

// Each region is read between two collections, if the program leaves time for that.
HeapCensus take_census(const Memory& memory, const GcState& gc, HeapTypes& types, uint64_t max_bytes,
                       bool counts_references);

}  // namespace clrprobe
