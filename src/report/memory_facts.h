#pragma once

#include <vector>

#include "report/heading.h"

namespace clrprobe {

// The lines of a heading that only `heap` and `leaks` have.
std::vector<Fact> memory_facts(const ProfileInfo& info);

}  // namespace clrprobe
