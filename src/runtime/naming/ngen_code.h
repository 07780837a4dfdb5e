#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/naming/code_body.h"
#include "runtime/naming/code_ranges.h"

namespace clrprobe {

// The core library of .NET Core 2.1 is an NGEN image, which carries its own MethodDescs.
std::optional<CodeBody> ngen_body_at(const RuntimeMemory& runtime, const CodeRange& range, uint64_t address);
std::vector<uint64_t> ngen_entry_points(const RuntimeMemory& runtime, const CodeRange& range);

}  // namespace clrprobe
