#include "cli/recording/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>
#include <csignal>

#include "base/error.h"

namespace clrprobe {

Signals::Signals(bool has_child) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&signals, signal);
  // Suspended, clrprobe could not keep its probes within their budget.
  for (const int signal : has_child ? std::vector{SIGUSR1, SIGUSR2} : std::vector{SIGTSTP})
    sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  descriptor_ = FileDescriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

bool Signals::take(Child* child) const {
  bool ends = false;
  for (signalfd_siginfo signal{}; read(descriptor(), &signal, sizeof signal) == sizeof signal;) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGTSTP) notify("a recording cannot be suspended; Ctrl-C ends it");
    // What the terminal sends reaches the whole process group by itself.
    if (child && signal.ssi_code != SI_KERNEL) child->send(number);
    if (number == SIGTSTP || number == SIGUSR1 || number == SIGUSR2) continue;
    if (child) child->note_asked_to_end();
    ends = true;
  }
  return ends;
}

}  // namespace clrprobe
