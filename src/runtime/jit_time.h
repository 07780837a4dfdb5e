#pragma once

#include <optional>

#include "runtime/runtime.h"

namespace clrprobe {

// The address of the runtime's 64-bit total of the time spent compiling, in units of 100 ns. From .NET 6.
std::optional<uint64_t> find_jit_time(const Runtime& runtime);

}  // namespace clrprobe
