#pragma once

#include <optional>

#include "binary/value_flow.h"
#include "kernel/probe.h"
#include "runtime/runtime.h"

namespace clrprobe {

// The fetch that reaches, on whichever thread hits a probe, what the module's code reached from a register, a
// constant or thread-local storage. Nothing if the value has another origin.
std::optional<Fetch> fetch_of(const Process& process, const ElfModule& module, const TracedValue& value);

// From a thread's pointer to its AllocationContext.
std::optional<Fetch> fetch_of_allocation_context(const Runtime& runtime);

}  // namespace clrprobe
