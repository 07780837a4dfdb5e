#pragma once

#include "record/alloc/alloc_recorder.h"

namespace clrprobe {

// What was allocated during the recording and is alive at its end, by stack, with what holds it.
Kind leaks_kind(AllocOptions options);
// Allocations; and what survives of them as a second profile, where the runtime allows.
Kind alloc_and_leaks_kind(AllocOptions options);
// For doctor.
std::string check_leaks(const Runtime& runtime);

}  // namespace clrprobe
