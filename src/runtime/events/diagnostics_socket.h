#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>
#include <string_view>

#include "process/process.h"

namespace clrprobe {

// The socket on which a runtime takes commands, held as an open file.
class DiagnosticsSocket {
 public:
  // Looks inside the process's own root, and throws if there is none. Does not connect.
  explicit DiagnosticsSocket(const Process& process);

  // As the process sees it.
  const std::string& path() const { return path_; }
  int descriptor() const { return file_.get(); }

  // Gives the connection, or else sets errno: to EREMOTE, with nothing sent, if another process listens
  // there. Makes only system calls, so it is safe after a fork.
  FileDescriptor send(std::string_view request, uint64_t time_limit_ns) const;

 private:
  std::string path_;
  FileDescriptor file_;
  sockaddr_un address_{.sun_family = AF_UNIX};  // Short, however long the path is.
  pid_t owner_;
};

}  // namespace clrprobe
