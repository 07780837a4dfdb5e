// SPDX-License-Identifier: MIT OR GPL-2.0-only
// For the BPF programs: pt_regs with libbpf's PT_REGS_* macros, and where the kernel keeps a thread's
// pointer.
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "arch/arm64/bpf_registers.h"
#else
#include "arch/x86_64/bpf_registers.h"
#endif
