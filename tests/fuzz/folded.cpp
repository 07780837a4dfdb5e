#include "fuzz/fuzz.h"
#include "report/readers.h"

namespace clrprobe {

const FuzzedParser folded_parser("folded", [](Bytes input) { parse_folded(as_text(input), {}); });

}  // namespace clrprobe
