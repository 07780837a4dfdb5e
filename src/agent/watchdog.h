#pragma once

#include <atomic>
#include <thread>

namespace clrprobe {

// Ends the program when its main loop is stuck, as on a dead NFS mount. The kernel then takes all probes out,
// and systemd or Kubernetes starts it again.
class Watchdog {
 public:
  Watchdog();

  void note_progress() { silent_seconds_ = 0; }
  bool is_well() const;

 private:
  void watch(const std::stop_token& stop);

  // Counted, not read off a clock, so that being stopped or suspended is not being stuck.
  std::atomic<unsigned> silent_seconds_ = 0;
  std::jthread thread_;
};

}  // namespace clrprobe
