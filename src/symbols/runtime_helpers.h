#pragma once

#include "base/frame.h"

namespace clrprobe {

// From .NET 9 on, ever more of what the JIT calls for `new`, boxing, `await` and `throw` is written in C#,
// and from 11 the caller of Main.
bool is_runtime_helper(const Frame& frame);

}  // namespace clrprobe
