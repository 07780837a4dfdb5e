#pragma once

#include <cstdint>

#include "base/memory.h"

namespace clrprobe {

// Calls between methods pass through small stubs (vm/precode.h). A precode holds its MethodDesc; any
// other stub just leads on.
struct StubTarget {
  uint64_t method = 0;
  uint64_t next = 0;
};

StubTarget decode_stub(const Memory& memory, uint64_t address);

}  // namespace clrprobe
