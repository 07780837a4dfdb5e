// SPDX-License-Identifier: MIT OR GPL-2.0-only
// For the BPF programs: pt_regs with libbpf's PT_REGS_* macros, and where the kernel keeps a thread's
// pointer.
#pragma once

#include "arch/x86_64/bpf_registers.h"
