#include "fuzz/fuzz.h"
#include "fuzz/memory_image.h"

namespace clrprobe {

const FuzzedParser runtime_structures_parser("runtime_structures",
                                             [](Bytes input) { replay_memory_image(input); });

}  // namespace clrprobe
