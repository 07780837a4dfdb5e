#pragma once

#include <string>
#include <string_view>

#include "base/frame.h"

namespace clrprobe {

struct PerfMapName {
  Frame frame;
  std::string tier;  // The runtime's suffix, such as "OptimizedTier1"; empty if there is none.
};

// Reads the runtime's "void [App] Shop.Cart::Add(int32)[QuickJitted]" as naming from memory would.
// Another program's names stay as they are.
PerfMapName parse_perf_map_name(std::string_view text);

}  // namespace clrprobe
