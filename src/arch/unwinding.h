#pragma once

#include <optional>
#include "arch/unwind_rule.h"
#include "base/memory.h"

namespace clrprobe {

// A method's code as its unwind information sees it.
struct ManagedFunction {
  uint64_t base = 0;     // What the offsets of `part` count from.
  RuntimeFunction part;  // The one that holds the address.
  uint64_t body_start = 0;
  uint64_t body_size = 0;
};

// The rule at an instruction of a method.
std::optional<UnwindRule> managed_rule_at(const Memory& memory, const ManagedFunction& function,
                                          uint64_t address, bool is_return_address);

// The rule at an instruction of a stub, which has no unwind information and calls nothing: it leaves by a
// jump or a return, having popped what it pushed.
std::optional<UnwindRule> stub_rule_at(const Memory& memory, uint64_t address);

// The rule for code that has neither unwind information nor a frame pointer, as musl has not: follows the
// instructions from the address to a return, and adds up what they do to the stack.
std::optional<UnwindRule> rule_by_return_path(const Memory& memory, uint64_t address, bool is_return_address);

// For code of which only the start is known. It is taken to keep a frame pointer if it starts by saving one.
std::optional<UnwindRule> rule_by_prologue(const Memory& memory, uint64_t start, uint64_t address,
                                           bool is_return_address);

// In the body of a function that keeps a frame pointer.
inline constexpr UnwindRule frame_pointer_rule{UnwindRule::Kind::FromFramePointer, 16, 16, 8};

}  // namespace clrprobe
