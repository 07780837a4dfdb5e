#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <thread>

#include "process/process.h"
#include "runtime/events/schema.h"

namespace clrprobe {

// By the provider's LTTng name, such as "DotNETRuntime".
using ProviderFilters = std::map<std::string, EventFilter>;

// An EventPipe session in the target, opened only because it makes the runtime pass its gates. What the
// session sends is read and dropped. This is the one place where clrprobe talks to a target.
class DiagnosticsSession {
 public:
  // Throws if the process has no socket of its own, refuses, or does not answer in time.
  DiagnosticsSession(const Process& process, int runtime_major, const ProviderFilters& filters);
  DiagnosticsSession(const DiagnosticsSession&) = delete;
  DiagnosticsSession& operator=(const DiagnosticsSession&) = delete;
  ~DiagnosticsSession();

 private:
  FileDescriptor stream_;
  // A child process stops the session when this pipe closes, which even SIGKILL brings about. The runtime
  // itself would notice a dead client only when it next has an event to send.
  FileDescriptor lifeline_;
  pid_t stopper_ = -1;
  std::thread drain_;
};

// As the process sees it. Throws if there is none; does not connect.
std::string diagnostics_socket_path(const Process& process);

// The request that starts a session, with no rundown. See documentation/design-docs/ipc-protocol.md in
// dotnet/diagnostics.
std::string collect_tracing_request(int runtime_major, const ProviderFilters& filters);

}  // namespace clrprobe
