#pragma once

#include <vector>

#include "binary/code_index.h"

namespace clrprobe {

struct CheapSite {
  uint64_t address = 0;
  std::vector<Register> registers;  // Where the values are by then.
};

// Where the same hits cost least: the kernel emulates a branch, and steps most other instructions at several
// times the cost. It is the address itself unless one follows at which registers still hold these values.
CheapSite cheapest_site_from(const CodeIndex& code, uint64_t address, std::vector<Register> values);

}  // namespace clrprobe
