#pragma once

#include <cstdint>
#include "arch/arch.h"

namespace clrprobe {

// How to get from a frame to its caller at one code address. The CFA is the caller's stack pointer.
struct UnwindRule {
  enum class Kind : uint8_t {
    FromStackPointer,
    FromFramePointer,
    SignalFrame,  // The stack pointer points at the interrupted code's ucontext_t.
    Root,         // The thread's outermost frame.
    // From the stack pointer, but the caller faulted: its address and frame pointer lie below its red zone.
    FaultFrame,
  };

  Kind kind = Kind::FromStackPointer;
  int32_t cfa_offset = arch::pushed_by_call;
  // How far below the CFA the caller's frame pointer is saved; 0 if the register still holds it.
  int32_t saved_frame_pointer = 0;
  // The same for the return address; 0 if a link register still holds it.
  int32_t saved_return_address = arch::pushed_by_call;

  bool operator==(const UnwindRule&) const = default;
};

}  // namespace clrprobe
