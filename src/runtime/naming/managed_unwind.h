#pragma once

#include <cstdint>
#include <optional>

#include "base/memory.h"
#include "binary/unwind_rule.h"
#include "runtime/naming/code_body.h"

namespace clrprobe {

// The rule at an instruction of a method. On Linux too, the JIT describes its prologues in the UNWIND_INFO
// of Windows x64; epilogues are not described, but keep to a form that can be recognised.
std::optional<UnwindRule> managed_rule_at(const Memory& memory, const CodeBody& body, uint64_t address,
                                          bool is_return_address);

// The rule at an instruction of a stub, which has no unwind information and calls nothing: it leaves by a
// jump or a return, having popped what it pushed.
std::optional<UnwindRule> stub_rule_at(const Memory& memory, uint64_t address);

}  // namespace clrprobe
