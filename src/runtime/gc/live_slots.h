#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace clrprobe {

// A place in a method's frame that holds a reference, or a pointer into an object.
struct GcSlot {
  // The first three have the numbers that the format gives them.
  enum class Base : uint8_t { CallersStackPointer, StackPointer, FramePointer, Register };

  Base base = Base::Register;
  int64_t offset = 0;  // In bytes, or the register's number.

  bool operator==(const GcSlot&) const = default;
};

// The slots that the GC would follow while the method waits for a call to return to `offset`, by the table
// that its compiler made (inc/gcinfotypes.h and vm/gcinfodecoder.cpp in the runtime). Nothing if the table is
// of a version that is not known, or does not fit the code.
std::optional<std::vector<GcSlot>> live_slots(std::vector<uint8_t> gc_info, uint32_t version,
                                              uint64_t code_size, uint64_t offset);

}  // namespace clrprobe
