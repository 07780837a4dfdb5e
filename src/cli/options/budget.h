#pragma once

#include <string_view>

#include "profile/kinds.h"

namespace clrprobe {

// "1.5 GB", "512KiB", "200ms" or "1000", in bytes, nanoseconds or as a count. Throws a usage Error if it is
// not an amount of that unit.
double parse_budget(std::string_view text, Unit unit);

}  // namespace clrprobe
