#include "fuzz/fuzz.h"
#include "fuzz/heap_image.h"

namespace clrprobe {

const FuzzedParser heap_parser("heap",
                               [](Bytes input) { replay_memory_image<HeapImageHeader>(input, trace_heap); });

}  // namespace clrprobe
