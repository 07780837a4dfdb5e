#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/frame.h"

namespace clrprobe {

struct ListedInstruction {
  uint64_t offset = 0;  // From the start of the body.
  std::string text;     // Without its operand, if it jumps to a label.
  std::string callee;   // Where a call, or a jump out of the body, leads.
  uint32_t label = 0;   // Jump targets are numbered from 1.
  uint32_t jumps_to = 0;
  std::string place;   // "Cart.cs:12" or "IL_001a", where it differs from the previous instruction's.
  std::string source;  // The text of that line.
  uint64_t samples = 0;
};

// The machine code of one compilation of a method, with the samples that fell on it.
struct Listing {
  Frame frame;
  std::string tier;
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t samples = 0;
  bool is_gone = false;  // Freed or replaced since it was copied.
  std::vector<ListedInstruction> instructions;
};

}  // namespace clrprobe
