#pragma once

#include <sys/types.h>

#include "process/process.h"
#include "runtime/events/diagnostics_protocol.h"

namespace clrprobe {

// An EventPipe session in the target, opened only because it makes the runtime pass its gates. This is the
// one place where clrprobe talks to a target.
//
// A child process keeps the session: it reads and drops what the runtime sends, and stops the session when
// its pipe from clrprobe closes. So a stopped clrprobe blocks no writer, and a killed one leaves no session;
// the runtime itself would notice a dead client only when it next has an event to send.
class DiagnosticsSession {
 public:
  // Throws if the process has no socket of its own, is stopped, refuses, or does not answer in time.
  DiagnosticsSession(const Process& process, int runtime_major, const ProviderFilters& filters);
  DiagnosticsSession(const DiagnosticsSession&) = delete;
  DiagnosticsSession& operator=(const DiagnosticsSession&) = delete;
  ~DiagnosticsSession();

 private:
  FileDescriptor lifeline_;
  pid_t keeper_ = -1;
};

}  // namespace clrprobe
