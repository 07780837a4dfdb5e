#pragma once

#include <optional>
#include "metadata/assembly_metadata.h"
#include "runtime/naming/runtime_memory.h"

namespace clrprobe {

// Hot reload, a profiler or a debugger makes the runtime replace a module's importer with a writable one
// (MDInternalRW), whose tables then grow apart from the image's. Nothing if the module has no such importer.
std::optional<AssemblyMetadata> read_writable_metadata(const RuntimeMemory& runtime, uint64_t module,
                                                       const AssemblyMetadata& original);

}  // namespace clrprobe
