#include "fuzz/fuzz.h"
#include "symbols/deps_files.h"

namespace clrprobe {

const FuzzedParser deps_parser("deps", [](Bytes input) { parse_deps(as_text(input)); });

}  // namespace clrprobe
