#pragma once

#include "heap/stack_roots.h"
#include "heap/statics.h"
#include "process/process.h"

namespace clrprobe {

// All but the stacks, which take too long to read between two collections.
RootSet read_roots(const RuntimeMemory& runtime, const GcState& gc, const Statics& statics);

// Roots for each name of a thread.
void add_stack_roots(const Process& process, StackRoots& stacks, const std::vector<Mapping>& mappings,
                     const GcTables& tables, RootSet& roots);

}  // namespace clrprobe
