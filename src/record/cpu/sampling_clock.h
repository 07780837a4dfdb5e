#pragma once

#include <cstdint>
#include <string>

#include <memory>
#include "kernel/processor_events.h"
#include "record/channel.h"
#include "record/engine/machinery.h"

namespace clrprobe {

// The kernel's cpu-clock, which needs no hardware counter and so works in virtual machines too.
class SamplingClock {
 public:
  static constexpr int64_t max_hertz = 20'000;

  explicit SamplingClock(uint64_t hertz) : hertz_(hertz) {}

  // All targets share the one clock, which stops with the last of them.
  void start(Machinery& machinery, const std::string& program);
  void stop() { events_.reset(); }

  // What one sample stands for.
  Amount sample_amount() const;
  OwnCount time_used_by(const Process& target) const;
  std::string description() const;

 private:
  struct Events;

  uint64_t hertz_;
  std::shared_ptr<Events> events_;
};

// For a recording in which the clock never found the target running.
Error never_ran(const Process& target);

// For doctor: starts the clock, with no target.
std::string check_sampling_clock(const std::string& program);

}  // namespace clrprobe
