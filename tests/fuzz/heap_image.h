#pragma once

// What a snapshot reads of a process, but for its stacks and the search for its types.

#include "fuzz/memory_image.h"
#include "heap/retention.h"
#include "heap/roots.h"
#include "profile/holders.h"

namespace clrprobe {

struct HeapImageHeader {
  ImageAnchors anchors;
  GcAddresses gc;
};

inline void trace_heap(const Memory& memory, HeapImageHeader header) {
  constexpr uint64_t max_bytes = 16 << 20;
  // An image stands still, so a collection in it would be waited for in vain.
  header.gc.in_progress_at = 0;
  std::string failure;
  const auto state = ManagedState::open(memory, header.anchors.unpacked(), failure);
  if (!state) return;
  const GcState gc(memory, header.gc);
  HeapTypes types(state->runtime);
  const HeapCensus census = take_census(memory, gc, types, max_bytes, true);
  std::vector<uint64_t> tables(types.size());
  for (TypeIndex type = 0; type < types.size(); ++type) tables[type] = types[type].table;
  Statics statics(*state, header.anchors.unpacked(), tables, gc.regions());
  const GraphSources sources{[&] { return read_roots(state->runtime, gc, statics); },
                             [] { return std::vector<uint64_t>(); }, [](RootSet&) {}};
  auto reading = GraphReader(memory, gc, types, census, max_bytes).read(sources, [] {});
  if (!reading) return;
  HeapNames names(*state, types);
  Profile profile;
  add_retention_tree(reading->graph, find_dominators(reading->graph), names, {}, profile);
  for (const Holder& holder : biggest_holders(profile, 10)) path_text(holder.steps);
}

}  // namespace clrprobe
