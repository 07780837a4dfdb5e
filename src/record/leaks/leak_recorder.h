#pragma once

#include "record/alloc/alloc_recorder.h"

namespace clrprobe {

// What was allocated during the recording and is alive at its end, by stack, with what holds it.
Kind leaks_kind(AllocOptions options);
// For doctor.
std::string check_leaks(const Runtime& runtime);

}  // namespace clrprobe
