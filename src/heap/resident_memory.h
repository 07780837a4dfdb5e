#pragma once

#include <cstdint>

#include "process/process.h"
#include "runtime/gc/gc_state.h"

namespace clrprobe {

// How a process's resident memory divides.
struct ResidentMemory {
  uint64_t gc_heap = 0;
  uint64_t code = 0;  // Libraries, assemblies, compiled code and the runtime's types.
  uint64_t stacks = 0;
  uint64_t native = 0;

  uint64_t total() const { return gc_heap + code + stacks + native; }
};

// All zeros once the process is gone. Without the GC's state, its heap counts as native.
ResidentMemory read_resident_memory(const Process& process, const GcState* gc);

}  // namespace clrprobe
