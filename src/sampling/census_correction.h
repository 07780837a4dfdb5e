#pragma once

#include <optional>

#include "sampling/tallies.h"

namespace clrprobe {

// If chance cannot explain the difference between the census and the samples, scales the small objects' rows
// to the census, and gives the amounts of the types that it alone has seen.
std::optional<std::map<FrameId, Amount>> correct_by_census(const Census& census, Tallies& rows);

}  // namespace clrprobe
