#include "fuzz/fuzz.h"
#include "runtime/gc/live_slots.h"

namespace clrprobe {

// Short methods, so that a table's own length is soon guessed.
const FuzzedParser gc_info_parser("gc_info", [](Bytes input) {
  ByteReader reader(input);
  const auto version = reader.read<uint8_t>();
  const auto code_size = reader.read<uint8_t>();
  const auto offset = reader.read<uint8_t>();
  const Bytes table = reader.take(reader.remaining());
  live_slots({table.begin(), table.end()}, version, code_size, offset);
});

}  // namespace clrprobe
