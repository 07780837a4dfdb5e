#pragma once

#include "base/bytes.h"

namespace clrprobe {

// Whether the kernel accepts a uprobe on this whole x86-64 instruction, and then runs it correctly.
bool is_steppable(Bytes instruction);

}  // namespace clrprobe
