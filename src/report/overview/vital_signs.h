#pragma once

#include "profile/overview.h"
#include "report/heading.h"
#include "report/json/json.h"

namespace clrprobe {

// The title, the vital signs and the notes.
Heading heading_of(const Overview& overview);
// The same figures, without those that could not be measured.
Json vital_figures(const Overview& overview);
// Of all parts, each once.
std::vector<std::string> notes_of(const Overview& overview);

}  // namespace clrprobe
