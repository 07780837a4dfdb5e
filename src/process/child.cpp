#include "process/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/resources.h"
#include "base/sudo.h"
#include "process/process.h"

namespace clrprobe {
namespace {

bool become(const SudoCaller& caller) {
  const passwd* account = getpwuid(caller.uid);
  if (account) {
    setenv("HOME", account->pw_dir, 1);
    setenv("USER", account->pw_name, 1);
    setenv("LOGNAME", account->pw_name, 1);
  }
  const int groups_result = account ? initgroups(account->pw_name, caller.gid) : setgroups(0, nullptr);
  return groups_result == 0 && setgid(caller.gid) == 0 && setuid(caller.uid) == 0;
}

// Returns only on a failure, with errno.
void replace_process(const std::vector<std::string>& arguments) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  restore_descriptor_limit();
  if (const auto caller = sudo_caller(); caller && !become(*caller)) return;
  // The program is paused while probes are attached, and must go on even if clrprobe is killed just then.
  prctl(PR_SET_PDEATHSIG, SIGCONT);
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) pointers.push_back(const_cast<char*>(argument.c_str()));
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
}

}  // namespace

Child::Child(const std::vector<std::string>& arguments) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot create a pipe", errno);
  const FileDescriptor failure_reader(ends[0]);
  FileDescriptor failure_writer(ends[1]);
  // Were it ignored, as a parent may leave it, the kernel would throw the child's status away.
  std::signal(SIGCHLD, SIG_DFL);
  pid_ = fork();
  if (pid_ == 0) {
    replace_process(arguments);
    const int cause = errno;
    _exit(write(failure_writer.get(), &cause, sizeof cause) < 0 ? 126 : 127);
  }
  int cause = errno;
  failure_writer = {};
  if (pid_ < 0 || read(failure_reader.get(), &cause, sizeof cause) > 0) {
    throw system_error(fmt::format("cannot start {}", arguments[0]), cause,
                       "check the name; sudo has a PATH of its own, so a full path may be needed");
  }
  pidfd_ = FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
}

void Child::send(int signal) const {
  // Until it is reaped, the PID cannot be reused.
  if (!status_) kill(pid_, signal);
}

bool Child::is_ending() const {
  try {
    return status_ || Process(pid_).executable_path().empty();
  } catch (const Error&) {
    return true;
  }
}

std::optional<int> Child::wait(int timeout_ms) {
  constexpr int signal_base = 128;
  pollfd exit_event{.fd = pidfd_.get(), .events = POLLIN};
  if (int status = 0; !status_ && poll(&exit_event, 1, timeout_ms) > 0) {
    waitpid(pid_, &status, 0);
    status_ = WIFSIGNALED(status) ? signal_base + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_;
}

Child::~Child() {
  constexpr int patience_ms = 5000;
  if (!asked_to_end_) send(SIGTERM);
  send(SIGCONT);
  if (!wait(patience_ms)) notify(fmt::format("process {} was asked to end and is still running", pid_));
}

}  // namespace clrprobe
