#pragma once

#include <vector>

#include "heap/heap_types.h"
#include "process/mapping.h"
#include "runtime/gc/gc_state.h"

namespace clrprobe {

// Every MethodTable in the loader heaps, which are told by the types that are known to lie in them.
std::vector<uint64_t> find_loaded_types(const RuntimeMemory& runtime, const std::vector<Mapping>& mappings,
                                        const HeapTypes& known, const std::vector<GcRegion>& regions);

}  // namespace clrprobe
