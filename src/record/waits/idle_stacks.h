#pragma once

#include "profile/stack_table.h"

namespace clrprobe {

// Whether the stack is that of a pool or housekeeping thread of .NET which waits for work to arrive.
bool is_idle_stack(const StackTable& table, StackId stack);

}  // namespace clrprobe
