#pragma once

#include "heap/idle_threads.h"
#include "heap/statics.h"
#include "process/process.h"

namespace clrprobe {

// All but the stacks, which take too long to read between two collections.
RootSet read_roots(const RuntimeMemory& runtime, const GcState& gc, const Statics& statics);

// A root for each name of a thread. Any word of a working thread's stack that lies in an object is taken to
// hold it.
void add_stack_roots(const Process& process, IdleThreads& idle, const std::vector<Mapping>& mappings,
                     const GcTables& tables, RootSet& roots);

}  // namespace clrprobe
