#pragma once

#include "profile/overview.h"
#include "record/engine/running_recorder.h"

namespace clrprobe {

// All kinds, with one budget divided among them: a share of one core, or nothing for no limit. They write
// into the overview as they run.
std::vector<Kind> overview_kinds(Overview& overview, double seconds, std::optional<double> budget);

// Adds what they have recorded.
void add_parts(Overview& overview, std::vector<Recorded> recorded);

}  // namespace clrprobe
