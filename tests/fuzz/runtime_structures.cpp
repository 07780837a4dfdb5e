#include "fuzz/fuzz.h"
#include "fuzz/naming_image.h"

namespace clrprobe {

const FuzzedParser runtime_structures_parser("runtime_structures", [](Bytes input) {
  replay_memory_image<NamingImageHeader>(input, [](const Memory& memory, const NamingImageHeader& header) {
    if (const auto state = name_addresses(memory, header)) state->code.starts();
  });
});

}  // namespace clrprobe
