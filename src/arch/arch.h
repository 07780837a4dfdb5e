// The processor, with its registers named by role. Code outside this folder uses these names and the headers
// beside this one; a folder for each processor implements them.
#pragma once

#ifdef __aarch64__
#include "arch/arm64/definitions.h"
#else
#include "arch/x86_64/definitions.h"
#endif

namespace clrprobe::arch {

// The register of the integer argument with this index, counted from 0. `this` is the first.
constexpr Register argument(size_t index) {
  return argument_registers.at(index);
}

}  // namespace clrprobe::arch
