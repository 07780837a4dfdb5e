#include "symbols/perf_map.h"
#include "fuzz/fuzz.h"
#include "symbols/perf_map_names.h"

namespace clrprobe {

const FuzzedParser perf_map_parser("perf_map", [](Bytes input) {
  PerfMap map(file_holding(input));
  for (const PerfMapEntry& entry : map.entries()) {
    parse_perf_map_name(entry.name);
    if (!map.find(entry.start + entry.size - 1)) __builtin_trap();
  }
});

}  // namespace clrprobe
