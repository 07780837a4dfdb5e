#pragma once

#include <optional>

#include "base/memory.h"
#include "binary/unwind_rule.h"

namespace clrprobe {

// The rule for code that has neither unwind information nor a frame pointer, as musl has not: follows the
// instructions from the address to a return, and adds up what they do to the stack.
std::optional<UnwindRule> rule_by_return_path(const Memory& memory, uint64_t address, bool is_return_address);

}  // namespace clrprobe
