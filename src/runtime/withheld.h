#pragma once

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "base/text.h"

namespace clrprobe {

// CLRPROBE_WITHHOLD=tick,total makes those finders come back empty, as they may on a build that nobody has
// seen yet. docs/development.md lists the names.
inline bool is_withheld(std::string_view discovery) {
  const char* names = std::getenv("CLRPROBE_WITHHOLD");
  return names && std::ranges::count(split(names, ','), discovery) > 0;
}

}  // namespace clrprobe
