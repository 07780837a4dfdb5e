#pragma once

#include <optional>

#include "arch/unwind_rule.h"
#include "base/bytes.h"

namespace clrprobe {

// Runs the call frame instructions (DWARF 4, 6.4.2) of the FDE at that offset in .eh_frame, up to the
// address. The FDE's addresses must be 32 bits wide.
//
// libdw can do this, but keeps every register that the file names and every state that it remembers, so a
// few forged bytes make it allocate gigabytes. Here the state is three words.
std::optional<UnwindRule> described_rule_at(Bytes eh_frame, uint64_t description, uint64_t function_start,
                                            uint64_t address);

}  // namespace clrprobe
