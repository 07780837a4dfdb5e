#pragma once

#include "profile/stack_table.h"

namespace clrprobe {

// Whether the stack is that of a pool or housekeeping thread of .NET which waits for work to arrive.
bool is_idle_stack(const StackTable& table, StackId stack);
// The same, unless the thread may be all that holds its loop's object, as with a file watcher. The order of
// the frames does not matter.
bool is_idle_and_owns_nothing(const StackTable& table, StackId stack);

}  // namespace clrprobe
