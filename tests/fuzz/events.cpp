#include <cstdlib>

#include "binary/usdt.h"
#include "fuzz/fuzz.h"
#include "runtime/events/catalogue.h"
#include "runtime/events/diagnostics_protocol.h"
#include "runtime/events/schema.h"

namespace clrprobe {

// A reader that waits for more must never run out of room.
const FuzzedParser diagnostics_parser("diagnostics", [](Bytes input) {
  const DiagnosticsReply reply = parse_diagnostics_reply(input);
  if (reply.kind == DiagnosticsReply::Kind::Incomplete && input.size() >= max_diagnostics_reply_bytes)
    std::abort();
});

const FuzzedParser event_catalogue_parser("event_catalogue", [](Bytes input) {
  const auto file = ElfFile::open(file_holding(input));
  if (!file) return;
  read_usdt_probes(*file);
  const CodeIndex code(*file);
  const EventCatalogue catalogue(code);
  for (const RuntimeEvent& event : catalogue.events()) event_fields(event);
});

}  // namespace clrprobe
