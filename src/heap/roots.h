#pragma once

#include "heap/stack_roots.h"
#include "heap/statics.h"
#include "process/process.h"

namespace clrprobe {

// All but the stacks, which take too long to read between two collections.
RootSet read_roots(const RuntimeMemory& runtime, const GcState& gc, Statics& statics);

// Roots for each name of a thread.
void add_stack_roots(const Process& process, StackRoots& stacks, const GcTables& tables, RootSet& roots);

}  // namespace clrprobe
