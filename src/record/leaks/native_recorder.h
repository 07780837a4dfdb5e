#pragma once

#include "record/alloc/alloc_recorder.h"

namespace clrprobe {

// What malloc and its kin gave out during the recording, and free did not take back; by managed stack.
Kind native_leaks_kind(const AllocOptions& options);

}  // namespace clrprobe
