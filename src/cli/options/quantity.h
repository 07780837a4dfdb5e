#pragma once

#include <optional>
#include <string_view>

#include "profile/kinds.h"

namespace clrprobe {

// "1.5 GB", "512KiB", "200ms", "7d" or "1000", in bytes, nanoseconds or as a count. Nothing if it is not an
// amount of that unit.
std::optional<double> quantity_of(std::string_view text, Unit unit);
// The same, or a usage Error that names the flag. `why` is added to it.
double parse_quantity(std::string_view flag, std::string_view text, Unit unit, std::string_view why = "");

}  // namespace clrprobe
