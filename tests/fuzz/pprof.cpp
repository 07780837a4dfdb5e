#include "fuzz/fuzz.h"
#include "report/readers.h"

namespace clrprobe {

const FuzzedParser pprof_parser("pprof", [](Bytes input) { parse_pprof(as_text(input), {.lines = true}); });

}  // namespace clrprobe
