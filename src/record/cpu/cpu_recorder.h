#pragma once

#include "record/recorder.h"
#include "stacks/stack_namer.h"

namespace clrprobe {

// Time on the processor, by stack.
Kind cpu_kind(uint64_t hertz, StackView view);

// For doctor.
std::string check_cpu();

}  // namespace clrprobe
