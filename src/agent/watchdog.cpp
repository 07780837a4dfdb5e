#include "agent/watchdog.h"

#include <unistd.h>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include "base/error.h"

namespace clrprobe {
namespace {

constexpr unsigned unwell_seconds = 30;
constexpr unsigned fatal_seconds = 90;

}  // namespace

Watchdog::Watchdog() : thread_([this](const std::stop_token& stop) { watch(stop); }) {}

bool Watchdog::is_well() const {
  return silent_seconds_ < unwell_seconds;
}

void Watchdog::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never_notified;
  while (
      !never_notified.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    if (++silent_seconds_ < fatal_seconds) continue;
    // What it is stuck on may be the log itself.
    alarm(2);
    notify("the agent has been stuck for 90 s, and ends itself");
    _exit(static_cast<int>(ExitStatus::Failure));
  }
}

}  // namespace clrprobe
