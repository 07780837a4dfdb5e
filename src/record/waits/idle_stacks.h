#pragma once

#include "profile/profile.h"

namespace clrprobe {

// Whether the stack is that of a pool or housekeeping thread of .NET which waits for work to arrive.
bool is_idle_stack(const Profile& profile, StackId stack);

}  // namespace clrprobe
