#include "heap/census.h"
#include <functional>

namespace clrprobe {

void HeapCensus::count(const HeapObject& object, const HeapType& type, const GcRegion& region) {
  if (type.is_free_space) {
    free_bytes += object.size;
    return;
  }
  if (object.type >= by_type.size()) by_type.resize(object.type + 1);
  for (Tally* tally : {&by_type[object.type], &all}) {
    tally->bytes += object.size;
    ++tally->objects;
  }
  by_generation[region.generation] += object.size;
}

HeapCensus take_census(const Memory& memory, const GcState& gc, HeapTypes& types, uint64_t max_bytes,
                       bool counts_references) {
  constexpr int attempts = 10;
  HeapCensus census;
  ObjectWalker walker(types, max_bytes);
  GcMoment listed;
  std::vector<GcRegion> regions;
  for (int attempt = 0; attempt < attempts && (attempt == 0 || gc.now() != listed); ++attempt) {
    listed = gc.wait_for_rest();
    regions = gc.regions();
  }
  std::stable_partition(regions.begin(), regions.end(), std::mem_fn(&GcRegion::is_young));
  for (const GcRegion& region : regions) {
    // A collection has emptied it since, or is reusing it.
    if (gc.wait_for_rest() != listed && region.generation == 0) continue;
    walker.walk(memory, region, [&](const HeapObject& object) {
      census.count(object, types[object.type], region);
      if (counts_references)
        walker.visit_references(object, [&](uint64_t, uint64_t value) { census.references += value != 0; });
    });
  }
  return census;
}

}  // namespace clrprobe
