// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the stack walk needs to know of the processor. It is C, since BPF walks too.
#pragma once

#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#include "arch/arm64/stack_layout.h"
#else
#include "arch/x86_64/stack_layout.h"
#endif
