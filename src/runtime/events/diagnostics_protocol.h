// The messages of the runtime's diagnostics socket that start and stop an EventPipe session. They follow
// documentation/design-docs/ipc-protocol.md in dotnet/diagnostics.
#pragma once

#include <array>
#include <map>
#include <string>

#include "base/bytes.h"
#include "runtime/events/schema.h"

namespace clrprobe {

// By the provider's LTTng name, such as "DotNETRuntime".
using ProviderFilters = std::map<std::string, EventFilter>;

// With no rundown and, where the runtime can do without, no stack walks of its own.
std::string start_session_request(int runtime_major, const ProviderFilters& filters);
// Does not allocate.
std::array<uint8_t, 28> stop_session_request(uint64_t session_id);

struct DiagnosticsReply {
  enum class Kind : uint8_t { Incomplete, Session, Refusal, Malformed };

  Kind kind = Kind::Incomplete;
  uint64_t value = 0;  // The session's id, or the refusal's HRESULT.
};

// Either reply fits in this, and the stream of events follows at once.
inline constexpr size_t max_diagnostics_reply_bytes = 28;

// `received` is what has come so far.
DiagnosticsReply parse_diagnostics_reply(Bytes received);

}  // namespace clrprobe
