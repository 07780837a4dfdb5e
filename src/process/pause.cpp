#include "process/pause.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <algorithm>
#include <csignal>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace clrprobe {
namespace {

bool stands_still(const Process& process, pid_t tid) {
  const std::string status = process.read_proc_file(fmt::format("task/{}/status", tid));
  return status_field(status, "State").find_first_of("RSD") != 0;
}

// The kernel sends a file's signal only for root and for the process's own user, whatever the capabilities.
bool may_own_signals_of(const Process& process) {
  const std::string status = process.read_proc_file("status");
  const auto users = split(status_field(status, "Uid"), '\t');
  return geteuid() == 0 || (!users.empty() && parse_unsigned(users.front()) == geteuid());
}

}  // namespace

// When one end of a pipe closes, the kernel signals the owner of the other. With the target as the owner of
// both and SIGCONT as the signal, no process needs to outlive clrprobe.
Pause::Pause(const Process& process) : process_(process) {
  if (process.is_stopped()) return;
  if (!may_own_signals_of(process))
    throw Error("a pause could outlast clrprobe, which is neither root nor the process's user",
                "run it as root, or leave out --pause");
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot create a pipe", errno);
  guard_ = {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
  for (const int end : ends) {
    if (fcntl(end, F_SETSIG, SIGCONT) != 0 || fcntl(end, F_SETOWN, process.pid()) != 0 ||
        fcntl(end, F_SETFL, O_ASYNC) != 0)
      throw system_error("cannot make sure that the process will go on", errno);
  }
  if (syscall(SYS_pidfd_send_signal, process.pidfd().get(), SIGSTOP, nullptr, 0) != 0)
    throw system_error(fmt::format("cannot stop process {}", process.pid()), errno,
                       "--pause needs CAP_KILL for another user's process");
  const uint64_t deadline_ns = monotonic_ns() + 2 * ns_per_second;
  while (!std::ranges::all_of(process.thread_ids(), [&](pid_t tid) { return stands_still(process, tid); })) {
    if (monotonic_ns() > deadline_ns) {
      throw Error(fmt::format("process {} did not stop within 2 s", process.pid()),
                  "leave out --pause; the first process of a container cannot be stopped from inside it");
    }
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

Pause::~Pause() {
  if (guard_[0]) syscall(SYS_pidfd_send_signal, process_.pidfd().get(), SIGCONT, nullptr, 0);
}

}  // namespace clrprobe
