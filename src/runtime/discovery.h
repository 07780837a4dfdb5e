#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace clrprobe {

struct DotnetProcess {
  pid_t pid = 0;
  pid_t inner_pid = 0;
  std::optional<std::string> container_id;
  std::string command;
  // Unset for a build of the runtime that is not recognised.
  std::optional<std::string> version;
  std::optional<std::string> deployment;
  std::optional<std::string> gc;
};

struct Discovery {
  std::vector<DotnetProcess> processes;  // By PID.
  size_t unreadable = 0;                 // Processes that may be .NET, but that we may not look into.
};

// A runtime starts threads of its own before it runs any managed code. This is also false for a process
// that has exited, and it needs no privilege.
bool has_several_threads(pid_t pid);

// Every process in our PID namespace, or one below it, that has CoreCLR mapped.
Discovery find_dotnet_processes();

}  // namespace clrprobe
