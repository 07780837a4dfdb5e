#pragma once

#include <map>
#include <optional>
#include "arch/unwind_rule.h"
#include "base/bytes.h"
#include "base/memory.h"

namespace clrprobe {

// The main part of a method or one of its funclets. The fields are offsets from the base of the code heap or
// image.
struct RuntimeFunction {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t unwind_info = 0;
};

RuntimeFunction runtime_function_of(const RuntimeFunctionEntry& entry, const Memory& memory, uint64_t base);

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

// How far below the CFA a method has saved its caller's registers, once its prologue is over.
using SavedRegisters = std::map<Register, int64_t>;
std::optional<SavedRegisters> registers_saved_by(const Memory& memory, const ManagedFunction& function);

// The address of the first byte after it; 0 if it cannot be read.
uint64_t end_of_unwind_info(const Memory& memory, const ManagedFunction& function);

// The rule at an instruction of a stub, which has no unwind information and calls nothing: it leaves by a
// jump or a return, having popped what it pushed.
std::optional<UnwindRule> stub_rule_at(const Memory& memory, uint64_t address);

// The rule for code that has neither unwind information nor a frame pointer, as musl has not: follows the
// instructions from the address to a return, and adds up what they do to the stack.
std::optional<UnwindRule> rule_by_return_path(const Memory& memory, uint64_t address, bool is_return_address);

// For code of which only the start is known. It is taken to keep a frame pointer if it starts by saving one.
std::optional<UnwindRule> rule_by_prologue(const Memory& memory, uint64_t start, uint64_t address,
                                           bool is_return_address);

// What a row of .eh_frame comes to. `described` is the row taken at its word.
std::optional<UnwindRule> rule_of_description(const UnwindRule& described, Bytes cfa_expression,
                                              uint64_t address);

// Whether this returns into CoreCLR's CallSignalHandlerWrapper, where its description does not show that.
bool returns_to_fault_wrapper(const Memory& memory, uint64_t address);

// The bits of a return address that are not its signature.
uint64_t return_address_mask();

// In the body of a function that keeps a frame pointer.
inline constexpr UnwindRule frame_pointer_rule{UnwindRule::Kind::FromFramePointer, 16, 16, 8};

}  // namespace clrprobe
