// SPDX-License-Identifier: MIT OR GPL-2.0-only
// All programs are in one object; a command loads only those that it uses.
#include "alloc.h"
#include "cpu.h"
#include "descendants.h"
#include "locks.h"
#include "native_blocks.h"
#include "offcpu.h"
#include "probe.h"
#include "threads.h"

// The kernel lets only GPL-compatible programs read user memory.
char program_license[] SEC("license") = "Dual MIT/GPL";
